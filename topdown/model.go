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
	cores   []*core // two on a hybrid CPU
}

// For returns the model of m's CPU. The machine need not have counters.
func For(m *event.Machine) (*Model, error) {
	designs := designsFor(m)
	if len(designs) == 0 {
		return nil, noModel(m)
	}
	model := &Model{Unit: designs[0].unit(), machine: m, shape: newShape(designs)}
	var titles []string
	for _, d := range designs {
		model.cores = append(model.cores, newCore(d, model.shape, m))
		model.Notes = append(model.Notes, d.notes...)
		titles = append(titles, d.title)
	}
	for _, n := range model.shape {
		model.Levels = max(model.Levels, n.level)
	}
	model.Title = strings.Join(titles, " and ") + " top-down"
	if model.Unit == unitCycles {
		model.Title = titles[0] + " stall breakdown"
		model.Notes = append(model.Notes, "This is a breakdown of stalled cycles, not top-down: the model has no slot events, so it cannot tell useful work from wrong guesses or see a cycle that was only partly used.")
	}
	if len(designs) > 1 {
		model.Notes = append(model.Notes, "The slots of both core types are added. Those of the E-cores have level 1 only, and are unattributed below it.")
	}
	return model, nil
}

const withoutCounters = "hwprof record still finds hot lines by CPU time, and --simulate adds cache and branch misses"

func noModel(m *event.Machine) error {
	const supported = "there are models for Intel from Sandy Bridge and Tremont on, AMD K10 and Zen 2 to 5, and Arm Neoverse"
	switch {
	case m.CPU == "":
		return fmt.Errorf("%w, since the CPU is unknown; name it with --cpu", ErrNoModel)
	case !m.HasCounters():
		return fmt.Errorf("%w for %s, and no hardware counters here; %s", ErrNoModel, cpuName(m), withoutCounters)
	}
	return fmt.Errorf("%w for %s (%s); record -e cycles,instructions,branch-misses,cache-misses instead, and hwprof report shows CPI and misses for each line", ErrNoModel, cpuName(m), supported)
}

func cpuName(m *event.Machine) string {
	if m.Name == "" {
		return m.CPU
	}
	return m.Name
}
