package sampler

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// A descriptorReading is what read(2) gives for one descriptor, its inherited events included.
type descriptorReading struct {
	descriptor
	value, enabled, running, lost uint64
}

const anyCPU = -1

func (s *Session) readAll() ([]descriptorReading, error) {
	readings := make([]descriptorReading, len(s.descriptors))
	for i, d := range s.descriptors {
		if isSwitchReporter(d) {
			readings[i].descriptor = d
			continue
		}
		var buf [32]byte
		if _, err := s.kernel.Read(d.fd, buf[:]); err != nil {
			return nil, fmt.Errorf("cannot read a count: %w", err)
		}
		word := func(i int) uint64 { return binary.NativeEndian.Uint64(buf[8*i:]) }
		readings[i] = descriptorReading{d, word(0), word(1), word(2), word(3)}
	}
	return readings, nil
}

// sum adds readings up by attr, on one CPU or on any.
func (s *Session) sum(readings []descriptorReading, cpu int) []record.Count {
	counts := make([]record.Count, len(s.plan.Attrs))
	ran := map[int]uint64{} // how long the target ran, by CPU
	for _, r := range readings {
		switch {
		case cpu != anyCPU && r.cpu != cpu:
		case isReference(r.descriptor):
			ran[r.cpu] += r.running
		case r.twin:
			counts[r.attr].TwinValue += r.value
			counts[r.attr].TwinRunning += r.running
		case isEvent(r.descriptor):
			c := &counts[r.attr]
			c.Value += r.value
			c.Running += r.running
			c.Lost += r.lost
			if s.plan.Attrs[r.attr].SystemWide {
				c.Wanted += r.enabled
			}
		}
	}
	for i, a := range s.plan.Attrs {
		c := &counts[i]
		c.Attr, c.LostKnown = i, s.features.lostCount
		for cpu, nanoseconds := range ran {
			if a.Hardware && !a.SystemWide && (a.CPUs == nil || slices.Contains(a.CPUs, cpu)) {
				c.Wanted += nanoseconds
			}
			if a.Clock && s.cfg.sampling() { // the reference serves as a clock's twin: it counts time, and is never throttled
				c.TwinValue += nanoseconds
				c.TwinRunning += nanoseconds
			}
		}
		c.Wanted = max(c.Wanted, c.Running)
		if s.features.twoContexts && !s.cfg.cpuWide() && !a.SystemWide && isContextSkew(c, readings) {
			c.Wanted = c.Running
		}
	}
	return counts
}

// Counts returns what each attr has counted so far.
func (s *Session) Counts() ([]record.Count, error) { return s.CountsOn(anyCPU) }

// CountsOn returns what each attr has counted so far on one CPU.
func (s *Session) CountsOn(cpu int) ([]record.Count, error) {
	readings, err := s.readAll()
	if err != nil {
		return nil, err
	}
	return s.sum(readings, cpu), nil
}

// CPUsUsed returns on how many CPUs a sampled target has been measured.
func (s *Session) CPUsUsed() (int, error) {
	readings, err := s.readAll()
	used := map[int]bool{}
	for _, r := range readings {
		if isReference(r.descriptor) && r.running > 0 {
			used[r.cpu] = true
		}
	}
	return len(used), err
}

// CPUTime returns how long the target has been measured on the given CPUs, or
// on all, summed over its threads. Where whole CPUs are measured, that
// includes their idle time.
func (s *Session) CPUTime(cpus ...int) (total time.Duration, err error) {
	readings, err := s.readAll()
	for _, r := range readings {
		if isReference(r.descriptor) && (len(cpus) == 0 || slices.Contains(cpus, r.cpu)) {
			total += time.Duration(r.running)
		}
	}
	return total, err
}
