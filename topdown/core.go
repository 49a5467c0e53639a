package topdown

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts/formula"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/sampler/event"
)

// A core is a design with its formulas compiled. Slices of counts are indexed like events.
type core struct {
	design
	shape    shape
	events   []string // the clock is first
	inputs   []metric.Input
	formulas []*compiled // by node; nil for a remainder, and where the design has none
	replace  []standIn
}

// A compiled formula knows where its inputs stand among the core's events.
type compiled struct {
	*formula.Program
	events []int
	terms  []string // those that it uses, directly or not
}

type standIn struct {
	*compiled
	event int
}

func newCore(d design, s shape, m *event.Machine) *core {
	c := &core{design: d, shape: s, events: []string{d.clock}, formulas: make([]*compiled, len(s))}
	for i, p := range s {
		if i == 0 || d.terms[p.term] != "" {
			c.formulas[i] = c.compile(p.term)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.standIns)) {
		c.replace = append(c.replace, standIn{c.compile(d.standIns[name]), c.index(name)})
	}
	for _, name := range c.events {
		c.inputs = append(c.inputs, metric.NewInput(c.spec(name), m, synonyms(name)...))
	}
	return c
}

// compile panics at a mistake in a design, all of which the tests compile.
func (c *core) compile(source string) *compiled {
	parse := func(source string) *formula.Expr {
		e, err := formula.Parse(source)
		if err != nil {
			panic(err)
		}
		return e
	}
	f := &compiled{}
	var err error
	f.Program, err = formula.Compile(parse(source), func(name string) *formula.Expr {
		if c.terms[name] == "" {
			return nil
		}
		f.terms = append(f.terms, name)
		return parse(c.terms[name])
	})
	if err != nil {
		panic(err)
	}
	for _, name := range f.Inputs() {
		f.events = append(f.events, c.index(name))
	}
	return f
}

func (c *core) index(name string) int {
	if !slices.Contains(c.events, name) {
		c.events = append(c.events, name)
	}
	return slices.Index(c.events, name)
}

func (c *core) spec(name string) string { return metric.OnCore(c.pmu, name) }

func (c *core) specs(names []string) []string {
	specs := make([]string, len(names))
	for i, name := range names {
		specs[i] = c.spec(name)
	}
	return specs
}

func (f *compiled) gather(counts, into []float64) []float64 {
	for _, i := range f.events {
		into = append(into, counts[i])
	}
	return into
}

// eval returns NaN for a formula that the design lacks.
func (f *compiled) eval(counts []float64) float64 {
	if f == nil {
		return math.NaN()
	}
	var small [32]float64
	return f.Eval(f.gather(counts, small[:0]))
}

func (f *compiled) missing(counts []float64) []string { return f.Missing(f.gather(counts, nil)) }

// applyStandIns changes counts in place.
func (c *core) applyStandIns(counts []float64) {
	for _, s := range c.replace {
		value := s.eval(counts)
		if !math.IsNaN(value) {
			counts[s.event] = value
		}
	}
}

// explain returns the formula of a node, and below it every term down to the events.
func (c *core) explain(i int) string {
	lines := []string{c.shape[i].term}
	for n, term := range c.formulas[i].terms {
		if n == 0 {
			lines[0] = c.terms[term]
		} else {
			lines = append(lines, "where "+term+" = "+c.terms[term])
		}
	}
	if c.pmu != "" {
		lines[0] = "on " + c.pmu + ": " + lines[0]
	}
	return strings.Join(lines, "\n")
}

// apply writes each formula's own result to raw, where NaN is not measured.
func (c *core) apply(counts, raw []float64) {
	for i, f := range c.formulas {
		raw[i] = max(0, f.eval(counts))
	}
}

// divide writes each node's fraction of its parent to split. Siblings'
// fractions are not negative and add up to 1.
func (c *core) divide(raw, split []float64) {
	split[0] = 1
	for i, p := range c.shape {
		if len(p.children) == 0 {
			continue
		}
		whole, sum, complete := c.claims(i, raw)
		// Level 1 has no remainder once all of it is measured.
		if sum > whole || i == 0 && complete && sum > 0 {
			whole = sum
		}
		left := 1.0
		for _, child := range p.named() {
			split[child] = raw[child] / whole
			if math.IsNaN(split[child]) || split[child] > 1 {
				split[child] = 0
			}
			left -= split[child]
		}
		if left < roundingError {
			left = 0
		}
		split[p.rest()] = left
	}
}

const roundingError = 1e-9

// claims returns what the formulas give a node and the sum of what they give its measured children, both as shares
// of the root, and whether all its children were measured.
func (c *core) claims(i int, raw []float64) (whole, sum float64, complete bool) {
	whole, complete = raw[i], true
	if i == 0 {
		whole = 1
	}
	for _, child := range c.shape[i].named() {
		if math.IsNaN(raw[child]) {
			complete = false
		} else {
			sum += raw[child]
		}
	}
	if math.IsNaN(whole) {
		whole = math.Inf(1) // the children of what was not measured get nothing
	}
	return whole, sum, complete
}
