package source

import (
	"fmt"
	"path/filepath"
	"strings"
)

// A Map turns the paths of the build machine into this one's.
type Map []pathRule

type pathRule struct{ from, to string }

// ParseMap reads rules of the form OLD=NEW. An empty OLD stands for relative paths.
func ParseMap(rules []string) (Map, error) {
	var m Map
	for _, r := range rules {
		from, to, ok := strings.Cut(r, "=")
		if !ok || to == "" {
			return nil, fmt.Errorf("--source-map %q is not OLD=NEW; name the folder of the build and the one here, such as /build/src=src", r)
		}
		m = append(m, pathRule{from, to})
	}
	return m, nil
}

// Local applies the first rule whose OLD is a folder above path, or path itself.
// It also returns that rule's NEW, or "" if there is none.
func (m Map) Local(path string) (local, named string) {
	for _, r := range m {
		rest, ok := strings.CutPrefix(path, strings.TrimSuffix(r.from, "/"))
		if r.from == "" && !strings.HasPrefix(path, "/") || r.from != "" && ok && (rest == "" || rest[0] == '/') {
			return filepath.Join(r.to, rest), r.to
		}
	}
	return path, ""
}
