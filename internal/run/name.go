package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hwprof/hwprof/internal/base/outfile"
)

// A namePattern is an output path with placeholders.
type namePattern struct {
	text       string
	rank       rank
	timeLayout string
}

var placeholder = regexp.MustCompile(`%.?`)

// newNamePattern adds the placeholders that keep ranks, and intervals of the
// given length, from overwriting one another.
func newNamePattern(text string, r rank, every time.Duration) (namePattern, error) {
	n := namePattern{text: text, rank: r, timeLayout: "20060102T150405Z"}
	if every%time.Second != 0 {
		n.timeLayout = "20060102T150405.000Z"
	}
	used := placeholder.FindAllString(text, -1)
	for _, p := range used {
		if !slices.Contains([]string{"%r", "%h", "%p", "%t", "%%"}, p) {
			return n, fmt.Errorf("-o has the unknown placeholder %s; "+
				"use %%r (rank), %%h (host), %%p (process id), %%t (time) or %%%% (a percent sign)", p)
		}
	}
	if slices.Contains(used, "%r") && r.number == nil {
		return n, errors.New("-o has %r, but no launcher has set a rank; start hwprof with mpirun or srun, or use %h.%p instead")
	}
	if r.shell && !slices.Contains(used, "%r") {
		n.rank = rank{}
	}
	if outfile.IsStream(text) {
		return n, nil
	}
	if r.peers && !slices.Contains(used, "%r") && (!slices.Contains(used, "%h") || !slices.Contains(used, "%p")) {
		n.insert("%r")
	}
	if every > 0 && !slices.Contains(used, "%t") {
		n.insert("%t")
	}
	return n, nil
}

// insert puts a placeholder before the file's extension.
func (n *namePattern) insert(placeholder string) {
	extension := filepath.Ext(n.text)
	if strings.HasSuffix(n.text, ".pb.gz") {
		extension = ".pb.gz"
	}
	n.text = strings.TrimSuffix(n.text, extension) + "." + placeholder + extension
}

// at returns the path of the profile that starts at a time.
func (n namePattern) at(start time.Time) string {
	return placeholder.ReplaceAllStringFunc(n.text, func(p string) string {
		switch p {
		case "%r":
			return strconv.Itoa(*n.rank.number)
		case "%h":
			return hostName()
		case "%p":
			return strconv.Itoa(os.Getpid())
		case "%t":
			return start.UTC().Format(n.timeLayout)
		}
		return "%"
	})
}

func hostName() string {
	name, _ := os.Hostname() // uname cannot fail
	return name
}
