package procfs

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ThreadTimes is what the scheduler has counted for one thread since it began.
type ThreadTimes struct {
	// Ended says that the thread is a zombie or gone. A zombie's times can still be known.
	Ended bool
	// Known says that the fields below are set. They need CONFIG_SCHED_INFO.
	Known    bool
	Name     string
	Runnable bool // it has a CPU, or waits for one
	// OnCPU and RunDelay are schedstat's: the time on a CPU, and on a run queue waiting for one.
	OnCPU, RunDelay time.Duration
	// User and System are in hundredths of a second, and are OnCPU divided by what the timer's ticks found.
	User, System time.Duration
}

// ThreadTimes reads a thread's stat and schedstat.
func (p FS) ThreadTimes(pid, tid int) ThreadTimes {
	dir := "task/" + strconv.Itoa(tid) + "/"
	schedstat := p.read(pid, dir+"schedstat")
	name, fields := splitStat(p.read(pid, dir+"stat"))
	if len(fields) < statUserTime+2 {
		return ThreadTimes{Ended: true}
	}
	t := ThreadTimes{Name: name, Runnable: fields[0] == "R", Ended: fields[0] == "Z" || fields[0] == "X"}
	var timeslices uint64
	_, err := fmt.Sscan(schedstat+" "+fields[statUserTime]+" "+fields[statUserTime+1],
		&t.OnCPU, &t.RunDelay, &timeslices, &t.User, &t.System)
	t.User, t.System = t.User*userTick, t.System*userTick
	// A kernel that keeps no such counts may print zeros.
	t.Known = err == nil && (timeslices > 0 || t.OnCPU > 0)
	return t
}

const (
	// statUserTime is the index of utime, field 14 of proc_pid_stat(5), among the fields after the name.
	statUserTime = 14 - 3
	userTick     = time.Second / 100 // USER_HZ
)

// splitStat returns the name in a stat file, which may hold any character, and the fields after it.
func splitStat(stat string) (name string, fields []string) {
	start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if start < 0 || end < start {
		return "", nil
	}
	return stat[start+1 : end], strings.Fields(stat[end+1:])
}
