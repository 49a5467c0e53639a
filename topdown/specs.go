package topdown

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/sampler/event"
)

// Specs returns the events to sample for the tree down to a level. Each has
// its own prime sample-after value, chosen so that all of them together stay
// below half of the kernel's cap on the sample rate.
func (m *Model) Specs(level int) ([]string, error) {
	if err := m.check(level); err != nil {
		return nil, err
	}
	const (
		fastestClock  = 6e9 // Hz
		usualInterval = 2e6 // cycles between two samples of one event at its highest rate
	)
	var specs []string
	for _, c := range m.cores {
		events := c.needs(level)
		interval := max(usualInterval, float64(len(events))*fastestClock/(float64(max(1, m.machine.MaxSampleRate))/2))
		for i, name := range events {
			// Events that count alike would interrupt together if their periods were equal.
			sav := stats.NextPrime(uint64(interval * c.highestRate(name) * (1 + float64(i)/500)))
			spec := fmt.Sprintf("%s:sa=%d", c.spec(name), sav)
			if strings.EqualFold(c.spec(name), prefix+unitSlots) {
				spec += ":name=slots" // keep it apart from the derived sample type
			}
			specs = append(specs, spec)
		}
	}
	return specs, nil
}

// CountingSpecs returns the events to count for the tree down to a level.
// Where the CPU has topdown-* events, they replace those that take a counter.
func (m *Model) CountingSpecs(level int) ([]string, error) {
	if err := m.check(level); err != nil {
		return nil, err
	}
	var specs []string
	for _, c := range m.cores {
		var derived, plain []string
		for _, name := range c.needs(level) {
			if standIns := c.countable(name, m.machine); len(standIns) > 0 {
				derived = appendNew(derived, standIns...)
			} else {
				plain = append(plain, name)
			}
		}
		// The topdown-* events follow their leader, which is the clock.
		specs = append(specs, c.specs(appendNew(plain[:1:1], append(derived, plain[1:]...)...))...)
	}
	return specs, nil
}

func (m *Model) check(level int) error {
	switch {
	case !m.machine.HasCounters():
		return noCounters{}
	case level < 1:
		return fmt.Errorf("top-down has no level %d; use --topdown=1", level)
	case level > m.Levels:
		return fmt.Errorf("the %s ends at level %d: the model has no events for level %d on %s; use --topdown=%[2]d", m.Title, m.Levels, level, cpuName(m.machine))
	}
	return nil
}

type noCounters struct{}

func (noCounters) Error() string {
	return "top-down needs hardware counters, and this machine has none (hwprof doctor says why); " + withoutCounters
}

func (noCounters) Unwrap() error { return event.ErrNoCounters }

// needs returns the events of all nodes down to a level, the clock first.
func (c *core) needs(level int) []string {
	names := []string{c.clock}
	none := slices.Repeat([]float64{math.NaN()}, len(c.events))
	for depth := range level + 1 {
		for i, p := range c.shape {
			if p.level == depth && c.formulas[i] != nil {
				names = appendNew(names, c.formulas[i].missing(none)...)
			}
		}
	}
	return names
}

// countable returns the events that stand in for one when counting, if m has them all.
func (c *core) countable(name string, m *event.Machine) []string {
	i := slices.IndexFunc(c.replace, func(s standIn) bool { return c.events[s.event] == name })
	if i < 0 || !c.countStandIns {
		return nil
	}
	for _, spec := range c.specs(c.replace[i].Inputs()) {
		if _, err := m.Identify(spec); err != nil {
			return nil
		}
	}
	return c.replace[i].Inputs()
}

// highestRate returns about the most that an event counts in a cycle.
func (c *core) highestRate(name string) float64 {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	switch {
	case has("FB_HIT", "L1_MISS", "L2_HIT", "FB_FULL_PERIODS"):
		return 0.5
	case has("MEM_LOAD_", "BR_MISP_", "BR_MIS_", "brn_misp", "CLEARS", "resync"):
		return 0.1
	case has("REF_XCLK", "ONE_THREAD_ACTIVE"): // at most 100 MHz
		return 0.02
	case has("cmask=", "CYCLES"):
		return 1
	case has("SLOT", "slot", "UOP", "INST_", "IDQ", "TOPDOWN", "OP_", "_op"):
		return float64(c.width)
	}
	return 1
}
