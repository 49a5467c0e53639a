package sampler

import (
	"sync/atomic"

	"github.com/hwprof/hwprof/sampler/record"
)

// A ring writes PERF_RECORD_LOST only with its next record, which is too late for WAIT.
// If a thread's switch-in and next switch-out are dropped, another CPU's ring may by then
// have brought its next switch-in, and two waits would count as one long one. So for WAIT we
// note how full each ring gets, and yield a record.RingFull where a loss may begin.

// A possibleLoss says that records after a position may have been dropped, until a time.
type possibleLoss struct{ position, until uint64 }

// noteFullRings turns that on. It follows mapRings, since the size of a sample depends on the ring's.
func (s *Session) noteFullRings() {
	if !s.cfg.waits() {
		return
	}
	for _, rings := range s.rings {
		rings.samples.largestRecord, rings.samples.clock = s.cfg.largestSample(), &s.clock
	}
}

// noteIfFull is called after each store to data_tail, with its old value.
func (r *ring) noteIfFull(before uint64) {
	full := before + uint64(max(len(r.data)-r.largestRecord, len(r.data)/4))
	if atomic.LoadUint64(&r.meta.Data_head) >= full {
		r.possibleLosses = append(r.possibleLosses, possibleLoss{position: full, until: r.clock.now()})
	}
}

// passPossibleLosses returns a record for the loss, if any, that may have begun after the record at the tail.
func (r *ring) passPossibleLosses(raw []byte, decoder *record.Decoder) *record.RingFull {
	var passed *record.RingFull
	for len(r.possibleLosses) > 0 && r.possibleLosses[0].position <= r.tail+uint64(len(raw)) {
		passed = &record.RingFull{Time: decoder.Time(raw), Until: r.possibleLosses[0].until}
		r.possibleLosses = r.possibleLosses[1:]
	}
	return passed
}
