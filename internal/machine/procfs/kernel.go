package procfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"time"
)

// Kernel describes the running kernel. Its FS is the root of a tree with /proc and /sys.
type Kernel struct{ fs.FS }

// RunningKernel returns the kernel of this machine.
func RunningKernel() Kernel { return Kernel{os.DirFS("/")} }

func (k Kernel) read(name string) []byte {
	content, _ := fs.ReadFile(k, name)
	return content
}

// Release returns what uname -r prints, or "".
func (k Kernel) Release() string {
	return strings.TrimSpace(string(k.read("proc/sys/kernel/osrelease")))
}

// Uptime returns the time since boot, or 0.
func (k Kernel) Uptime() time.Duration {
	seconds, _, _ := strings.Cut(string(k.read("proc/uptime")), " ")
	uptime, _ := time.ParseDuration(seconds + "s")
	return uptime
}

// Runnable returns how many threads of the whole machine have a CPU or wait for one just now, or 0.
func (k Kernel) Runnable() int {
	var load float64
	var runnable int
	_, _ = fmt.Sscanf(string(k.read("proc/loadavg")), "%f %f %f %d/", &load, &load, &load, &runnable)
	return runnable
}

// Notes returns the kernel's ELF notes, which hold its build id, or nil.
func (k Kernel) Notes() []byte { return k.read("sys/kernel/notes") }

// Kallsyms opens the kernel's list of symbols.
func (k Kernel) Kallsyms() (fs.File, error) { return k.Open("proc/kallsyms") }

// ModuleName returns the kernel's name for a module that perf calls "[nf_tables]" or "/lib/…/nf-tables.ko.xz".
func ModuleName(file string) string {
	name, _, _ := strings.Cut(strings.Trim(path.Base(file), "[]"), ".ko")
	return strings.ReplaceAll(name, "-", "_")
}

// ModuleNotes returns the ELF note with the build id of a loaded module, or nil.
func (k Kernel) ModuleNotes(name string) []byte {
	return k.read("sys/module/" + name + "/notes/.note.gnu.build-id")
}

// ModuleStart returns the address of a loaded module's code, or 0 if there is none or it is hidden.
func (k Kernel) ModuleStart(name string) uint64 {
	for line := range strings.Lines(string(k.read("proc/modules"))) {
		// The fields are name, size, users, dependents, state and address.
		fields := strings.Fields(line)
		if len(fields) >= 6 && fields[0] == name {
			start, _ := strconv.ParseUint(fields[5], 0, 64)
			return start
		}
	}
	return 0
}

// VDSO copies the vDSO, which all 64-bit processes share, out of our own memory.
func (k Kernel) VDSO() ([]byte, error) {
	for line := range strings.Lines(string(k.read("proc/self/maps"))) {
		if m, ok := parseMapping(line); ok && m.Path == "[vdso]" {
			image := make([]byte, m.Len)
			return image, k.readMemory("self", image, m.Start)
		}
	}
	return nil, fs.ErrNotExist
}

// EntryPoint returns the address at which a 64-bit process's executable started, or 0.
func (k Kernel) EntryPoint(pid int) uint64 {
	const atEntry = 9
	for pairs := k.read("proc/" + strconv.Itoa(pid) + "/auxv"); len(pairs) >= 16; pairs = pairs[16:] {
		if binary.NativeEndian.Uint64(pairs) == atEntry {
			return binary.NativeEndian.Uint64(pairs[8:])
		}
	}
	return 0
}

// ReadMemory fills data from an address of a process. It takes the rights of a debugger.
func (k Kernel) ReadMemory(pid int, data []byte, addr uint64) error {
	return k.readMemory(strconv.Itoa(pid), data, addr)
}

func (k Kernel) readMemory(process string, data []byte, addr uint64) error {
	file, err := k.Open("proc/" + process + "/mem")
	if err != nil {
		return err
	}
	defer file.Close()
	memory, ok := file.(io.ReaderAt)
	if !ok {
		return fmt.Errorf("reading memory: %w", errors.ErrUnsupported)
	}
	_, err = memory.ReadAt(data, int64(addr))
	return err
}
