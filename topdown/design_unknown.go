package topdown

import (
	"math"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/event"
)

// A CPU that the catalog lacks still has level 1, from events that are the same in every generation.

const (
	unknownTitle = "Architectural"
	unknownNote  = "The catalog lacks this CPU, so this is level 1 alone, from the slot events that its kernel names, with no correction for this design."
	// likelyWidth only sets the periods.
	likelyWidth = 8
)

func unknownBigCore() design {
	d := countingSlots(unknownTitle, likelyWidth, "IDQ_BUBBLES.CORE", terms{"frontend_bound": "IDQ_BUBBLES.CORE / total_slots"})
	d.notes = []string{unknownNote}
	return d
}

// unknownSmallCore uses the topdown-* events, which on those cores are ordinary ones that can be sampled.
func unknownSmallCore() design {
	return design{title: unknownTitle, width: likelyWidth, clock: "cycles", notes: []string{unknownNote}, terms: terms{
		totalSlots:        "topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound",
		"retiring":        "topdown-retiring / total_slots",
		"bad_speculation": "topdown-bad-spec / total_slots",
		"frontend_bound":  "topdown-fe-bound / total_slots",
		"backend_bound":   "topdown-be-bound / total_slots",
	}}
}

func unknownArm(width int) design {
	d := armCommonEvents(unknownTitle, width)
	d.notes = []string{unknownNote}
	return d
}

// sysfsDesigns returns a design for each type of core whose events the machine has, or nil.
func sysfsDesigns(m *event.Machine) []design {
	var candidates []design
	switch {
	case m.Vendor == event.Intel:
		candidates = []design{unknownBigCore(), unknownSmallCore()}
	case m.Vendor == event.Arm && m.Slots > 0 && len(m.CorePMUs()) == 1:
		candidates = []design{unknownArm(m.Slots)}
	}
	var designs []design
	for _, pmu := range m.CorePMUs() {
		for _, d := range candidates {
			if len(m.CorePMUs()) > 1 {
				d.pmu = pmu
			}
			model := newModel(m, []design{d})
			c := model.cores[0]
			if canCount(m, c.specs(model.needs(c, 1))...) {
				designs = append(designs, d)
				break
			}
		}
	}
	return designs
}

// guessDesigns returns the designs that a set of counts was measured for, on a CPU that the catalog
// lacks and whose sysfs is not at hand. It returns nil for any other CPU, and for AMD's.
func guessDesigns(m *event.Machine, measured []Count) []design {
	switch {
	case m.Name != "":
		return nil
	case m.Vendor == event.Intel:
		return guessIntelDesigns(measured)
	case m.Vendor == event.Arm:
		return []design{guessArmDesign(measured)}
	}
	return nil
}

// guessIntelDesigns takes the cores that counted slots for big ones, and those with only the topdown-* events for small ones.
func guessIntelDesigns(measured []Count) []design {
	var pmus, withSlots []string
	for _, c := range measured {
		name := eventname.Parse(c.Name)
		base := strings.ToUpper(name.Base())
		isSlots := slices.Contains([]string{"SLOTS", fixedSlots, generalSlots}, base) && !IsDerived(c.Name)
		if isSlots {
			withSlots = append(withSlots, name.CoreType())
		}
		if (isSlots || strings.HasPrefix(base, "TOPDOWN-")) && !slices.Contains(pmus, name.CoreType()) {
			pmus = append(pmus, name.CoreType())
		}
	}
	var designs []design
	for _, pmu := range pmus {
		d := unknownSmallCore()
		if slices.Contains(withSlots, pmu) {
			d = unknownBigCore()
		}
		d.pmu = pmu
		// Counts that name no type of core are sums of those that do.
		if pmu != "" || len(pmus) == 1 {
			designs = append(designs, d)
		}
	}
	if designs == nil {
		return []design{unknownBigCore()}
	}
	return designs
}

// guessArmDesign needs the core's width, which only its sysfs has. A profile that was derived on the
// machine keeps it, as the ratio of its slots to its cycles. Otherwise the slots stay unmeasured.
func guessArmDesign(measured []Count) design {
	value := func(name string) float64 {
		spellings := append(synonyms(name), name)
		i := slices.IndexFunc(measured, func(c Count) bool {
			return slices.ContainsFunc(spellings, func(spelling string) bool { return strings.EqualFold(c.Name, spelling) })
		})
		if i < 0 {
			return math.NaN()
		}
		return measured[i].Value
	}
	const widest = 255 // PMMIR_EL1.SLOTS
	width := math.Round(value(prefix+unitSlots) / value("CPU_CYCLES"))
	if 1 <= width && width <= widest {
		return unknownArm(int(width))
	}
	d := unknownArm(likelyWidth)
	d.terms[totalSlots] = "slots_per_cycle * CPU_CYCLES"
	return d
}

// suitedTo returns the model for a set of counts: m itself, unless that is a guess.
func (m *Model) suitedTo(measured []Count) *Model {
	if !m.guessed {
		return m
	}
	return newModel(m.machine, guessDesigns(m.machine, measured))
}

func (m *Model) suitedToProfile(p *pprof.Profile) *Model {
	if !m.guessed {
		return m
	}
	totals := make([]Count, len(p.SampleType))
	for i, t := range p.SampleType {
		totals[i].Name = t.Type
		for _, s := range p.Sample {
			totals[i].Value += float64(s.Value[i])
		}
	}
	return m.suitedTo(totals)
}
