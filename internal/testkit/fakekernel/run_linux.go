package fakekernel

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// The scripted kernel is built with CONFIG_HZ=1000.
const (
	hz   = 1000
	tick = uint64(time.Second / hz)
)

func (k *Kernel) run() {
	if k.ran {
		return
	}
	k.ran = true
	k.announce(unix.PerfBitComm, &record.Comm{Time: k.instant(), PID: pid, TID: pid, Name: k.Program.Name, Exec: true})
	for _, m := range k.Program.Mappings {
		m.Time, m.PID, m.TID = k.instant(), pid, pid
		if m.Executable {
			k.announce(unix.PerfBitMmap, &m)
		} else {
			k.announce(unix.PerfBitMmapData, &m)
		}
	}
	for turn := range k.Program.Steps {
		k.runStep(&k.Program.Steps[turn], turn)
	}
	k.announce(unix.PerfBitTask, &record.Exit{Time: k.instant(), PID: pid, TID: pid})
}

// instant returns a time that no earlier record has.
func (k *Kernel) instant() uint64 {
	k.now++
	return k.now
}

// follows reports whether an event is on, and watches the program.
func (e *perfEvent) follows() bool {
	return !e.closed && e.enabled && e.leader.enabled && (e.pid == -1 || e.has(unix.PerfBitInherit))
}

// runsOn reports whether an event watches the program while that is on a CPU.
func (e *perfEvent) runsOn(cpu int) bool {
	return e.follows() && (e.cpu == -1 || e.cpu == cpu) && (e.core == nil || e.core.covers(cpu))
}

func (k *Kernel) announce(bit uint64, r record.Record) {
	for _, e := range k.events {
		if e.follows() && e.has(bit) && e.cpu <= 0 {
			e.write(r)
		}
	}
}

// A counter is an event that is scheduled during a step, with what it sees of that step.
type counter struct {
	*perfEvent
	Tally
}

// runStep runs a step in stretches, each of which ends at the next overflow or tick.
func (k *Kernel) runStep(s *Step, turn int) {
	start := k.now
	var counters []counter
	for _, e := range k.schedule(s.CPU, turn) {
		counters = append(counters, counter{e, e.tally(s)})
		if e.isSPE() {
			k.startSPE(e, s)
		}
	}
	for left := s.Times; left > 0; {
		times := k.stretch(s, counters, left)
		left -= times
		k.now += times * s.cycles()
		for _, c := range counters {
			k.count(c, s, times)
		}
		if k.now/tick != k.ticks {
			k.timerTick()
		}
	}
	// Neither time stops for throttling.
	for _, c := range counters {
		c.ranFor += k.now - start
	}
	defer func() {
		for _, c := range counters {
			if c.isSPE() {
				k.stopSPE(c.perfEvent, s)
			}
		}
	}()
	for _, e := range k.events {
		if e.follows() {
			e.enabledFor += k.now - start
		}
	}
}

// stretch returns how many runs of a step reach the next overflow or tick, at most limit.
func (k *Kernel) stretch(s *Step, counters []counter, limit uint64) uint64 {
	runsFor := func(amount, each uint64) uint64 { return (amount + each - 1) / each }
	if k.MaxSampleRate != 0 {
		limit = min(limit, runsFor(tick-k.now%tick, s.cycles()))
	}
	for _, c := range counters {
		if c.period != 0 && c.Count != 0 && !c.throttled {
			limit = min(limit, runsFor(c.period-c.count%c.period, c.Count))
		}
	}
	return limit
}

// count advances a counter by some runs of a step, and writes the samples that they end in.
func (k *Kernel) count(c counter, s *Step, times uint64) {
	if c.throttled {
		return
	}
	before := c.count
	c.count += times * c.Count
	if c.period == 0 || c.excludes(s) {
		return
	}
	for overflow := before/c.period + 1; overflow <= c.count/c.period; overflow++ {
		if c.isSPE() {
			k.pick(c.perfEvent, s)
			continue
		}
		// __perf_event_overflow accounts for the interrupt first, and writes the sample even if that throttles.
		k.accountInterrupt(c.perfEvent)
		c.write(k.sample(c.perfEvent, s, c.Skid))
		k.now += uint64(k.SampleCost)
		if c.throttled {
			c.count = overflow * c.period
		}
	}
}

// accountInterrupt follows __perf_event_account_interrupt in kernel/events/core.c.
func (k *Kernel) accountInterrupt(e *perfEvent) {
	e.interrupts++
	perTick := (k.MaxSampleRate + hz - 1) / hz
	if k.MaxSampleRate == 0 || e.interrupts < perTick {
		return
	}
	// perf_event_throttle_group stops the others in Linux 6.16.
	for _, other := range k.events {
		if other == e || k.ThrottlesGroups && other.leader == e.leader {
			other.throttled = true
			k.logThrottle(other)
		}
	}
}

// timerTick follows perf_event_task_tick and perf_adjust_freq_unthr_events.
func (k *Kernel) timerTick() {
	k.ticks = k.now / tick
	for _, e := range k.events {
		e.interrupts = 0
		if e.throttled {
			e.throttled = false
			k.logThrottle(e)
		}
	}
}

// logThrottle follows perf_log_throttle.
func (k *Kernel) logThrottle(e *perfEvent) {
	if !k.ThrottlesGroups || e == e.leader {
		e.write(&record.Throttle{Time: k.now, Resumed: !e.throttled, Stream: e.id, TID: pid})
	}
}
