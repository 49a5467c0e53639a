package sampler

import "github.com/hwprof/hwprof/sampler/record"

// noticeOverflow looks for lost records behind a tracking ring that has filled.
// The kernel announces a loss only with the next record, and there may be none.
func (s *Session) noticeOverflow(deliver func(record.Record, int), yield func(record.Record)) error {
	filled := false
	for _, b := range s.buffers {
		if r := b.tracking; r.filled {
			r.mark, r.filled, filled = r.end, false, true
		}
	}
	if !filled {
		return nil
	}
	if err := s.merger.drainMarked(deliver); err != nil {
		return err
	}
	readings, err := s.readAll()
	s.reportLost(lostTracking(readings), yield)
	return err
}

func lostTracking(readings []reading) (records uint64) {
	for _, r := range readings {
		if isTracker(r.descriptor) {
			records += r.lost
		}
	}
	return records
}

// reportLost takes the number of tracking records lost so far. After a new
// loss, /proc is asked about each process at its next sample.
func (s *Session) reportLost(total uint64, yield func(record.Record)) {
	if total > s.lostReported {
		yield(&record.Lost{Attr: -1, Records: total - s.lostReported})
		s.lostReported, s.refreshed = total, map[int32]bool{}
	}
}
