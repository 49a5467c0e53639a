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
	_, fields := splitStat(p.read(pid, "stat"))
	if len(fields) < statUserTime+4 {
		return 0, 0, false
	}
	var own, ownSystem, children, childrenSystem time.Duration
	_, err := fmt.Sscan(strings.Join(fields[statUserTime:statUserTime+4], " "), &own, &ownSystem, &children, &childrenSystem)
	return (own + children) * userTick, (ownSystem + childrenSystem) * userTick, err == nil
}

// StolenTime returns how long a hypervisor has kept the CPUs from this machine since it
// started, summed over them. It is 0 where the kernel does not know.
func (p FS) StolenTime() time.Duration {
	const stealColumn = 8
	text, _ := fs.ReadFile(p.FS, "stat")
	allCPUs, _, _ := strings.Cut(string(text), "\n")
	fields := strings.Fields(allCPUs)
	if len(fields) <= stealColumn {
		return 0
	}
	ticks, _ := strconv.Atoi(fields[stealColumn])
	return time.Duration(ticks) * userTick
}

// MaxSampleRate returns kernel.perf_event_max_sample_rate, or 0 if it cannot be read.
func (p FS) MaxSampleRate() int {
	text, _ := fs.ReadFile(p.FS, "sys/kernel/perf_event_max_sample_rate")
	rate, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return rate
}
