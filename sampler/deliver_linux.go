package sampler

import (
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// deliverer first yields the records that describeExisting made. It returns the function that takes
// each record of the rings, adds what only the session knows, and yields it.
func (s *Session) deliverer(yield func(record.Record)) func(record.Record, int) {
	for _, r := range s.existing {
		s.sleepers.observe(r, yield)
		yield(r)
	}
	s.existing = nil
	tick := timerTick()
	return func(r record.Record, cpu int) {
		if s.sleepers != nil {
			s.governCopies(r)
			s.sleepers.observe(r, yield)
		}
		switch r := r.(type) {
		case *record.Sample:
			r.CPU = int32(cpu)
			s.hideKernelAddress(r)
			if r.InstructionLatency != 0 { // ldlat applies to this one, and it is the only one that older cores give
				r.Latency = r.InstructionLatency
			}
			if s.reread != nil {
				s.rereadOnce(r.PID, yield)
			}
		case *record.Sleeper:
			if s.reread != nil {
				s.rereadOnce(r.Sample.PID, yield)
			}
		case *record.Switch:
			if r.Attr == s.switchLayout() {
				s.deliverSwitch(r, yield)
				return
			}
		case *record.Mmap:
			r.Date = time.Now().Add(time.Duration(r.Time - s.clock.now()))
		case *record.Throttle:
			r.Tick, s.throttled = tick, true
		case *record.Lost:
			s.deliverLost(r, yield)
			return
		case *record.Exit:
			if r.PID == r.TID {
				delete(s.reread, r.PID)
			}
		}
		yield(r)
	}
}

// rereadOnce describes a process from /proc, unless that was done since tracking records were last lost.
func (s *Session) rereadOnce(pid int32, yield func(record.Record)) {
	if !s.reread[pid] {
		s.reread[pid] = true
		s.proc.Describe(int(pid), s.cfg.wantsData(), yield)
	}
}

// describeExisting synthesizes records for the processes that run now, from /proc. Later changes come from the kernel.
func (s *Session) describeExisting(since uint64) {
	pids := s.pids
	if s.cfg.cpuWide() {
		pids = s.proc.Processes()
	}
	for _, pid := range pids {
		s.proc.Describe(pid, s.cfg.wantsData(), func(r record.Record) {
			if comm, ok := r.(*record.Comm); ok {
				comm.Time = since // where a timeline starts
			}
			s.existing = append(s.existing, r)
		})
	}
}
