// Package kmod tells where the running kernel has loaded a module, and which build of it.
package kmod

import (
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// Name returns the kernel's name for a module that perf calls "[nf_tables]" or "/lib/…/nf-tables.ko.xz".
func Name(file string) string {
	name, _, _ := strings.Cut(strings.Trim(path.Base(file), "[]"), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}

// BuildID returns the build id of a loaded module, or "".
func BuildID(name string) string {
	notes, _ := os.ReadFile("/sys/module/" + name + "/notes/.note.gnu.build-id")
	return elffile.NoteBuildID(notes)
}

// Start returns the address of a loaded module's code, or 0 if there is none or it is hidden.
func Start(name string) uint64 {
	list, _ := os.ReadFile("/proc/modules")
	for line := range strings.Lines(string(list)) {
		// The fields are name, size, users, dependents, state and address.
		if fields := strings.Fields(line); len(fields) >= 6 && fields[0] == name {
			start, _ := strconv.ParseUint(fields[5], 0, 64)
			return start
		}
	}
	return 0
}
