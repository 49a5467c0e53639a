package sampler

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// hasTwoContexts reports whether a thread has one perf_event_context for hardware events and another for software's.
func hasTwoContexts() bool {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system) // cannot fail
	_, err := fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major < 6 || major == 6 && minor < 2)
}

// isContextSkew reports whether an attr ran for less time than the reference only because they are
// in two contexts. Each has its own clock, and at an exec, a switch or an exit the kernel starts
// or stops one after the other. In a short run the difference looks like multiplexing.
//
// The attr's enabled time shows whether it waited for a counter, except for a wait that
// lasted until the thread ended. So only a shortfall too small to be multiplexing is put down to skew.
func isContextSkew(c *record.Count, readings []descriptorReading) bool {
	const mostSkew = 1.05 // the least multiplexing, thirteen events on twelve counters, gives 1.08
	if float64(c.Wanted) > mostSkew*float64(c.Running) {
		return false
	}
	enabled := map[int]uint64{} // time_enabled by CPU, which also grows while the target is on another
	for _, r := range readings {
		if r.attr == c.Attr && !r.twin {
			enabled[r.cpu] += r.enabled
		}
	}
	for _, nanoseconds := range enabled {
		if own := (record.Count{Running: c.Running, Wanted: nanoseconds}); own.Scale() > 1 {
			return false
		}
	}
	return true
}
