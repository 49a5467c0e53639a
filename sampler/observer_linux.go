package sampler

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// An Observer is told how the threads of a sampled Command or PIDs are scheduled.
type Observer interface {
	// Switched is called in time order with the records that Read yields, also
	// while the session is paused. Returning false ends the calls for good, and
	// with them what the records cost the target.
	Switched(*record.Switch) (more bool)
	// Exited is called from another goroutine when the Command has ended, while /proc still has it.
	Exited(pid int)
}

// ObservesSwitches reports whether the Observer's Switched is being called. That takes a descriptor
// for each CPU and thread, so it is left out where RLIMIT_NOFILE is low, or the kernel refuses.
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
func (s *Session) openSwitchReporters(at eventTarget) {
	var files unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files)
	for _, cpu := range s.trackedCPUs() {
		if !s.ObservesSwitches() {
			return
		}
		if uint64(len(s.descriptors)) > files.Cur/4 {
			s.closeSwitchReporters() // leave the rest to the events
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
			s.closeSwitchReporters()
		}
	}
}

// endSwitches disables the switch reporters, or closes them, whichever makes a context switch cheaper.
//
// While they are open, even disabled, the kernel walks through all of a thread's
// events at each switch, and there are some for each CPU. But once one is closed,
// the threads' event contexts may no longer count as clones, which the kernel can
// swap instead of stopping and starting them. That can double the time of a switch.
func (s *Session) endSwitches() {
	const mostCPUsToWalk = 32
	s.switchesEnded = true
	_ = s.sendTwice(func() error { return s.control(unix.PERF_EVENT_IOC_DISABLE, isSwitchReporter) })
	if len(s.trackedCPUs()) > mostCPUsToWalk {
		s.closeSwitchReporters()
	}
}

// closeSwitchReporters leaves their entries in s.descriptors, which Pause may be reading.
func (s *Session) closeSwitchReporters() {
	for _, d := range s.descriptors {
		if isSwitchReporter(d) && !s.switchesClosed {
			_ = s.kernel.Close(d.fd)
		}
	}
	s.switchesEnded, s.switchesClosed = true, true
}

func (s *Session) isClosed(d descriptor) bool { return s.switchesClosed && isSwitchReporter(d) }

// deliverSwitch gives the Observer a switch. Once a counter has been throttled it also
// yields switch-outs, since a throttled counter misses nothing while its thread is off the CPU.
func (s *Session) deliverSwitch(r *record.Switch, yield func(record.Record)) {
	if s.throttled && r.Out {
		yield(&record.Switch{Attr: -1, Time: r.Time, PID: r.PID, TID: r.TID, Out: true, Preempted: r.Preempted})
	}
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
