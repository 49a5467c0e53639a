package sampler

import (
	"sync/atomic"

	"github.com/hwprof/hwprof/sampler/record"
)

// A ring announces a loss only with its next record. By then the other rings may
// have brought the end of a wait, one of whose breaks was dropped. So for WAIT we
// watch how full each ring gets, and tell of a possible loss where it begins.

// An overflow says that records after a position may have been dropped, until a time.
type overflow struct{ position, until uint64 }

// watchForOverflows must wait for the size of the rings, on which that of a sample depends.
func (s *Session) watchForOverflows() {
	if !s.cfg.waits() {
		return
	}
	for _, rings := range s.rings {
		rings.samples.largestRecord, rings.samples.clock = s.cfg.largestSample(), &s.clock
	}
}

// noteOverflow follows each move of data_tail. before is where it was.
func (r *ring) noteOverflow(before uint64) {
	full := before + uint64(max(len(r.data)-r.largestRecord, len(r.data)/4))
	if atomic.LoadUint64(&r.meta.Data_head) >= full {
		r.overflows = append(r.overflows, overflow{position: full, until: r.clock.now()})
	}
}

// passOverflows returns the overflow, if any, that may have begun after the record at the tail.
func (r *ring) passOverflows(raw []byte, decoder *record.Decoder) *record.Overflow {
	var passed *record.Overflow
	for len(r.overflows) > 0 && r.overflows[0].position <= r.tail+uint64(len(raw)) {
		passed = &record.Overflow{Time: decoder.Time(raw), Until: r.overflows[0].until}
		r.overflows = r.overflows[1:]
	}
	return passed
}
