package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/table"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/topdown"
)

const (
	// A node needs listedShare of the slots to have its hot places listed, and advisedShare to get advice.
	listedShare, advisedShare = 0.01, 0.10
	usualNodePlaces           = 3
	treeBarWidth              = 24
)

// A tree is the top-down tree of the samples in the window.
type tree struct {
	*topdown.Model
	root   *topdown.Node
	inputs []string // the sample types that its formulas read
}

// A branch is a node of the tree with the places behind it.
type branch struct {
	*topdown.Node
	Remark   string
	Places   []branchPlace
	Branches []branch
	// OfParent is its share of its parent, and Family the index of its ancestor at level 1.
	OfParent float64
	Family   int
}

type branchPlace struct {
	Where, Function string
	Link            string
	// Share is of all slots, and OfPlace of the place's own.
	Share, OfPlace float64
	Samples        uint64 // of the clock event
	Few            bool
}

// deriveTopdown computes the tree afresh, since stored values are of each whole
// run, and the formulas do not hold for their sums or parts.
func (r *Report) deriveTopdown() error {
	wanted := r.opts.Topdown || slices.ContainsFunc(r.opts.Events, func(name string) bool {
		return topdown.IsDerived(name) && tally.Find(r.events, name) < 0
	})
	if !wanted && !slices.ContainsFunc(r.events, func(e tally.Event) bool { return e.Derived }) {
		return nil
	}
	stored := r.profile.Pprof
	p := &profile.Profile{Runs: r.profile.Runs, Pprof: &pprof.Profile{
		SampleType: stored.SampleType, DefaultSampleType: stored.DefaultSampleType, Sample: r.samples,
		Mapping: stored.Mapping, Location: stored.Location, Function: stored.Function,
	}}
	model, err := topdown.For(r.opts.Machine)
	if err == nil {
		err = tally.CheckOneModel(r.profile)
	}
	var root *topdown.Node
	if err == nil {
		root, err = model.Derive(p)
	}
	if err != nil && wanted {
		return err
	}
	if err != nil {
		r.findings = append(r.findings, finding.New(rule.TopdownGap, profile.Note, nil, "There is no top-down tree: %v", err))
		return nil
	}
	// The intervals of the inputs still depend on the whole run.
	whole := r.events
	r.tree, r.samples, r.events = &tree{model, root, r.treeInputs(root)}, p.Pprof.Sample, tally.Events(p)
	for i := range r.events {
		e := &r.events[i]
		n := tally.Index(whole, e.Name)
		if n >= 0 && !e.Derived {
			e.Summary = whole[n].Summary
		}
	}
	return nil
}

// onlyFeeds reports whether an event is an input of the tree other than its clock. t may be nil.
func (t *tree) onlyFeeds(event string) bool {
	return t != nil && !slices.Contains(t.root.Events, event) && slices.Contains(t.inputs, event)
}

// categories gives each category of level 1 as a metric: its part of a place's own slots.
func (r *Report) categories() (set metricSet) {
	if r.tree == nil {
		return nil
	}
	slots := tally.Index(r.events, r.tree.root.Name)
	var clocks []int
	for _, name := range r.tree.root.Events {
		clocks = append(clocks, tally.Index(r.events, name))
	}
	for _, node := range r.tree.root.Children {
		part := tally.Index(r.events, node.Name)
		if part < 0 || node.Unattributed && node.Share < listedShare {
			continue
		}
		m := boundMetric{
			name: node.Key(), about: "of all " + r.tree.Unit, events: r.events, inputs: clocks, category: &part, format: text.Percent,
			eval: func(values []float64) (float64, bool) { return values[part] / values[slots], values[slots] > 0 },
		}
		m.total = m.of(r.totals)
		set = append(set, m)
	}
	return set
}

// shares returns each node's share of the slots, or nil where it was not measured.
func (t *tree) shares() map[string]*float64 {
	shares := map[string]*float64{}
	for node := range t.root.All() {
		if node.Level > 0 {
			shares[node.Key()] = nil
			if node.Measured {
				shares[node.Key()] = &node.Share
			}
		}
	}
	return shares
}

// treeInputs returns the recorded events that the measured nodes name.
func (r *Report) treeInputs(root *topdown.Node) (inputs []string) {
	for _, a := range r.accounts {
		for node := range root.All() {
			if slices.ContainsFunc(node.Events, func(input string) bool {
				return strings.EqualFold(input, a.Name) || strings.EqualFold(input, a.Event.Event)
			}) {
				inputs = append(inputs, a.Name)
				break
			}
		}
	}
	return inputs
}

