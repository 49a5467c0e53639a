package sampler

import (
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/event"
)

// twinAttr describes a second counter for a sampled attr. It takes no samples
// and joins no group, so it goes on counting while the kernel throttles the first.
func (f features) twinAttr(cfg *Config, a event.Attr) unix.PerfEventAttr {
	a.Period, a.Freq, a.Precise = 0, 0, 0
	return f.eventAttr(cfg, &a)
}

// openTwin opens an attr's twin. The recording can do without it, so a refusal is no error.
func (s *Session) openTwin(i int, at eventTarget) {
	attr := s.features.twinAttr(&s.cfg, s.plan.Attrs[i])
	if _, err := s.open(&attr, i, at, -1); err == nil {
		s.descriptors[len(s.descriptors)-1].twin = true
	}
}

// dropCrowdingTwins takes the twins out of the plan where they would cause
// multiplexing. The plan goes by the CPU's data sheet, but a hypervisor may
// offer fewer counters, and another program may hold some. So everything is
// first opened for a moment on this thread, to see whether any event must wait.
func (s *Session) dropCrowdingTwins() {
	if !slices.ContainsFunc(s.plan.Attrs, func(a event.Attr) bool { return a.Twin }) {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer s.closeFrom(len(s.descriptors))
	s.openOnThisThread()
	_ = s.control(unix.PERF_EVENT_IOC_ENABLE, isEvent) // a failure leaves the times 0, and so keeps the twins
	readings, _ := s.readAll()

	ran, waited := map[string]bool{}, map[string]bool{} // by PMU; on a hybrid CPU only one can run
	for _, r := range readings {
		pmu := s.plan.Attrs[r.attr].PMU
		ran[pmu] = ran[pmu] || r.running > 0
		waited[pmu] = waited[pmu] || r.running < r.enabled
	}
	for i := range s.plan.Attrs {
		if a := &s.plan.Attrs[i]; ran[a.PMU] && waited[a.PMU] {
			a.Twin = false
		}
	}
}

// openOnThisThread opens the hardware attrs and their twins. It ignores refusals, which opening them on the target reports.
func (s *Session) openOnThisThread() {
	here, leader := eventTarget{cpu: -1}, -1
	for i, a := range s.plan.Attrs {
		if !a.Follows {
			leader = -1
		}
		if !a.Hardware || isSPE(a) {
			continue
		}
		fd, err := s.openEvent(i, here, leader)
		if err == nil && !a.Follows {
			leader = fd
		}
		if a.Twin {
			s.openTwin(i, here)
		}
	}
}
