// Package topdown explains where a CPU's pipeline slots went: to useful work,
// to wrong guesses, or to waiting for the front end or the back end. It names
// the events to measure, turns their counts into a tree, and adds that tree to
// a profile, line by line.
package topdown

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/sampler/event"
)

// ErrNoModel is the cause when For knows no formulas for a CPU.
var ErrNoModel = errors.New("no top-down model")

// A Model holds the formulas of one machine.
type Model struct {
	Title string // such as "Skylake top-down" or "Zen 3 stall breakdown"
	// Unit is "slots", or "cycles" on a CPU without slot events. Such a CPU gets
	// a breakdown of its stalled cycles, which is not a top-down tree.
	Unit   string
	Levels int      // the deepest level that the CPU's events allow
	Notes  []string // what the model cannot do on this machine, in sentences

	machine *event.Machine
	shape   shape
	cores   []*core // one for each type of core
	// guessed says that nothing is known of the CPU's counters, so that the counts must tell: see suitedTo.
	guessed bool
}

// For returns the model of m's CPU. The machine need not have counters. An Intel or Arm CPU that the
// catalog lacks gets level 1, from the events that its kernel names.
func For(m *event.Machine) (*Model, error) {
	designs := designsFor(m)
	if designs != nil {
		return newModel(m, designs), nil
	}
	designs = guessDesigns(m, nil)
	if designs == nil {
		return nil, noModel(m)
	}
	model := newModel(m, designs)
	model.guessed = true
	return model, nil
}

func newModel(m *event.Machine, designs []design) *Model {
	model := &Model{Unit: designs[0].unit(), machine: m, shape: newShape(designs)}
	var titles []string
	for _, d := range designs {
		model.cores = append(model.cores, newCore(d, model.shape, m))
		model.Notes = appendNew(model.Notes, d.notes...)
		titles = appendNew(titles, d.title)
	}
	for _, n := range model.shape {
		model.Levels = max(model.Levels, n.level)
	}
	model.Title = strings.Join(titles, " and ") + " top-down"
	if model.Unit == unitCycles {
		model.Title = titles[0] + " stall breakdown"
		model.Notes = append(model.Notes, "This is a breakdown of stalled cycles, not top-down: the model has no slot events, so it cannot tell useful work from wrong guesses or see a cycle that was only partly used.")
	}
	switch {
	case len(designs) > 1 && model.Levels > 1:
		model.Notes = append(model.Notes, "The slots of all core types are added. Those of the E-cores have level 1 only, and are unattributed below it.")
	case len(designs) > 1:
		model.Notes = append(model.Notes, "The slots of all core types are added.")
	}
	return model
}

const withoutCounters = "hwprof record still finds hot lines by CPU time, and --simulate adds cache and branch misses"

const withoutModel = "record -e cycles,instructions,branch-misses,cache-misses instead, and hwprof report shows CPI and misses for each line"

func noModel(m *event.Machine) error {
	const supported = "there are models for Intel from Sandy Bridge and Tremont on, AMD K10 and Zen 2 to 6, Arm Neoverse, " +
		"and level 1 of a newer CPU whose kernel names its slot events in sysfs"
	switch {
	case m.CPU == "":
		return fmt.Errorf("%w, since the CPU is unknown; name it with --cpu", ErrNoModel)
	case !m.HasCounters():
		return fmt.Errorf("%w for %s, and no hardware counters here; %s", ErrNoModel, cpuName(m), withoutCounters)
	}
	return fmt.Errorf("%w for %s (%s); %s", ErrNoModel, cpuName(m), supported, withoutModel)
}

func cpuName(m *event.Machine) string {
	if m.Name == "" {
		return m.CPU
	}
	return m.Name
}
