package event

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/procfs"
)

const (
	devicesDir = "sys/bus/event_source/devices"
)

// A pmu is one source of events, as sysfs describes it.
type pmu struct {
	name       string
	typ        uint32
	cpus       []int // nil for all
	ibs        bool
	systemWide bool // it has a cpumask: it counts for a package, not for a process

	// The files of its folders, by name.
	formats, events, caps map[string]string
}

// readText returns the trimmed content of a file, or "" where there is none.
func readText(root fs.FS, elem ...string) string {
	content, _ := fs.ReadFile(root, path.Join(elem...))
	return strings.TrimSpace(string(content))
}

func readInt(root fs.FS, name string, absent int) int {
	n, err := strconv.Atoi(readText(root, name))
	if err != nil {
		return absent
	}
	return n
}

func dirNames(root fs.FS, elem ...string) []string {
	entries, _ := fs.ReadDir(root, path.Join(elem...))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

func readFiles(root fs.FS, elem ...string) map[string]string {
	files := map[string]string{}
	for _, name := range dirNames(root, elem...) {
		files[name] = readText(root, path.Join(elem...), name)
	}
	return files
}

func readPMU(root fs.FS, name string) *pmu {
	dir := path.Join(devicesDir, name)
	p := &pmu{
		name:    name,
		ibs:     ibsAbout[name] != "",
		typ:     uint32(readInt(root, dir+"/type", 0)),
		cpus:    parseRanges(readText(root, dir, "cpus")),
		formats: readFiles(root, dir, "format"),
		events:  readFiles(root, dir, "events"),
		caps:    readFiles(root, dir, "caps"),
	}
	mask := parseRanges(readText(root, dir, "cpumask"))
	if mask != nil {
		p.cpus, p.systemWide = mask, !isSPEPMU(name) // SPE lists the CPUs that have it
	}
	return p
}

// parseRanges reads the kernel's lists of CPUs or bits, such as "0-3,8".
func parseRanges(list string) []int {
	numbers, _ := procfs.ParseCPUList(list) // nil for a file that is absent
	return numbers
}

// eventNames leaves out the files that describe another, such as energy-pkg.scale.
func (p *pmu) eventNames() []string {
	var names []string
	for name := range p.events {
		if !strings.Contains(name, ".") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// findFold returns the one of names that equals name in any letter case.
func findFold(names []string, name string) (string, bool) {
	i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
	if i < 0 {
		return "", false
	}
	return names[i], true
}
