package sampler

import (
	"fmt"
)

// A descriptor is one open perf event.
type descriptor struct {
	fd, cpu int
	attr    int  // index into the plan, tracker, reference, switchReporter or longCopier
	twin    bool // it is that attr's second counter: see twinAttr
}

// The roles of the descriptors that measure no attr of the plan.
const (
	// A tracker brings PERF_RECORD_MMAP2, _COMM, _FORK and _EXIT.
	tracker = -1
	// A reference runs whenever the target does, and never waits for a
	// counter. Comparing with it gives the multiplex scale; an event's own
	// enabled time also grows while the target is on other CPUs.
	reference = -2
	// A switchReporter brings the Observer its PERF_RECORD_SWITCH.
	switchReporter = -3
	// A longCopier is the second event of WAIT, whose samples copy more of the stack.
	longCopier = -4
)

func isEvent(d descriptor) bool { return d.attr >= 0 }

func isReference(d descriptor) bool { return d.attr == reference }

func isTracker(d descriptor) bool { return d.attr == tracker }

func isSwitchReporter(d descriptor) bool { return d.attr == switchReporter }

func isLongCopier(d descriptor) bool { return d.attr == longCopier }

// closeFrom closes the descriptors from an index on.
func (s *Session) closeFrom(first int) {
	for _, d := range s.descriptors[first:] {
		if !s.isClosed(d) {
			_ = s.kernel.Close(d.fd)
		}
	}
	s.descriptors = s.descriptors[:first]
}

// control sends ENABLE or DISABLE to the descriptors that match.
func (s *Session) control(request uint, match func(descriptor) bool) error {
	for _, d := range s.descriptors {
		if !match(d) || isEvent(d) && !d.twin && s.plan.Attrs[d.attr].Follows {
			continue
		}
		if err := s.kernel.Ioctl(d.fd, request, 0); err != nil {
			return fmt.Errorf("cannot start or stop an event: %w", err)
		}
	}
	return nil
}

// sendTwice sends an ioctl twice: a thread cloned during PERF_EVENT_IOC_ENABLE or _DISABLE can inherit the old state.
func (s *Session) sendTwice(flip func() error) error {
	err := flip()
	if err != nil || s.cfg.cpuWide() || s.cfg.CallingThread {
		return err
	}
	return flip()
}
