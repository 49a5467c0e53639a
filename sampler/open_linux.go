package sampler

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/sampler/event"
)

// A site is where events are opened: a thread, a CPU, or a thread on a CPU.
type site struct {
	pid, cpu int // -1 for any; with PERF_FLAG_PID_CGROUP, pid is a directory
	flags    int
	inherit  bool // threads and children get copies
	onExec   bool // it starts at exec
}

// Descriptors that measure no attr of the plan.
const (
	// A tracker brings PERF_RECORD_MMAP2, _COMM, _FORK and _EXIT.
	tracker = -1
	// A reference runs whenever the target does, and never waits for a
	// counter. Comparing with it gives the multiplex scale; an event's own
	// enabled time also grows while the target is on other CPUs.
	reference = -2
)

type descriptor struct {
	fd, cpu int
	attr    int  // index into the plan, tracker, reference, switchReporter or longCopier
	twin    bool // it is that attr's second counter
}

// probe finds the features that this kernel has.
func (s *Session) probe() (err error) {
	newestFirst := []features{
		{buildID: true, lostCount: true, ownPeriods: true}, {buildID: true, lostCount: true}, {buildID: true}, {},
	}
	for _, candidate := range newestFirst {
		s.features = candidate
		attr := s.features.trackerAttr(&s.cfg)
		attr.Sample_type |= s.features.referenceAttr(&s.cfg).Sample_type
		attr.Bits |= unix.PerfBitInherit
		var fd int
		fd, err = s.kernel.Open(&attr, 0, -1, -1, 0)
		if err == nil {
			return s.kernel.Close(fd)
		}
		if !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return s.explain(err, nil, site{})
}

// measuredCPUs lists the CPUs to open events on. An inherited event can only
// have a ring if it is tied to a CPU, while a plain count needs no such tie.
func (s *Session) measuredCPUs() []int {
	tied := func(a event.Attr) bool { return a.CPUs != nil && !a.SystemWide }
	switch {
	case len(s.cfg.CPUs) > 0:
		return slices.Compact(slices.Sorted(slices.Values(s.cfg.CPUs)))
	case s.cfg.sampling() || s.cfg.cpuWide() || s.cfg.PerCPU || slices.ContainsFunc(s.plan.Attrs, tied):
		return s.cfg.Machine.CPUs
	}
	return []int{-1}
}

// trackedCPUs is all of them, since a process may map its code on any.
func (s *Session) trackedCPUs() []int {
	if !s.cfg.tracking() {
		return nil
	}
	return s.cfg.Machine.CPUs
}

// openAll opens every descriptor for one thread, or for whole CPUs. trackAt
// may be wider than at.
func (s *Session) openAll(at, trackAt site) error {
	if err := s.openTrackers(trackAt); err != nil {
		return err
	}
	return s.openMeasured(at)
}

func (s *Session) openTrackers(at site) error {
	for _, cpu := range s.trackedCPUs() {
		at.cpu = cpu
		attr := s.features.trackerAttr(&s.cfg)
		fd, err := s.open(&attr, tracker, at, -1)
		if err != nil {
			return s.explain(err, nil, at)
		}
		if err := s.redirect(fd, len(s.plan.Attrs), s.rings[at.cpu].tracking); err != nil {
			return err
		}
	}
	s.openSwitchReporters(at)
	return nil
}

// openMeasured opens the plan's events, and their references.
func (s *Session) openMeasured(at site) error {
	for _, cpu := range s.measuredCPUs() {
		at.cpu = cpu
		attr := s.features.referenceAttr(&s.cfg)
		if _, err := s.open(&attr, reference, at, -1); err != nil {
			return s.explain(err, nil, at)
		}
		if err := s.openEvents(at, false); err != nil {
			return err
		}
	}
	return nil
}

// openSystemWide opens the events that belong to no process, such as a memory controller's.
func (s *Session) openSystemWide() error {
	if !slices.ContainsFunc(s.plan.Attrs, func(a event.Attr) bool { return a.SystemWide }) {
		return nil
	}
	for _, cpu := range s.cfg.Machine.CPUs {
		if err := s.openEvents(site{pid: -1, cpu: cpu}, true); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) openEvents(at site, systemWide bool) error {
	leader := -1
	for i := range s.plan.Attrs {
		a := &s.plan.Attrs[i]
		if a.SystemWide != systemWide || a.CPUs != nil && !slices.Contains(a.CPUs, at.cpu) {
			continue
		}
		if !a.Follows {
			leader = -1
		}
		fd, err := s.openEvent(i, at, leader)
		if err != nil {
			return s.explain(err, a, at)
		}
		if !a.Follows {
			leader = fd
		}
		// From Linux 6.16 on, only a group's leader logs throttling, so even one that takes no samples needs the ring.
		switch {
		case isSPE(*a):
			err = s.merger.spe.connect(fd, at.cpu)
		case s.cfg.sampling():
			err = s.redirect(fd, i, s.rings[at.cpu].samples)
		}
		if err != nil {
			return err
		}
		if a.Twin {
			s.openTwin(i, at)
		}
		if a.Wait {
			if err := s.openLongCopier(at); err != nil {
				return err
			}
		}
	}
	return nil
}

// openEvent steps the precision down as far as the plan allows, and notes it.
func (s *Session) openEvent(i int, at site, leader int) (int, error) {
	a := &s.plan.Attrs[i]
	for asked := a.Precise; ; a.Precise-- {
		attr := s.features.eventAttr(&s.cfg, a)
		fd, err := s.open(&attr, i, at, leader)
		if err == nil && a.Precise < asked {
			s.plan.Notes = append(s.plan.Notes, event.Note{Rule: rule.Precision.ID(), Events: []string{a.Name}, Message: fmt.Sprintf(
				"%s is sampled at precise level %d, because the kernel refused level %d, as it does in most virtual machines. "+
					"Samples may land a few instructions after their cause. Add :p to refuse instead.", a.Name, a.Precise, asked)})
		}
		if a.Precise <= a.MinPrecise || !errors.Is(err, unix.EOPNOTSUPP) && !errors.Is(err, unix.EINVAL) {
			if err != nil {
				a.Precise = asked
			}
			return fd, err
		}
	}
}

func (s *Session) open(attr *unix.PerfEventAttr, role int, at site, leader int) (int, error) {
	if at.inherit {
		attr.Bits |= unix.PerfBitInherit
	}
	switch {
	case leader >= 0:
		attr.Bits &^= unix.PerfBitDisabled // it runs whenever its leader does
	case at.onExec:
		attr.Bits |= unix.PerfBitEnableOnExec
	}
	fd, err := s.kernel.Open(attr, at.pid, at.cpu, leader, at.flags)
	if err == nil {
		s.descriptors = append(s.descriptors, descriptor{fd: fd, cpu: at.cpu, attr: role})
	}
	return fd, err
}

// redirect sends an event's records to a ring.
func (s *Session) redirect(fd, layout int, to *mergeInput) error {
	id, err := s.kernel.ID(fd)
	if err == nil {
		s.merger.decoder.AddID(id, layout)
		err = s.kernel.Ioctl(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, to.fd)
	}
	if err != nil {
		return fmt.Errorf("cannot connect an event to its ring: %w", err)
	}
	return nil
}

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

func isEvent(d descriptor) bool     { return d.attr >= 0 }
func isReference(d descriptor) bool { return d.attr == reference }
func isTracker(d descriptor) bool   { return d.attr == tracker }
