package topdown

import (
	"maps"
	"math"
	"slices"
)

// solve works out how the slots of every line and stack split over the tree.
func (l *codeIndex) solve() {
	small := &function{}
	for _, f := range l.functions {
		for _, line := range f.lines {
			f.samples += line.samples
		}
		if f.samples >= minFunctionSamples || f.noCode {
			l.solveFunction(f)
			continue
		}
		for _, line := range f.lines {
			line.function = small
		}
		small.lines = append(small.lines, f.lines...)
	}
	l.solveFunction(small)
}

func (l *codeIndex) solveFunction(f *function) {
	f.counts = l.newCounts()
	var parts []*part
	for _, line := range f.lines {
		for i, count := range line.counts {
			f.counts[i] += count
		}
		if line.clock > 0 {
			parts = append(parts, &line.part)
		}
	}
	f.slotsPerClock = l.raw[0] / l.counts[0]
	if f.noCode {
		// These samples hold what each counter had counted without a sample, so their ratios mean nothing. They
		// take the split of the whole profile.
		for _, p := range parts {
			p.split = l.split
		}
		return
	}
	slots := l.formulas[0].eval(f.counts)
	if slots > 0 {
		f.slotsPerClock = slots / f.counts[0]
	}
	l.evaluate(&f.part, l.split)
	for _, p := range parts {
		l.evaluate(p, f.split)
	}
	l.shape.fit(f.split, parts)
	for _, line := range f.lines {
		l.solveStacks(line)
	}
}

// solveStacks fits the stacks of a line as the lines of a function are fitted.
// The stacks with few samples are one part together, whose split becomes the line's.
func (l *codeIndex) solveStacks(line *line) {
	if line.stacks == nil {
		return
	}
	rest := &part{clock: line.clock, split: slices.Clone(line.split)}
	parts := []*part{rest}
	for _, callers := range slices.Sorted(maps.Keys(line.stacks)) {
		stack := line.stacks[callers]
		l.evaluate(stack, line.split)
		rest.clock = max(0, rest.clock-stack.clock)
		parts = append(parts, stack)
	}
	l.shape.fit(line.split, parts)
	line.split = rest.split
}

// evaluate applies the formulas to a part's own counts. Where they give less
// of level 1 than they do for the whole profile, the part takes the split of
// what it belongs to.
func (l *codeIndex) evaluate(p *part, fallback []float64) {
	var small [64]float64
	raw := small[:len(l.shape)]
	p.split = make([]float64, len(l.shape))
	l.applyStandIns(p.counts)
	l.apply(p.counts, raw)
	for i, measured := range l.measured {
		if !measured { // a part may take a branch of the formula that needs fewer events
			raw[i] = math.NaN()
		}
	}
	l.divide(raw, p.split)
	root := l.shape[0]
	lost := slices.ContainsFunc(root.named(), func(i int) bool { return math.IsNaN(raw[i]) && l.measured[i] })
	if lost || p.split[root.rest()] > 0 && l.hasAllOfLevel1() {
		copy(p.split, fallback)
	}
}

func (r *evaluation) hasAllOfLevel1() bool {
	_, sum, complete := r.claims(0, r.raw)
	return complete && sum > 0
}
