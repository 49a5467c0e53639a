package perfdata

import (
	"errors"

	"github.com/hwprof/hwprof/sampler/record"
)

// perf record --off-cpu has a BPF program time each wait. Long waits may come
// as they end. The sums of the rest come after the last record, with times from offCPUTime up.
const (
	offCPUName        = "offcpu-time"
	offCPUTime        = 1<<64 - 1<<32
	softwareBPFOutput = 10
)

func (f *features) isOffCPU(a *attr) bool {
	return a.kind == pmuSoftware && a.config == softwareBPFOutput && parseName(f.nameOf(a)).base == offCPUName
}

// unpackOffCPU reads what perf keeps in a sample's raw data from Linux 6.16 on.
func unpackOffCPU(s *record.Sample) error {
	raw := fields{rest: s.Raw}
	s.PID, s.TID, s.Period = int32(raw.u32()), int32(raw.u32()), raw.u64()
	s.Callchain = raw.words(raw.u64())
	if raw.short {
		return errors.New("an off-CPU sample is too short for its call chain")
	}
	s.Mode, s.IP = record.ModeUser, 0
	if len(s.Callchain) > 1 { // the first is PERF_CONTEXT_USER
		s.IP = s.Callchain[1]
	}
	return nil
}
