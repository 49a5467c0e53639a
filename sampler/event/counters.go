package event

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
)

const (
	firstFixed     = 32 // in a mask of counters, the bit of fixed counter 0
	usualCounters  = 4  // assumed of a CPU that the catalog lacks
	maxWatchpoints = 4
)

// Passes splits specs into runs, in each of which every event has a counter
// all the time. The order within a run is that of specs.
func (m *Machine) Passes(specs []Spec) ([][]Spec, error) {
	var passes [][]Spec
	var taken [][]draftAttr
	var errs []error
	for _, spec := range specs {
		p := planner{Machine: m, use: sampling}
		if err := p.add(spec); err != nil {
			p = planner{Machine: m, use: counting}
			if err := p.add(spec); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", spec, err))
				continue
			}
		}
		with := func(drafts []draftAttr) []draftAttr {
			drafts = slices.Clone(drafts)
			for _, s := range p.streams {
				if slices.ContainsFunc(drafts, func(other draftAttr) bool { return sharesStream(other, s.draftAttr) }) {
					continue
				}
				if leader, ok := s.leader(); ok {
					drafts = append(drafts, leader)
				}
				drafts = append(drafts, s.draftAttr)
			}
			return drafts
		}
		i := slices.IndexFunc(taken, func(drafts []draftAttr) bool { return len(m.crowded(with(drafts))) == 0 })
		if i < 0 {
			i, passes, taken = len(passes), append(passes, nil), append(taken, nil)
		}
		passes[i], taken[i] = append(passes[i], spec), with(taken[i])
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return passes, nil
}

// crowded returns the drafts whose PMU has too few counters for all that are asked of it.
func (m *Machine) crowded(drafts []draftAttr) []draftAttr {
	byPMU := map[string][]draftAttr{}
	for _, s := range drafts {
		byPMU[s.PMU] = append(byPMU[s.PMU], s)
	}
	fits := map[string]bool{}
	for pmu, on := range byPMU {
		first := on[0]
		switch {
		case first.core != nil:
			fits[pmu] = m.fits(first.core, on)
		case first.IBS:
			fits[pmu] = len(on) == 1
		default:
			fits[pmu] = first.Type != typeBreakpoint || len(on) <= maxWatchpoints
		}
	}
	return slices.DeleteFunc(slices.Clone(drafts), func(s draftAttr) bool { return fits[s.PMU] })
}

// generalCounters is the number of general counters that these drafts can share.
func (m *Machine) generalCounters(c *core, drafts []draftAttr) (present, usable int) {
	present = c.Counters
	switch {
	case present == 0:
		present = usualCounters
	case !m.SMT:
		present = max(present, c.CountersAlone)
	case c.HalvedByMemoryEvents && slices.ContainsFunc(drafts, func(s draftAttr) bool { return isMemoryEvent(c.code(s)) }):
		return present, present / 2
	}
	return present, present
}

func isMemoryEvent(code uint64) bool { return code&0xfc == 0xd0 }

// isWideEvent reports whether a Zen event is the retired FLOPs, which rise so fast that they take a pair of counters.
func isWideEvent(code uint64) bool { return code&0xf_0000_00ff == 0x03 }

// fits reports whether each draft can have a counter of the core to itself.
func (m *Machine) fits(c *core, drafts []draftAttr) bool {
	present, usable := m.generalCounters(c, drafts)
	var masks []uint64
	extra := map[uint64][]uint64{} // the values wanted of each register behind config1
	precise, alone := 0, false
	for _, s := range drafts {
		if s.isSlotMetric() {
			continue
		}
		mask := c.allowed(s, present)
		if c.Zen > 0 && isWideEvent(c.code(s)) {
			const even = 0x5555
			mask, masks = mask&even, append(masks, mask&^even)
		}
		masks = append(masks, mask)
		register := s.Config & 0xff
		if s.Config1 != 0 && c.FixedCounters && !slices.Contains(extra[register], s.Config1) {
			extra[register] = append(extra[register], s.Config1)
		}
		precise += min(s.Precise, 1)
		alone = alone || s.isLoadLatency() && c.LatencyAlone
	}
	for code, values := range extra {
		if len(values) > c.extraRegisters(code) {
			return false
		}
	}
	if m.Watchdog {
		g, _ := findGeneric("cycles")
		watchdog, _ := c.generic(g)
		masks = append(masks, c.allowed(watchdog, present))
	}
	used, ok := assign(masks)
	return ok && bits.OnesCount32(uint32(used)) <= usable && (!alone || precise == 1)
}

