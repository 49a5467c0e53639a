package locate

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	// maxTempDirs bounds the descriptors held for containers; the oldest goes first.
	maxTempDirs = 64
	// MaxJITMap is the size of the largest map that is read.
	MaxJITMap = 1 << 30
)

// A JITMap is where a process names the code that it generates. Java writes
// it only at exit, so what is held is its folder, which outlives a container.
type JITMap struct {
	// Path is as the process sees it.
	Path string
	// PID is the process's id as we see it.
	PID int
	// IsJVM is set if the process was seen to be Java's virtual machine.
	IsJVM bool

	name    string
	dir     *os.File
	user    *User
	started time.Time
	// anyOwner is set when root did not see whose process it was. Then user is nobody.
	anyOwner bool
}

var nobody = User{UID: 65534, GID: 65534}

type heldDir struct {
	file *os.File
	info fs.FileInfo
}

// JITMap gets hold of the place of a process's map.
func (s *Store) JITMap(pid int) *JITMap {
	p, alive := FindProcess(pid)
	m := &JITMap{name: fmt.Sprintf("perf-%d.map", p.OwnPID), PID: pid, user: p.user, started: s.created}
	m.Path = "/tmp/" + m.name
	if alive {
		maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
		m.started, m.IsJVM = startTime(pid), bytes.Contains(maps, []byte("/libjvm.so"))
	} else {
		m.user = restricted(nobody)
		m.anyOwner = m.user != nil
	}
	dir, err := openDir(p.root + "/tmp")
	if err != nil {
		return m
	}
	info, err := dir.Stat()
	if err != nil {
		_ = dir.Close()
		return m
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	held := heldDir{dir, info}
	i := slices.IndexFunc(s.tempDirs, func(d heldDir) bool { return os.SameFile(d.info, info) })
	if i >= 0 {
		_ = dir.Close()
		held = s.tempDirs[i]
		s.tempDirs = slices.Delete(s.tempDirs, i, i+1)
	} else if len(s.tempDirs) == maxTempDirs {
		_ = s.tempDirs[0].file.Close()
		s.tempDirs = slices.Delete(s.tempDirs, 0, 1)
	}
	s.tempDirs = append(s.tempDirs, held)
	m.dir = held.file
	return m
}

// Running reports whether the process has yet to end.
func (m *JITMap) Running() bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", m.PID)) // which a zombie lacks
	return err == nil
}

// Open opens the map if it is a plain file that the process's user can read,
// and is not left over from an earlier process with the same id.
func (m *JITMap) Open() (*os.File, error) {
	if m.dir == nil {
		return nil, fs.ErrNotExist
	}
	f, info, err := openEntry(m.dir, m.name, m.user)
	if err != nil {
		return nil, err
	}
	const clockSlack = 2 * time.Second // for file systems with coarse times
	switch {
	case !m.anyOwner && !ownedBy(info, m.user):
		err = errors.New("it belongs to another user than the process")
	case linkCount(info) > 1:
		err = errors.New("it is a link to another file")
	case info.Size() > MaxJITMap:
		err = errors.New("it is over the limit of 1 GiB")
	case info.ModTime().Before(m.started.Add(-clockSlack)):
		err = errors.New("it is older than the process")
	default:
		return f, nil
	}
	_ = f.Close()
	return nil, err
}

// startTime returns when a process started, or the zero time.
func startTime(pid int) time.Time {
	const startField, ticksPerSecond = 19, 100 // counted from after the name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	uptime, _ := os.ReadFile("/proc/uptime")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	var ticks, up float64
	if len(fields) <= startField {
		return time.Time{}
	}
	if _, err := fmt.Sscan(string(fields[startField])+" "+string(uptime), &ticks, &up); err != nil {
		return time.Time{}
	}
	return time.Now().Add(-time.Duration((up - ticks/ticksPerSecond) * float64(time.Second)))
}
