package sampler

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/sampler/event"
)

// An eventTarget is where events are opened: a thread, a CPU, or a thread on a CPU.
type eventTarget struct {
	pid, cpu int // -1 for any; with PERF_FLAG_PID_CGROUP, pid is a directory
	flags    int
	inherit  bool // perf_event_attr.inherit
	onExec   bool // perf_event_attr.enable_on_exec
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
	return s.explain(err, nil, eventTarget{})
}

// measuredCPUs lists the CPUs to open events on. The kernel gives an inherited event
// a ring only if it is opened on one CPU. A plain count can do with cpu = -1.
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

// trackedCPUs lists the CPUs that get rings and a tracker: all of them, since a process may map its code on any.
func (s *Session) trackedCPUs() []int {
	if !s.cfg.tracking() {
		return nil
	}
	return s.cfg.Machine.CPUs
}

// openAll opens every descriptor for one thread, or for whole CPUs. trackAt
// may be wider than at.
func (s *Session) openAll(at, trackAt eventTarget) error {
	if err := s.openTrackers(trackAt); err != nil {
		return err
	}
	return s.openMeasured(at)
}

func (s *Session) openTrackers(at eventTarget) error {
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
func (s *Session) openMeasured(at eventTarget) error {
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
		if err := s.openEvents(eventTarget{pid: -1, cpu: cpu}, true); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) openEvents(at eventTarget, systemWide bool) error {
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

// openEvent opens an attr of the plan. While the kernel refuses, it lowers precise_ip down to MinPrecise, and notes that.
func (s *Session) openEvent(i int, at eventTarget, leader int) (int, error) {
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

func (s *Session) open(attr *unix.PerfEventAttr, role int, at eventTarget, leader int) (int, error) {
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
