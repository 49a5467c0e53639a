package sampler

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/sampler/event"
)

// cpuRings are the two rings of one CPU. Mappings and forks have their own, so that a flood
// of samples cannot push them out, and so that they wake us at once, while
// the mapped file can still be opened.
type cpuRings struct{ samples, tracking *mergeInput }

const minTrackingRing, maxTrackingRing = 32 << 10, 256 << 10

// preferredRingSize spreads a memory budget over the CPUs.
func preferredRingSize(cfg *Config, cpus int) int {
	if !cfg.sampling() {
		return 128 << 10 // only the tracking ring is used, and it gets half of this
	}
	budget, least, most := 16<<20, 512<<10, 4<<20
	switch cfg.CallGraph {
	case Auto:
		budget, least, most = 32<<20, 2<<20, 8<<20
	case DWARF:
		budget, least, most = 64<<20, 2<<20, 16<<20
	}
	return min(max(1<<(bits.Len(uint(budget/cpus))-1), least), most)
}

// wakeAt is a sample ring's wakeup_watermark, in bytes. Each
// wake-up costs the reader CPU time, but stack copies fill a small ring fast.
func (c *Config) wakeAt(ringSize int) int {
	if c.unwinds() && ringSize <= 2<<20 {
		return ringSize / 8
	}
	return ringSize / 4
}

// mapRings maps the largest rings that the limit on locked memory allows, and puts their size in RingSize.
func (s *Session) mapRings() error {
	// The old limit returns before the program starts, since it would inherit ours.
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil {
		_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: limit.Max, Max: limit.Max})
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit) }()
	}
	wanted := cmp.Or(s.cfg.RingSize, preferredRingSize(&s.cfg, len(s.trackedCPUs())))
	for size := wanted; size >= s.cfg.smallestRing(); size /= 2 {
		err := s.mapRingsBeside(size)
		if err == nil && size < wanted {
			s.ringLimit = size
		}
		if err == nil && size < s.cfg.RingSize {
			s.plan.Notes = append(s.plan.Notes, event.Note{Rule: rule.RingSize.ID(), Message: fmt.Sprintf(
				"The limit on locked memory allows rings of %dK, not %dK. Raise it with ulimit -l.", size>>10, s.cfg.RingSize>>10)})
		}
		if !errors.Is(err, errLockedMemory) {
			s.cfg.RingSize = size
			s.noteFullRings()
			return err
		}
	}
	return errLockedMemory
}

var errLockedMemory = errors.New("the limit on locked memory leaves no room for the sample rings; " +
	"raise it with ulimit -l or sysctl kernel.perf_event_mlock_kb, or end this user's other profilers")

// mapRingsBeside maps sample rings of a size, and the largest tracking rings that fit beside them.
// perf_event_mlock_kb grants each user 516K a CPU, of which a sample ring of 512K leaves little.
// Stack copies need that memory more than mappings do, which can be read again from /proc.
func (s *Session) mapRingsBeside(size int) error {
	tracking := min(max(size/2, 4*os.Getpagesize()), maxTrackingRing)
	least := tracking
	if s.cfg.unwinds() {
		least = min(tracking, max(size/16, minTrackingRing, os.Getpagesize()))
	}
	for ; tracking >= least; tracking /= 2 {
		err := s.mapRingsOf(size, tracking)
		if !errors.Is(err, errLockedMemory) {
			return err
		}
		s.unmapRings()
	}
	return errLockedMemory
}

func (s *Session) mapRingsOf(size, trackingSize int) error {
	s.rings = map[int]cpuRings{}
	for _, cpu := range s.trackedCPUs() {
		tracking, err := s.mapRing(cpu, trackingSize, 1)
		if err != nil {
			return err
		}
		samples, err := s.mapRing(cpu, size, s.cfg.wakeAt(size))
		if err != nil {
			return err
		}
		s.rings[cpu] = cpuRings{samples, tracking}
	}
	if s.merger.spe != nil {
		return s.merger.spe.mapBuffers(size)
	}
	return nil
}

// mapRing maps a ring from a dummy event on our own process. One mapped from an event
// on a thread of the target would give POLLHUP on every poll once that thread ended.
func (s *Session) mapRing(cpu, size, wakeAt int) (*mergeInput, error) {
	attr := s.features.dummyAttr()
	attr.Bits |= unix.PerfBitWatermark
	attr.Wakeup = uint32(wakeAt)
	fd, err := s.kernel.Open(&attr, os.Getpid(), cpu, -1, 0)
	if err != nil {
		return nil, s.explain(err, nil, eventTarget{})
	}
	memory, err := s.kernel.Map(fd, os.Getpagesize()+size)
	if err != nil {
		_ = s.kernel.Close(fd)
		return nil, mappingError(err)
	}
	return s.merger.add(newRing(fd, cpu, memory)), nil
}

func mappingError(err error) error {
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOMEM) {
		return errLockedMemory
	}
	return fmt.Errorf("cannot map a sample ring: %w", err)
}

func (s *Session) unmapRings() {
	if s.merger.spe != nil {
		s.merger.spe.unmapBuffers()
	}
	for _, r := range s.merger.inputs {
		_ = s.kernel.Unmap(r.memory)
		_ = s.kernel.Close(r.fd)
	}
	s.merger.inputs = nil
}
