package diff

import (
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// outermost returns the frame in the function whose machine code holds a
// location. No kind of blame takes a sample out of that function.
func outermost(frames []align.Frame) align.Frame { return frames[len(frames)-1] }

// sumOutermost sums samples by the compiled function that they are charged to.
func (r *repeat) sumOutermost(compiled *tally.View, samples []*pprof.Sample, frames func(*pprof.Location) []align.Frame) {
	function := func(frame tally.Frame) align.Frame { return frameOf(frame, frames).WithoutLine() }
	table := newLineTable(len(r.events), function)
	for _, s := range samples {
		if len(s.Location) == 0 || pprofio.IsUnattributed(s) {
			continue
		}
		owner, _ := compiled.Owner(s)
		table.add(table.lineOf(owner), r.events, s)
	}
	r.outermost = table.lines()
	if r.cum != nil {
		r.cum.outermost = sumStacks(compiled, samples, r.events, function)
	}
}

// equalizeBlame compares whole functions in place of lines for the events whose samples the runs store at
// different instructions, as with different values of --blame.
func (c *Comparison) equalizeBlame() {
	names := merge.DifferentBlame(c.runs())
	if len(names) == 0 {
		return
	}
	for _, e := range c.events {
		e.withoutLines = e.base.Derived || slices.Contains(names, e.name)
	}
	for _, s := range c.sides {
		for k := range s.repeats {
			r := &s.repeats[k]
			r.lines = withWholeFunctions(r.lines, r.outermost, r.events, names)
			if r.cum != nil {
				r.cum.lines = withWholeFunctions(r.cum.lines, r.cum.outermost, r.events, names)
				r.cum.functions = withWholeFunctions(r.cum.functions, r.cum.outermost, r.events, names)
			}
		}
	}
	c.say(profile.Warning, rule.DifferentBlame, names,
		"The profiles charge %s to different instructions, so only whole functions are compared, each with the code inlined into it. "+
			"To compare lines, record both with the same hwprof and the same --blame.", text.FirstFew(names))
}

// withWholeFunctions returns lines in which the named events have the values of outermost.
func withWholeFunctions(lines, outermost []repeatLine, events []tally.Event, names []string) []repeatLine {
	for column, e := range events {
		givenUp := outermost
		if e.Derived || slices.Contains(names, e.Name) {
			givenUp = lines
		}
		for _, line := range givenUp {
			line.values[column] = stats.Estimate{}
		}
	}
	return append(lines, outermost...)
}
