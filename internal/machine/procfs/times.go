package procfs

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// CPUTimes returns the user and system time of a process and of the children that it has waited for.
func (p FS) CPUTimes(pid int) (user, system time.Duration, ok bool) {
	stat, _ := fs.ReadFile(p.FS, fmt.Sprintf("%d/stat", pid))
	// The name, field 2 of proc_pid_stat(5), may hold any character. utime is field 14.
	const utime = 14 - 3
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) < utime+4 {
		return 0, 0, false
	}
	var own, ownSystem, children, childrenSystem time.Duration
	_, err := fmt.Sscan(strings.Join(fields[utime:utime+4], " "), &own, &ownSystem, &children, &childrenSystem)
	const userHz = 100
	return (own + children) * (time.Second / userHz), (ownSystem + childrenSystem) * (time.Second / userHz), err == nil
}

// MaxSampleRate returns kernel.perf_event_max_sample_rate, or 0 if it cannot be read.
func (p FS) MaxSampleRate() int {
	text, _ := fs.ReadFile(p.FS, "sys/kernel/perf_event_max_sample_rate")
	rate, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return rate
}
