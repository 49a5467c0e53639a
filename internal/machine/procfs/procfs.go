// Package procfs reads /proc and /sys. It describes the running kernel, and running
// processes as the records that the kernel would have written had we watched them start.
package procfs

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/sampler/record"
)

// FS is a /proc tree. Processes end at any moment, so what cannot be read is
// left out instead of being an error.
type FS struct{ fs.FS }

// Processes lists the ids of all processes.
func (p FS) Processes() []int { return p.numbers(".") }

// Threads lists the ids of the threads of a process, ended ones that await their parent included.
func (p FS) Threads(pid int) []int { return p.numbers(path.Join(strconv.Itoa(pid), "task")) }

func (p FS) numbers(dir string) (ids []int) {
	entries, _ := fs.ReadDir(p, dir)
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (p FS) read(tid int, name string) string {
	content, _ := fs.ReadFile(p, path.Join(strconv.Itoa(tid), name))
	return string(content)
}

// Status is the part of /proc/TID/status that we use.
type Status struct {
	PID     int  // the process that the thread belongs to; 0 when it is gone
	Ended   bool // the thread is a zombie, or gone
	Threads int
}

// Status describes a thread.
func (p FS) Status(tid int) Status {
	status := Status{Ended: true}
	for line := range strings.Lines(p.read(tid, "status")) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		number, _ := strconv.Atoi(fields[1])
		switch fields[0] {
		case "State:":
			status.Ended = fields[1] == "Z" || fields[1] == "X"
		case "Tgid:":
			status.PID = number
		case "Threads:":
			status.Threads = number
		}
	}
	return status
}

// Running reports whether any thread of a process still runs.
func (p FS) Running(pid int) bool {
	status := p.Status(pid)
	return !status.Ended || status.Threads > 1
}

// Command returns the arguments of a process.
func (p FS) Command(pid int) []string {
	line := p.read(pid, "cmdline")
	if line != "" {
		return strings.Split(strings.TrimRight(line, "\x00"), "\x00")
	}
	return nil
}

// Executable returns the path of a process's program, or "".
func (p FS) Executable(pid int) string {
	program, _ := fs.ReadLink(p.FS, path.Join(strconv.Itoa(pid), "exe"))
	return program
}

// Describe yields the names of a process's threads and its mappings: code, and
// with data set all others too.
func (p FS) Describe(pid int, data bool, yield func(record.Record)) {
	var maps string
	for _, tid := range p.Threads(pid) {
		name := p.read(tid, "comm")
		if name != "" {
			yield(&record.Comm{PID: int32(pid), TID: int32(tid), Name: strings.TrimSuffix(name, "\n")})
		}
		// A main thread that has ended shows no mappings; any other will do.
		if maps == "" {
			maps = p.read(tid, "maps")
		}
	}
	for line := range strings.Lines(maps) {
		if m, ok := parseMapping(line); ok && (data || m.Executable) {
			m.PID, m.TID = int32(pid), int32(pid)
			yield(&m)
		}
	}
}

// parseMapping reads "START-END PERMS OFFSET DEVICE INODE    PATH".
func parseMapping(line string) (m record.Mmap, ok bool) {
	fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
	if len(fields) < 5 {
		return m, false
	}
	ok = true
	number := func(s string, base int) uint64 {
		n, err := strconv.ParseUint(s, base, 64)
		ok = ok && err == nil
		return n
	}
	start, end, _ := strings.Cut(fields[0], "-")
	m.Start = number(start, 16)
	m.Len = number(end, 16) - m.Start
	m.Executable = strings.Contains(fields[1], "x")
	m.Offset, m.Inode = number(fields[2], 16), number(fields[4], 10)
	if len(fields) == 6 {
		m.Path = strings.ReplaceAll(strings.TrimLeft(fields[5], " "), `\012`, "\n")
	}
	if m.Path == "" {
		m.Path = "//anon" // as the kernel's records spell it
	}
	return m, ok
}
