package diff

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/pprofio"
)

// cumulative holds a repeat's sums with all that each place calls. A function
// is not the sum of its lines there, since one stack may hold several of them.
type cumulative struct{ lines, functions, outermost []repeatLine }

func newCumulative(view *tally.View, samples []*pprof.Sample, events []tally.Event, frames func(*pprof.Location) []align.Frame) *cumulative {
	line := func(frame tally.Frame) align.Frame { return frameOf(frame, frames) }
	function := func(frame tally.Frame) align.Frame { return line(frame).WithoutLine() }
	return &cumulative{
		lines:     sumStacks(view, samples, events, line),
		functions: sumStacks(view, samples, events, function),
	}
}

// sumStacks adds each sample once to every place on its stack, but for the start-up code.
func sumStacks(view *tally.View, samples []*pprof.Sample, events []tally.Event, placeOf func(tally.Frame) align.Frame) []repeatLine {
	table := newLineTable(len(events), placeOf)
	var last []*pprof.Sample // for each sum, the last sample added
	for _, s := range samples {
		if pprofio.IsUnattributed(s) {
			continue
		}
		for _, frame := range view.Stack(s) {
			if frame.StartUp {
				continue
			}
			n := table.lineOf(frame)
			if n == len(last) {
				last = append(last, nil)
			}
			if last[n] != s {
				last[n] = s
				table.add(n, events, s)
			}
		}
	}
	return table.lines()
}

// linesFor returns the sums that the rows of a table are made of.
func (r *repeat) linesFor(by tally.Grain) []repeatLine {
	switch {
	case r.cum == nil:
		return r.lines
	case by == tally.ByFunction:
		return r.cum.functions
	}
	return r.cum.lines
}
