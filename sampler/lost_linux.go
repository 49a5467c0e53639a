package sampler

import "github.com/hwprof/hwprof/sampler/record"

// losses counts the records that full rings have dropped. The kernel tells of
// them twice: a ring announces a loss with PERF_RECORD_LOST once it has room
// for the next record, and read(2) gives each event's total (PERF_FORMAT_LOST).
type losses struct {
	// The tracking records that PERF_RECORD_LOST has announced, and those that we have yielded a Lost for.
	trackingAnnounced, trackingReported uint64
	// samplesAnnounced sums the PERF_RECORD_LOST of the sample rings since the last Flush.
	samplesAnnounced uint64
}

// checkTrackingRings reads the trackers' PERF_FORMAT_LOST once a tracking ring has been half
// full. It cannot wait for PERF_RECORD_LOST, since no further record may come.
func (s *Session) checkTrackingRings(deliver func(record.Record, int), yield func(record.Record)) error {
	filled := false
	for _, rings := range s.rings {
		if in := rings.tracking; in.cameWithin(len(in.data) / 2) {
			in.mark, filled = in.head, true
		}
	}
	if !filled {
		return nil
	}
	if err := s.merger.drainMarked(deliver); err != nil {
		return err
	}
	readings, err := s.readAll()
	s.reportLostTracking(lostTracking(readings), yield)
	return err
}

func lostTracking(readings []descriptorReading) (records uint64) {
	for _, r := range readings {
		if isTracker(r.descriptor) {
			records += r.lost
		}
	}
	return records
}

// deliverLost passes on a PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES.
func (s *Session) deliverLost(r *record.Lost, yield func(record.Record)) {
	if r.Attr == s.switchLayout() {
		r.Attr = 0 // it shares the ring of the samples
	}
	if r.Attr == s.longCopyLayout() {
		r.Attr = s.plan.WaitAttr()
	}
	switch {
	case r.Attr < 0 || r.Attr >= len(s.plan.Attrs):
		s.losses.trackingAnnounced += r.Records
		s.reportLostTracking(s.losses.trackingAnnounced, yield)
		return
	case r.Samples:
		r.InHardware = true
	default:
		r.Samples, r.Attr = true, s.sampledInGroup(r.Attr)
		s.losses.samplesAnnounced += r.Records
	}
	yield(r)
}

// sampledInGroup returns the attr itself, or for a leader that takes no samples, its first member.
func (s *Session) sampledInGroup(attr int) int {
	if s.plan.Attrs[attr].Auxiliary && attr+1 < len(s.plan.Attrs) {
		return attr + 1
	}
	return attr
}

// reportLostTracking takes the number of tracking records lost so far. After a
// new loss, /proc is asked about each process at its next sample.
func (s *Session) reportLostTracking(total uint64, yield func(record.Record)) {
	if total > s.losses.trackingReported {
		yield(&record.Lost{Attr: -1, Records: total - s.losses.trackingReported})
		s.losses.trackingReported, s.reread = total, map[int32]bool{}
	}
}

// markLostOutsideRings finds, among the samples lost since the last Flush, those
// that the kernel dropped while the rings had room. PERF_FORMAT_LOST has those, and no PERF_RECORD_LOST does.
func (s *Session) markLostOutsideRings(counts []record.Count) {
	var lost uint64
	for _, c := range counts {
		lost += c.Lost
	}
	announced := min(s.losses.samplesAnnounced, lost)
	s.losses.samplesAnnounced = 0
	for _, rings := range s.rings {
		if rings.samples.cameWithin(s.cfg.largestSample()) {
			announced = lost // the announcement may be yet to come
		}
	}
	for i := range counts {
		c := &counts[i]
		c.LostOutsideRing = uint64(float64(c.Lost) * (float64(lost-announced) / float64(max(lost, 1))))
	}
}