// branches returns the tree with the hottest of rows behind each node. links may be nil.
func (r *Report) branches(rows []tally.Row, links map[tally.Place]string) branch {
	slots, where := tally.Index(r.events, r.tree.root.Name), newLocator(rows)
	var grow func(node *topdown.Node, family int) branch
	grow = func(node *topdown.Node, family int) branch {
		b := branch{Node: node, Family: family, Remark: nodeRemark(node)}
		i := tally.Index(r.events, node.Name)
		if i >= 0 && node.Level > 0 && node.Share >= listedShare {
			hot := hottestIn(rows, i)
			for _, row := range hot[:r.limit(len(hot), usualNodePlaces)] {
				value, samples := row.Values()[i].Value, r.clockSamples(row.Values())
				if len(b.Places) > 0 && r.opts.Limit == 0 && value < node.Value/20 {
					break
				}
				b.Places = append(b.Places, branchPlace{
					Where: clip(where.of(row.Place), maxNameWidth), Function: functionTitle(row), Link: links[row.Place],
					Share: ratio(value, r.tree.root.Value), OfPlace: ratio(value, row.Values()[slots].Value),
					Samples: samples, Few: samples < stats.FewSamples,
				})
			}
		}
		// Where nothing splits a node, "not measured" says so once for each child.
		split := slices.ContainsFunc(node.Children, func(child *topdown.Node) bool { return child.Measured && !child.Unattributed })
		for n, child := range node.Children {
			if !split && (child.Unattributed || !node.Measured) || child.Unattributed && child.Share < 0.0005 {
				continue
			}
			if node.Level == 0 {
				family = n
			}
			grown := grow(child, family)
			grown.OfParent = ratio(child.Value, node.Value)
			b.Branches = append(b.Branches, grown)
		}
		return b
	}
	root := grow(r.tree.root, 0)
	root.Remark = strings.Join(append([]string{r.treeBasis(), root.Note}, r.tree.Notes...), " ")
	return root
}

func nodeRemark(node *topdown.Node) string {
	remark := node.About
	switch {
	case !node.Measured && len(node.Missing) > 2:
		return fmt.Sprintf("It needs %s and %d more events.", node.Missing[0], len(node.Missing)-1)
	case !node.Measured && len(node.Missing) > 0:
		return "It needs " + strings.Join(node.Missing, " and ") + "."
	case node.Share >= advisedShare:
		remark += " " + node.Advice
	}
	return strings.TrimSpace(remark + " " + node.Note)
}

// clockSamples is the number of samples whose stacks carry a place's slots.
func (r *Report) clockSamples(parts []stats.Estimate) (samples uint64) {
	for _, name := range r.tree.root.Events {
		samples += parts[tally.Index(r.events, name)].Samples
	}
	return samples
}

func (r *Report) treeBasis() string {
	samples := r.clockSamples(r.totals)
	basis := fmt.Sprintf("The %s rest on %s of %s", r.tree.Unit, text.Plural(samples, "sample"), strings.Join(r.tree.root.Events, " and "))
	if samples < stats.FewSamples {
		return basis + ", which is too few to trust."
	}
	return basis + "."
}

func (b branch) walk(visit func(branch)) {
	for _, child := range b.Branches {
		visit(child)
		child.walk(visit)
	}
}

func (r *Report) writeTree(w io.Writer) {
	root := r.branches(r.view.Sum(r.samples, r.events, r.opts.By, r.opts.Cumulative), nil)
	section(w, fmt.Sprintf("%s, in shares of all %s:", r.tree.Title, r.tree.Unit))
	outline := table.Table{Columns: []table.Column{{Left: true}, {}, {Left: true}}}
	root.walk(func(b branch) {
		title := strings.Repeat("  ", b.Level-1) + b.Title
		if b.Measured {
			outline.Add(title, text.Percent(b.Share), table.Bar(b.Share, treeBarWidth))
		} else {
			outline.Add(title, notMeasured)
		}
	})
	outline.Write(w)
	text.Paragraph(w, "  ", root.Remark)
	var missing []string
	root.walk(func(b branch) { missing = append(missing, b.Missing...) })
	slices.Sort(missing)
	if len(missing) > 0 {
		text.Paragraph(w, "  ", "What was not measured needs a deeper --topdown=LEVEL, or "+strings.Join(slices.Compact(missing), ", ")+".")
	}

	few := false
	root.walk(func(b branch) {
		if len(b.Places) == 0 {
			return
		}
		section(w, fmt.Sprintf("%s, %s (%s)", b.Title, text.Percent(b.Share), b.Name))
		text.Paragraph(w, "  ", b.Remark)
		g := table.Table{Columns: []table.Column{
			{Title: "of all"}, {Title: "of its own"}, {Title: "samples "}, {Title: placeTitle(r.opts.By), Left: true}, {Title: "function", Left: true},
		}}
		for _, p := range b.Places {
			few = few || p.Few
			g.Add(text.Percent(p.Share), text.Percent(p.OfPlace), figure{samples: text.Count(p.Samples), few: p.Few}.markedSamples(), p.Where, p.Function)
		}
		g.Write(w)
	})
	if few {
		fmt.Fprintln(w)
		text.Paragraph(w, "  ", fewLegend)
	}
}
