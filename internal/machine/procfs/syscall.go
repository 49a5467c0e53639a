package procfs

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// A Syscall is where a blocked thread left user space.
type Syscall struct {
	Number int64 // negative where the thread blocked outside a system call, as in a page fault
	Args   [6]uint64
	SP, PC uint64
}

// Blocked reads /proc/PID/task/TID/syscall. It reports false for a thread that can
// run. The file takes the permission to trace the thread, but does not stop it.
func (p FS) Blocked(pid, tid int) (call Syscall, blocked bool, err error) {
	line, err := fs.ReadFile(p, fmt.Sprintf("%d/task/%d/syscall", pid, tid))
	fields := strings.Fields(string(line))
	if err != nil || len(fields) == 1 && fields[0] == "running" {
		return call, false, err
	}
	targets := []*uint64{&call.SP, &call.PC}
	if len(fields) > 1+len(targets) {
		a := &call.Args
		targets = []*uint64{&a[0], &a[1], &a[2], &a[3], &a[4], &a[5], &call.SP, &call.PC}
	}
	if len(fields) != 1+len(targets) {
		return call, false, fmt.Errorf("thread %d has a syscall file of %d fields", tid, len(fields))
	}
	call.Number, err = strconv.ParseInt(fields[0], 10, 64)
	for i := 0; i < len(targets) && err == nil; i++ {
		*targets[i], err = strconv.ParseUint(fields[1+i], 0, 64)
	}
	return call, err == nil, err
}

// Asleep reports whether a thread is blocked or stopped. Anyone may ask that.
func (p FS) Asleep(pid, tid int) bool {
	stat, _ := fs.ReadFile(p, fmt.Sprintf("%d/task/%d/stat", pid, tid))
	afterName := string(stat[strings.LastIndexByte(string(stat), ')')+1:])
	return len(afterName) > 1 && strings.Contains("SDTt", afterName[1:2])
}
