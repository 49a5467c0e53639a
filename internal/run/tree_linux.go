package run

import (
	"maps"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/base/rule"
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
	// starting has the names of the threads that have called exec and have mapped nothing yet.
	starting map[int32]string
	dropped  []string // the names of those that ended so
	lost     bool     // the kernel dropped some of these records
}

func newProcessTree(proc procfs.FS) *processTree {
	return &processTree{proc: proc, threads: map[int32]int32{}, starting: map[int32]string{}}
}

func (t *processTree) apply(r record.Record) {
	switch r := r.(type) {
	case *record.Fork:
		t.threads[r.TID] = r.PID
		t.forks++
	case *record.Comm:
		t.threads[r.TID] = r.PID
		if r.Exec {
			t.starting[r.TID] = r.Name
		}
	case *record.Mmap:
		delete(t.starting, r.TID)
	case *record.Exit:
		if name, ok := t.starting[r.TID]; ok && !slices.Contains(t.dropped, name) {
			t.dropped = append(t.dropped, name)
		}
		delete(t.starting, r.TID)
		delete(t.threads, r.TID)
	case *record.Lost:
		t.lost = t.lost || !r.Samples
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

// unmeasured names the programs whose events ended between exec and their
// first mapping, which is what the kernel does to one that is setuid or unreadable.
func (t *processTree) unmeasured() []string {
	if t.lost {
		return nil // a lost PERF_RECORD_MMAP looks the same
	}
	return slices.Sorted(slices.Values(t.dropped))
}

func survivorsFinding(pids []int) profile.Finding {
	return finding.New(rule.Survivors, profile.Warning, nil,
		"The target ended and left %s running, whose later work was not measured, so the counts are lower bounds. "+
			"To follow that too, give a --duration that is long enough, or attach with -p %d",
		text.Plural(len(pids), "descendant"), pids[0])
}
