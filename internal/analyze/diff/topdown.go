package diff

import (
	"math"
	"slices"

	"github.com/hwprof/hwprof/internal/base/schema"
	cpu "github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// An input is a sampled event that a top-down category is computed from.
type input struct {
	event int // index in the comparison's events
	// slope is how far the category moves for one more of the event, on each side.
	slope [2]float64
}

// traceTopdown gives the top-down categories a noise. They have no samples of
// their own, so it is carried over from their inputs along the slopes of the
// formulas. Without the CPU's model or the inputs it stays unknown.
func (c *Comparison) traceTopdown() {
	root := slices.IndexFunc(c.events, func(e *event) bool { return e.name == schema.Topdown+".slots" || e.name == schema.Topdown+".cycles" })
	if root < 0 {
		return
	}
	var slopes [2]map[string][]float64
	for n, s := range c.sides {
		slopes[n] = c.slopes(s, func(e *event) *series { return [2]*series{e.base, e.next}[n] })
	}
	for _, e := range c.events {
		if e.base.Derived {
			e.root = c.events[root]
		}
		base, next := slopes[0][e.name], slopes[1][e.name]
		if base == nil || next == nil {
			continue
		}
		for i := range c.events {
			if base[i] != 0 || next[i] != 0 {
				e.inputs = append(e.inputs, input{i, [2]float64{base[i], next[i]}})
			}
		}
		e.noise = normalNoise
		e.total = e.withInputs(e.total, func(i int) change { return c.events[i].total })
	}
}

// slopes returns, for each measured category, its slope by each event at one side's totals.
func (c *Comparison) slopes(s *side, of func(*event) *series) map[string][]float64 {
	runs := s.ledger.Runs
	if len(runs) == 0 {
		return nil
	}
	machine, err := cpu.ForCPU(runs[0].CPU, runs[0].SMT != nil && *runs[0].SMT)
	if err != nil {
		return nil
	}
	model, err := topdown.For(machine)
	if err != nil {
		return nil
	}
	var counts []topdown.Count
	var owners []int
	for i, e := range c.events {
		recorded := of(e).Recorded
		if recorded.Runs > 0 && e.noise != unknownNoise {
			counts = append(counts, topdown.Count{Name: e.name, Event: recorded.Event.Event, Value: of(e).total.mean()})
			owners = append(owners, i)
		}
	}
	tree, slopes := model.Evaluate(counts), map[string][]float64{}
	for node := range tree.All() {
		if node.Measured {
			slopes[node.Name] = make([]float64, len(c.events))
		}
	}
	for n, i := range owners {
		moved, step := slices.Clone(counts), max(counts[n].Value/1000, 1)
		moved[n].Value += step
		for node := range model.Evaluate(moved).All() {
			before := tree.Find(node.Name)
			if before != nil && before.Measured {
				slopes[node.Name][i] = (node.Value - before.Value) / step
			}
		}
	}
	return slopes
}

// withInputs returns a category's change with the noise of its inputs in the same place.
func (e *event) withInputs(own change, inputAt func(event int) change) change {
	own.noise = normalNoise
	for n, a := range []*amount{&own.base, &own.next} {
		var variance, weight, unplaced float64 // of the mean over runs
		var samples uint64
		for _, in := range e.inputs {
			at := inputAt(in.event)
			x := [2]amount{at.base, at.next}[n]
			slope := math.Abs(in.slope[n]) / float64(x.runs)
			variance += slope * slope * x.sum.Variance
			weight, unplaced = math.Hypot(weight, slope*x.weight), unplaced+slope*x.unplaced
			samples += x.sum.Samples
		}
		runs := float64(a.runs)
		// A category's values are shared out over the clock's samples, so its variance is at least theirs.
		a.sum.Variance = max(variance*runs*runs, a.sum.Value*weight*runs)
		a.sum.Samples, a.weight, a.unplaced = samples, weight*runs, unplaced*runs
	}
	return own
}
