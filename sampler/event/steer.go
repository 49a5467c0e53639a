package event

import (
	"errors"
	"fmt"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/sampler/record"
)

// The kernel's timer for cpu-clock and task-clock silently waits at least this many nanoseconds.
const clockFloor = 10_000

// setScope decides whether user space, the kernel or both are measured.
func (p *planner) setScope(s *draftAttr, spec Spec) error {
	s.User, s.Kernel = spec.User || !spec.Kernel, spec.Kernel
	s.ExcludeGuest = s.ExcludeGuest || spec.Host && !spec.Guest
	s.ExcludeHost, s.ExcludeIdle = spec.Guest && !spec.Host, spec.NonIdle
	given := spec.User || spec.Kernel
	s.KernelToCaller = (s.Clock || p.byDefault) && !given && p.use == sampling
	// Of the other PMUs, few can tell the two apart, and the rest refuse exclude bits.
	blind := s.core == nil && s.Type > typeBreakpoint && !s.IBS && !s.isSPE()
	switch {
	case blind && s.User != s.Kernel && given:
		return fmt.Errorf("%s cannot tell user space from the kernel; leave out u and k", s.PMU)
	case blind, s.inKernel && !given:
		s.User, s.Kernel = true, true
	case s.inKernel && !s.Kernel && s.Type == typeSoftware:
		return errors.New("this happens only in the kernel, so with u it would always be 0; leave out u")
	}
	return nil
}

// steer sets what only sampling needs: precise_ip and the period.
func (p *planner) steer(s *draftAttr, spec Spec, a *alias) error {
	var err error
	switch {
	case s.isSlotMetric():
		return errors.New("this can be counted but not sampled; use hwprof stat, or hwprof record --topdown")
	case s.IBS:
		err = p.steerIBS(s, spec, a)
	case s.isSPE():
		err = p.steerSPE(s, spec)
	case s.core == nil && s.Type > typeBreakpoint:
		return fmt.Errorf("%s can count but not sample; use hwprof stat", s.PMU)
	case spec.Ops != 0:
		return errors.New("ops= is the period of AMD's IBS and Arm's SPE, which this event does not use; use sa=")
	default:
		s.Period = spec.Period
		err = p.setPrecision(s, spec)
		if err == nil && s.isLoadLatency() {
			err = steerLatency(s, spec)
		}
	}
	if err != nil {
		return err
	}
	s.Freq = spec.Freq
	return p.checkRate(s)
}

func (p *planner) setPrecision(s *draftAttr, spec Spec) error {
	c := s.core
	switch {
	case c == nil && spec.Precise > 0:
		return errors.New("p asks for the precise sampling of a hardware event; leave it out")
	case c == nil:
		return nil
	case spec.Precise == 0 && s.pebs && c.maxPrecise() == 0:
		if !s.isLoadLatency() && s.Type != typeHardware {
			p.note(rule.NotPrecise, "this machine has no PEBS, as in most virtual machines, so the samples of "+s.Name+" may lie a few instructions late", s.Name)
		}
		return nil
	case spec.Precise == 0 && !s.pebs:
		return nil
	case p.Arch == "arm64":
		return fmt.Errorf("no event of Arm's counters is precise, though the kernel would accept p, and %w; leave out p", errNoSPE)
	case c.maxPrecise() == 0:
		return errors.New("this machine has no precise sampling, as in most virtual machines; leave out p")
	case spec.Precise > c.maxPrecise():
		return fmt.Errorf("the highest precise level of %s is %d; use %s", p.title(), c.maxPrecise(), "ppp"[:c.maxPrecise()])
	case !s.pebs && !c.AllPrecise && c.Title != "" && !c.mayBePrecise(*s):
		return fmt.Errorf("this event has no PEBS on %s, so its samples would not be exact; leave out p", p.title())
	}
	s.Precise, s.MinPrecise = max(spec.Precise, min(2, c.maxPrecise())), spec.Precise
	if s.entry.Address {
		s.Ops = record.OpMemory
	}
	s.ExactRegisters = s.countsCycles()
	return nil
}

