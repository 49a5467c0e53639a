package sampler

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// An Observer is told how the threads of a sampled Command or PIDs are scheduled.
type Observer interface {
	// Switched is called in time order with the records that Read yields, also
	// while the session is paused. Each call has cost the target about 0.2 µs.
	// Returning false ends the calls, and that cost, for good.
	Switched(*record.Switch) (more bool)
	// Exited is called from another goroutine when the Command has ended, while /proc still has it.
	Exited(pid int)
}

// switchReporter is the role of a descriptor that brings the Observer its records.
const switchReporter = -3

func isSwitchReporter(d descriptor) bool { return d.attr == switchReporter }

// ObservesSwitches reports whether the Observer's Switched is being called. It
// is not where the files that this takes are scarce, or the kernel refuses.
func (s *Session) ObservesSwitches() bool {
	return s.cfg.Observer != nil && s.cfg.sampling() && !s.cfg.cpuWide() && !s.switchesEnded
}

// switchLayout is the decoder's index for the Observer's records. It follows the tracker's.
func (s *Session) switchLayout() int { return len(s.plan.Attrs) + 1 }

func (f features) switchAttr() unix.PerfEventAttr {
	attr := f.dummyAttr()
	attr.Sample_type = sampleID
	attr.Bits |= unix.PerfBitSampleIDAll | unix.PerfBitContextSwitch
	return attr
}

// openSwitchReporters opens one on each CPU. The recording can do without them, so a refusal is no error.
func (s *Session) openSwitchReporters(at site) {
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files)
	for _, cpu := range s.trackedCPUs() {
		if uint64(len(s.descriptors)) > files.Cur/4 {
			s.endSwitches() // leave the rest to the events
		}
		if !s.ObservesSwitches() {
			return
		}
		at.cpu = cpu
		attr := s.features.switchAttr()
		fd, err := s.open(&attr, switchReporter, at, -1)
		if err == nil {
			// Not the tracking ring, which would wake us for each record.
			err = s.redirect(fd, s.switchLayout(), s.rings[cpu].samples)
		}
		if err != nil && !errors.Is(err, unix.ESRCH) {
			s.endSwitches()
		}
	}
}

// endSwitches closes the reporters, since even disabled ones make the kernel look
// through a thread's events at each switch. They stay in s.descriptors, which Pause may be reading.
func (s *Session) endSwitches() {
	if s.switchesEnded {
		return
	}
	s.switchesEnded = true
	for _, d := range s.descriptors {
		if isSwitchReporter(d) {
			_ = s.kernel.Close(d.fd)
		}
	}
}

func (s *Session) isClosed(d descriptor) bool { return s.switchesEnded && isSwitchReporter(d) }

func (s *Session) deliverSwitch(r *record.Switch) {
	if s.ObservesSwitches() && !s.cfg.Observer.Switched(r) {
		s.endSwitches()
	}
}

// showExit waits for the command to end, and leaves it a zombie for the Observer to see.
func (s *Session) showExit(pid int) {
	if s.cfg.Observer == nil {
		return
	}
	var err error = unix.EINTR
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
	}
	if err == nil {
		s.cfg.Observer.Exited(pid)
	}
}
