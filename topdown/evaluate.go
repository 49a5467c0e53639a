package topdown

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/metric"
)

// A Count is the measured figure of one event.
type Count struct {
	Name  string // in any spelling that an event spec allows
	Event string // what Name stands for, if Name is one that the user made up
	Value float64
}

// Evaluate returns the tree for a set of counts. Nodes whose events are not
// among them are not measured, so without counts it gives the formulas alone.
func (m *Model) Evaluate(measured []Count) *Node {
	m = m.suitedTo(measured)
	table := m.table(measured)
	values := make([]float64, len(m.shape))
	var readings []*evaluation
	for _, c := range m.cores {
		r := c.read(table)
		readings = append(readings, r)
		if !r.measured[0] {
			continue
		}
		own := make([]float64, len(m.shape))
		own[0] = r.raw[0]
		for i, p := range m.shape {
			own[i] = own[p.parent] * r.split[i]
			values[i] += own[i]
		}
	}
	return m.tree(readings, values)
}

func (m *Model) table(measured []Count) *counts.Table {
	table := &counts.Table{}
	for _, c := range measured {
		row := counts.Count{Name: c.Name, Event: c.Event, Value: c.Value, Measured: c.Value >= 0 && c.Value <= maxCount}
		if id, err := m.machine.Identify(c.Name); err == nil && c.Event == "" {
			row.Event = id.Event
		}
		table.Counts = append(table.Counts, row)
	}
	return table
}

// maxCount is what a 64-bit counter holds.
const maxCount = 1 << 64

// An evaluation is the evaluation of one core type on the counts of a whole table.
type evaluation struct {
	*core
	columns    []int // for each event, its place in the table, or -1
	counts     []float64
	raw, split []float64
	measured   []bool
}

func (c *core) read(table *counts.Table) *evaluation {
	n := len(c.shape)
	r := &evaluation{core: c, raw: make([]float64, n), split: make([]float64, n), measured: make([]bool, n)}
	var kind metric.Kind
	r.columns, kind = metric.Locate(table, c.inputs)
	for i, column := range r.columns {
		if column < 0 || kind.Simulated {
			r.columns[i] = -1
			r.counts = append(r.counts, math.NaN())
		} else {
			r.counts = append(r.counts, table.Counts[column].Value)
		}
	}
	c.applyStandIns(r.counts)
	c.apply(r.counts, r.raw)
	c.divide(r.raw, r.split)
	r.measured[0] = r.raw[0] > 0
	for i, p := range c.shape[1:] {
		r.measured[i+1] = r.measured[p.parent] && (p.isRest() || r.hasResult(i+1))
	}
	return r
}

// hasResult reports whether a node has a value. Under a parent of 0 it has the value 0, though its formula divides
// by 0.
func (r *evaluation) hasResult(i int) bool {
	parent := r.shape[i].parent
	return !math.IsNaN(r.raw[i]) || r.formulas[i] != nil && len(r.missing(i)) == 0 && r.split[parent] == 0
}

// missing returns the events that a node and its parents lack.
func (r *evaluation) missing(i int) []string {
	var names []string
	if i > 0 {
		names = r.missing(r.shape[i].parent)
	}
	f := r.formulas[i]
	if f != nil {
		names = appendNew(names, r.specs(f.missing(r.counts))...)
	}
	return names
}

func appendNew(list []string, more ...string) []string {
	for _, s := range more {
		if s != "" && !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}

// tolerance is how far, as a share of the root, children may miss their parent without a note.
const tolerance = 0.05

// note says what is odd about a node.
func (r *evaluation) note(i int) string {
	p := r.shape[i]
	switch {
	case r.formulas[i] == nil:
		return ""
	case !r.measured[i] && len(r.missing(i)) == 0 && (i == 0 || r.measured[p.parent]):
		return fmt.Sprintf("%s cannot be worked out, since an event that it divides by counted 0.", p.title)
	case !r.measured[i]:
		return ""
	case len(p.children) == 0:
		return r.adjustment(i)
	}
	return cmp.Or(r.adjustment(i), r.gaps[p.term])
}

// adjustment says how a node departs from what the formulas gave, or is "".
func (r *evaluation) adjustment(i int) string {
	if r.formulas[i] == nil || !r.measured[i] {
		return ""
	}
	p := r.shape[i]
	unclamped := r.formulas[i].eval(r.counts)
	whole, sum, complete := r.claims(i, r.raw)
	switch {
	case unclamped < -tolerance:
		return fmt.Sprintf("%s came to %.0f%% of all %s, and is shown as 0: its events disagree.", prefix+p.key, 100*unclamped, r.unit())
	case sum > whole+tolerance || i == 0 && complete && sum > 0 && sum < whole-tolerance:
		return fmt.Sprintf("The parts of %s came to %.0f%% of all %s instead of %.0f%%, and were scaled to fit: their events overlap or disagree.",
			prefix+p.key, 100*sum, r.unit(), 100*whole)
	}
	return ""
}

// tree joins the readings of the core types. Those that saw no work are left
// out, since a program need not run on each.
func (m *Model) tree(readings []*evaluation, values []float64) *Node {
	working := slices.DeleteFunc(slices.Clone(readings), func(r *evaluation) bool { return !r.measured[0] })
	if len(working) > 0 {
		readings = working
	}
	nodes := make([]*Node, len(m.shape))
	for i, p := range m.shape {
		n := describe(i, p, readings)
		if n.Measured && values[0] > 0 {
			n.Value, n.Share = values[i], min(1, values[i]/values[0])
		}
		nodes[i] = n
		// Only a measured node has a remainder.
		if i > 0 && (n.Measured || !n.Unattributed) {
			nodes[p.parent].Children = append(nodes[p.parent].Children, n)
		}
	}
	if len(readings) < len(m.cores) {
		var pmus []string
		for _, r := range readings {
			pmus = append(pmus, r.pmu)
		}
		nodes[0].Note = strings.TrimSpace(nodes[0].Note + " Only the slots of " + strings.Join(pmus, " and ") + " were measured.")
	}
	return nodes[0]
}

func describe(i int, p shapeNode, readings []*evaluation) *Node {
	n := &Node{Name: prefix + p.key, Title: p.title, Level: p.level, About: p.about, Advice: p.advice, Unattributed: p.isRest()}
	var formulas, notes []string
	for _, r := range readings {
		n.Measured = n.Measured || r.measured[i]
		n.Adjusted = n.Adjusted || r.adjustment(i) != ""
		if r.formulas[i] != nil {
			n.Events = appendNew(n.Events, r.specs(r.formulas[i].Needs())...)
			n.Missing = appendNew(n.Missing, r.missing(i)...)
			formulas, notes = append(formulas, r.explain(i)), appendNew(notes, r.note(i))
		}
	}
	if n.Measured {
		n.Missing = nil
	} else if len(formulas) == 0 && !n.Unattributed {
		notes = append(notes, "The E-cores have level 1 only.")
	}
	n.Formula, n.Note = strings.Join(formulas, "\n"), strings.Join(notes, " ")
	return n
}
