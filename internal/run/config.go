package run

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/sampler/event"
)

// LoadConfig gives m the events that a user keeps in dir: its own files for every
// CPU, then those in a subfolder named for this one, such as "haswellx" or
// "GenuineIntel-6-3F". Folders that do not exist are skipped.
func LoadConfig(m *event.Machine, dir string) error {
	folders := []string{"."}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if strings.EqualFold(name, m.Name) || strings.HasPrefix(strings.ToLower(m.CPU+"-"), strings.ToLower(name+"-")) {
			folders = append(folders, name)
		}
	}
	for _, folder := range folders {
		if info, err := os.Stat(filepath.Join(dir, folder)); err == nil && info.IsDir() {
			if err := m.LoadEvents(filepath.Join(dir, folder)); err != nil && !errors.Is(err, catalog.ErrNoEvents) {
				return err
			}
		}
	}
	return nil
}
