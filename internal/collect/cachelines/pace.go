package cachelines

import "github.com/hwprof/hwprof/sampler/record"

// A pace tells from the gaps between a thread's samples since when it has been on a CPU.
type pace struct {
	tid                int32
	attr               int
	last, since, usual uint64
}

// advance returns the time from which the thread has run without a break. That
// is the sample's own time if it has just had one.
func (p *pace) advance(s *record.Sample, clock bool) (runningSince uint64) {
	if p.tid != s.TID || p.attr != s.Attr || s.Time < p.last {
		*p = pace{tid: s.TID, attr: s.Attr, last: s.Time, since: s.Time}
		return s.Time
	}
	// A clock stops with its thread, so a late sample proves a break. A counter's gaps vary by themselves.
	gap, longest := s.Time-p.last, 3*p.usual
	if clock {
		longest = s.Period + s.Period/4
	}
	if gap > longest {
		p.since = s.Time
	}
	p.last, p.usual = s.Time, (7*p.usual+min(gap, window))/8
	return p.since
}
