package sampler

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// status describes the machine and the target since the last Flush.
func (s *Session) status(until uint64) *record.Status {
	// The kernel lowers its cap by itself while samples are slow to take.
	planned := s.cfg.Machine.MaxSampleRate
	status := &record.Status{Time: until, RingLimit: s.ringLimit, MaxSampleRate: min(planned, cmp.Or(s.proc.MaxSampleRate(), planned))}
	steal := s.proc.StolenTime()
	status.StolenTime, s.flushedSteal = max(steal-s.flushedSteal, 0), steal
	now, before := s.targetTimes(), s.flushedTimes
	s.flushedTimes = now
	if now.known && before.known {
		status.UserTime, status.SystemTime = max(now.user-before.user, 0), max(now.system-before.system, 0)
		status.TimesKnown = true
	}
	return status
}

// cpuTimes are what the scheduler has charged to processes and the children that they have waited for.
type cpuTimes struct {
	user, system time.Duration
	known        bool
}

func (s *Session) targetTimes() cpuTimes {
	if s.cfg.cpuWide() {
		return cpuTimes{}
	}
	pids := s.pids
	if cmd := s.cfg.Command; cmd != nil {
		select {
		case <-s.done:
			if cmd.ProcessState == nil {
				return cpuTimes{}
			}
			return cpuTimes{cmd.ProcessState.UserTime(), cmd.ProcessState.SystemTime(), true}
		default:
			pids = []int{cmd.Process.Pid}
		}
	}
	total := cpuTimes{known: len(pids) > 0}
	for _, pid := range pids {
		user, system, ok := s.proc.CPUTimes(pid)
		total = cpuTimes{total.user + user, total.system + system, total.known && ok}
	}
	return total
}

// timerTick returns 1 ÷ CONFIG_HZ, which is the resolution of the coarse clocks, or 0 if that is unknown.
func timerTick() time.Duration {
	var resolution unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &resolution)
	return time.Duration(resolution.Nano())
}
