package diff

import (
	"cmp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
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

// threadStarters are how the functions that start a thread begin in glibc and musl.
// Go's runtime always starts some, and the functions that do so may have no events.
var threadStarters = []string{"pthread_create", "__pthread_create", "start_thread", "runtime."}

// hasThreads reports whether a run may have had several threads. The simulator does
// not count them, but its profile names the functions that ran, unless the program is static and stripped.
func hasThreads(runs []profile.Run, p *pprof.Profile) bool {
	if slices.ContainsFunc(runs, func(run profile.Run) bool { return run.Threads > 1 }) {
		return true
	}
	if len(runs) > 0 && runs[0].Source == profile.Simulated && len(p.Sample) > 0 && !slices.ContainsFunc(p.Function, isNamed) {
		return true
	}
	return slices.ContainsFunc(p.Function, func(f *pprof.Function) bool {
		return slices.ContainsFunc(threadStarters, func(name string) bool { return strings.HasPrefix(f.Name, name) })
	})
}

func isNamed(f *pprof.Function) bool {
	_, stripped := schema.StrippedObject(f.Name)
	return !stripped && f.Name != schema.Truncated && f.Name != schema.MissingCallers
}
