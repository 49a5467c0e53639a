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
		events := m.needs(c, level)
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
		for _, name := range m.needs(c, level) {
			standIns := c.countable(name, m.machine)
			if len(standIns) > 0 {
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
	case m.guessed:
		return noModel(m.machine)
	case m.cores[0].pmu != "" && !slices.Contains(m.machine.CorePMUs(), m.cores[0].pmu):
		return fmt.Errorf("this kernel is older than %s, and cannot tell its types of core apart, whose top-down events differ; use a newer kernel, or %s",
			cpuName(m.machine), withoutModel)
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

// needs returns the events to measure on one type of core. Slots take a general counter where the
// fixed one is absent, as in KVM's guests.
func (m *Model) needs(c *core, level int) []string {
	names := c.needs(level)
	if c.clock == fixedSlots && !canCount(m.machine, c.spec(fixedSlots)) {
		names[0] = generalSlots
	}
	return names
}

// canCount reports whether the machine has all of the events.
func canCount(m *event.Machine, names ...string) bool {
	specs, err := m.Parse(names...)
	if err == nil {
		_, err = m.PlanCounting(specs)
	}
	return err == nil
}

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
	if !canCount(m, c.specs(c.replace[i].Inputs())...) {
		return nil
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
	case has("cmask=", "CYCLES", "FETCH_LATENCY"):
		return 1
	case has("SLOT", "slot", "UOP", "INST_", "IDQ", "TOPDOWN", "topdown-", "OP_", "_op"):
		return float64(c.width)
	}
	return 1
}
