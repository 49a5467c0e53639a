package sampler

import "golang.org/x/sys/unix"

// A clock reads the time of a session's records. That is CLOCK_MONOTONIC, except
// with SPE: its timestamps convert only to the perf clock, which no system call reads.
type clock struct {
	lead uint64 // nanoseconds ahead of CLOCK_MONOTONIC
}

func (c *clock) now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return uint64(now.Nano()) + c.lead
}

// setToPerfClock takes the time from a perf_event_mmap_page that was mapped a moment ago:
// arch_perf_update_userpage stores time_zero minus the present as time_offset.
func (c *clock) setToPerfClock(page *unix.PerfEventMmapPage) {
	c.lead += page.Time_zero - page.Time_offset - c.now()
}
