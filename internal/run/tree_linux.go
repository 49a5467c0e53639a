package run

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/record"
)

// A processTree follows the target's threads, to tell whose work a run has missed.
type processTree struct {
	proc    procfs.FS
	threads map[int32]int32 // the process of each thread that has not ended
	forks   int
}

func newProcessTree(proc procfs.FS) *processTree {
	return &processTree{proc: proc, threads: map[int32]int32{}}
}

func (t *processTree) apply(r record.Record) {
	switch r := r.(type) {
	case *record.Fork:
		t.threads[r.TID] = r.PID
		t.forks++
	case *record.Comm:
		t.threads[r.TID] = r.PID
	case *record.Exit:
		delete(t.threads, r.TID)
	}
}

// survivors lists the processes that still run. It asks /proc too, since a PERF_RECORD_EXIT can be lost.
func (t *processTree) survivors() (pids []int) {
	for _, pid := range slices.Compact(slices.Sorted(maps.Values(t.threads))) {
		if t.proc.Running(int(pid)) {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

func survivorsFinding(pids []int) profile.Finding {
	return profile.Finding{Rule: "survivors", Severity: profile.Warning, Message: fmt.Sprintf(
		"The target ended and left %s running, whose later work was not measured, so the counts are lower bounds. "+
			"To follow that too, add --duration, or attach with -p %d", text.Plural(len(pids), "descendant"), pids[0])}
}
