package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// isSteady reports whether runs of one build give the same count of an event,
// or nearly, so that one run a side is enough. Clocks, hardware events and
// whatever the scheduler decides do not, and neither does an event that we cannot place.
func isSteady(e counts.Total, threaded bool) bool {
	if e.Kind == profile.KindSimulated {
		return !threaded // threads take turns on the simulated core, and the turns differ
	}
	name := strings.ToLower(cmp.Or(e.Event.Event, e.Name))
	switch e.Mechanism {
	case profile.ByWatchpoint:
		return !threaded // a thread that waits for another may spin, or call futex, any number of times
	case profile.ByTracepoint:
		system, _, _ := strings.Cut(name, ":")
		return !threaded && (system == "syscalls" || system == "raw_syscalls")
	}
	return slices.Contains([]string{"page-faults", "faults", "minor-faults"}, name)
}

// hasThreads reports whether a run may have had several threads, as may any simulated one that does not say.
func hasThreads(run profile.Run) bool {
	if run.Source == profile.Simulated {
		return run.Threaded == nil || *run.Threaded
	}
	return run.Threads > 1
}