// extraRegisters returns how many MSRs a core has for the config1 of an event code, such as the two
// MSR_OFFCORE_RSP. Events with different values of config1 need one each.
func (c *core) extraRegisters(code uint64) int {
	const frontend = 0xc6
	switch {
	case code == frontend:
		return 1
	case c.OffModuleResponse:
		return 4
	}
	return 2
}

// allowed returns the counters that can take s, as a mask.
func (c *core) allowed(s draftAttr, present int) uint64 {
	mask := uint64(1)<<present - 1
	if s.Counters != nil {
		var listed uint64
		for _, counter := range s.Counters {
			listed |= 1 << counter
		}
		mask &= listed
	}
	if s.Precise > 0 && c.PreciseCounters > 0 {
		return mask & (1<<c.PreciseCounters - 1)
	}
	code := c.code(s)
	var fixed uint64
	switch {
	case c.PreciseInstructionsGeneral && code == 0xc0 && s.Precise > 0 && s.Precise < 3:
		return mask &^ 1
	case c.CycleCounter && code == 0x11, c.FixedCounters && code == 0xc0:
		fixed = 1 << firstFixed
	case c.FixedCounters && code == 0x3c:
		fixed = 2 << firstFixed
	case c.FixedCounters && code&0xff == 0 && code>>8 >= 1 && code>>8 <= 8: // the unit mask names a fixed counter
		return 1 << (firstFixed + code>>8 - 1)
	}
	if s.Precise == 3 && c.PreciseDistribution {
		return mask&1 | fixed&(1<<firstFixed)
	}
	return mask | fixed
}

// assign gives each mask a counter of its own, fixed ones first, and returns those used.
func assign(masks []uint64) (used uint64, ok bool) {
	var holder [64]int
	var place func(i int, tried *uint64) bool
	place = func(i int, tried *uint64) bool {
		for masks[i]&^*tried != 0 {
			counter := bits.Len64(masks[i]&^*tried) - 1
			*tried |= 1 << counter
			if used>>counter&1 == 0 || place(holder[counter], tried) {
				used, holder[counter] = used|1<<counter, i
				return true
			}
		}
		return false
	}
	for i := range masks {
		if !place(i, new(uint64)) {
			return 0, false
		}
	}
	return used, true
}

func (p *planner) noteMultiplexing(drafts []draftAttr) {
	crowded := p.crowded(drafts)
	if len(crowded) == 0 || crowded[0].core != nil && crowded[0].core.Title == "" {
		return // of an unknown CPU, the run itself will tell
	}
	var names []string
	for _, s := range crowded {
		if !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	message := strings.Join(names, ", ") + " do not fit on the counters at once, so they take turns and their counts are scaled"
	if crowded[0].core != nil {
		present, usable := p.generalCounters(crowded[0].core, crowded)
		if usable < present {
			message += fmt.Sprintf("; with SMT, a load or store event leaves %d of this CPU's %d counters", usable, present)
		}
		free := *p.Machine
		free.Watchdog = false
		if len(free.crowded(drafts)) == 0 {
			message += "; they would fit without the NMI watchdog: sysctl kernel.nmi_watchdog=0"
		}
	}
	p.note(rule.Counters, message, names...)
}

// checkWatchpoints refuses what the kernel would: debug registers do not take turns.
func (p *planner) checkWatchpoints() error {
	n := 0
	for _, s := range p.streams {
		if s.Type == typeBreakpoint {
			n++
		}
	}
	if n > maxWatchpoints && p.Arch == "amd64" {
		return fmt.Errorf("%d watchpoints are given and the CPU has %d debug registers; split them over several runs", n, maxWatchpoints)
	}
	return nil
}
