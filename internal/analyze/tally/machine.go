package tally

import (
	"fmt"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// RecordedOn returns the CPU of the first run, as far as it is known.
func RecordedOn(p *profile.Profile) (cpu string, smt *bool) {
	if len(p.Runs) > 0 {
		cpu, smt = p.Runs[0].CPU, p.Runs[0].SMT
	}
	if smt == nil && slices.ContainsFunc(p.Pprof.SampleType, func(t *pprof.ValueType) bool { return counts.NeedsSMT(t.Type) }) {
		smt = new(true)
	}
	return cpu, smt
}

// CheckOneModel refuses runs whose top-down slots are worked out differently, since
// their samples cannot be told apart once they are summed.
func CheckOneModel(p *profile.Profile) error {
	if len(p.Runs) < 2 {
		return nil
	}
	_, usualSMT := RecordedOn(p)
	var machines, models []string
	for _, run := range p.Runs {
		smt := run.SMT != nil && *run.SMT || run.SMT == nil && usualSMT != nil && *usualSMT
		name := run.CPU
		if smt {
			name += " with SMT"
		}
		if slices.Contains(machines, name) {
			continue
		}
		machines = append(machines, name)
		machine, err := event.ForCPU(run.CPU, smt)
		if err != nil {
			continue
		}
		if model, err := topdown.For(machine); err == nil {
			models = append(models, model.Title+model.Evaluate(nil).Formula)
		}
		if len(slices.Compact(slices.Clone(models))) > 1 {
			return fmt.Errorf("the runs are from %s, whose top-down formulas differ; report each machine's profiles apart", strings.Join(machines, " and "))
		}
	}
	return nil
}