// mayBePrecise reports whether PEBS is worth trying for an event that the catalog does not mark as precise, on a
// core before Ice Lake. It is for a code that the catalog lacks, and for cycles (0x3c) and instructions (0xc0),
// which the kernel swaps for a PEBS event.
func (c *core) mayBePrecise(s draftAttr) bool {
	code := c.code(s)
	if s.Type == typeHardware || s.Type == typeCache {
		e, _ := c.table().ByCode(code, 0)
		return code == 0x3c || code == 0xc0 || e.Precise
	}
	return code == 0x3c || code == 0xc0 || s.entry.Name == ""
}

// checkRate refuses the periods that the kernel would refuse or silently change.
func (p *planner) checkRate(s *draftAttr) error {
	const sysctl = "kernel.perf_event_max_sample_rate"
	least, step := s.periodLimits()
	switch {
	case s.Clock && s.Freq > 1e9/clockFloor:
		return fmt.Errorf("the kernel's timer fires at most %s times a second; use freq=%d or less", text.Count(1e9/clockFloor), int(1e9/clockFloor))
	case s.Freq > uint64(p.MaxSampleRate):
		return fmt.Errorf("the kernel allows %s samples a second; use freq=%d or less, or raise sysctl %s", text.Count(p.MaxSampleRate), p.MaxSampleRate, sysctl)
	case s.Period == 0:
	case s.Clock && s.Period < clockFloor:
		return fmt.Errorf("sa= is in nanoseconds here, and the kernel's timer waits at least 10 µs; use sa=%d or more", clockFloor)
	case s.Clock && 1e9/s.Period > uint64(p.MaxSampleRate):
		p.note(rule.Period, fmt.Sprintf("%s at sa=%d asks for more than the %s samples a second of %s, and will be throttled", s.Name, s.Period, text.Count(p.MaxSampleRate), sysctl), s.Name)
	case s.Period < least:
		return fmt.Errorf("the shortest period of this event on %s is %d; use sa=%[2]d or more", p.title(), least)
	case s.Period%step != 0:
		return fmt.Errorf("on %s the period of this event is a multiple of %d; use sa=%d", p.title(), step, s.Period-s.Period%step)
	}
	return nil
}

func (s draftAttr) periodLimits() (least, step uint64) {
	c := s.core
	switch {
	case c == nil:
		return 1, 1
	case c.InstructionStep != 0 && (c.code(s)&0xffff == 0x1c0 || c.code(s) == 0x3c && s.Precise == 3):
		return 128, c.InstructionStep // for cycles:ppp the kernel programs that event too
	case c.PreciseDistribution && s.Precise == 3:
		return 128, 1
	}
	return max(c.MinPeriod, 1), 1
}

// defaultPeriod is the period of a draft whose spec gave no rate.
func (p *planner) defaultPeriod(s draftAttr) uint64 {
	least, step := s.periodLimits()
	if s.Clock && p.MaxSampleRate > 0 && p.MaxSampleRate < 2000 { // the kernel lowers its cap on slow machines
		return stats.NextPrime(2e9 / uint64(p.MaxSampleRate))
	}
	if s.IBS || s.isSPE() || s.Wait {
		return s.sav
	}
	if step > 1 {
		return max(s.sav-s.sav%step, least)
	}
	return stats.NextPrime(max(s.sav, least))
}

// peakRate estimates a draft's most samples a second on one CPU.
func (p *planner) peakRate(s draftAttr) uint64 {
	const (
		cyclesPerSecond = 4e9
		// A default SAV is chosen to give up to about this many samples a second.
		atDefaultSAV = 4000
	)
	isCycles := s.Type == typeHardware && uint32(s.Config) == 0 // a hybrid CPU has its PMU in the upper half
	var rate uint64
	switch {
	case s.Freq != 0 && (s.Clock || isCycles):
		rate = s.Freq
	case s.Freq != 0: // the kernel adjusts the period only after a burst has begun
		rate = 4 * s.Freq
	case s.Period == 0:
		return 0
	case s.Clock:
		rate = 1e9 / s.Period
	case s.IBS, isCycles:
		rate = cyclesPerSecond / s.Period
	default:
		rate = atDefaultSAV * s.sav / s.Period
	}
	if s.Hardware && p.MaxSampleRate > 0 { // the kernel throttles it there
		rate = min(rate, uint64(p.MaxSampleRate))
	}
	return max(rate, 1)
}
