package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

// notable is the share of all slots from which a gap is worth a finding.
const notable = 0.1

// Topdown returns the top-down tree of a table and its model, or nil when the
// CPU has no model or the table measures nothing of level 1.
func Topdown(t *counts.Table, m *event.Machine) (*topdown.Node, *topdown.Model) {
	root, model := evaluateTree(t, m)
	// A model may take a part for 0 without any event, as Zen's does for a core without SMT.
	if root == nil || !slices.ContainsFunc(root.Children, func(n *topdown.Node) bool { return n.Measured && !n.Unattributed && n.Share > 0 }) {
		return nil, nil
	}
	return root, model
}

func evaluateTree(t *counts.Table, m *event.Machine) (*topdown.Node, *topdown.Model) {
	var measured []topdown.Count
	for _, c := range t.Counts {
		if c.Measured && (c.Hardware || c.Event == "") {
			measured = append(measured, topdown.Count{Name: c.Name, Event: c.Event, Value: c.Value})
		}
	}
	if len(measured) < 2 {
		return nil, nil
	}
	model, err := topdown.For(m)
	if err != nil {
		return nil, nil
	}
	return model.Evaluate(measured), model
}

// IsSplit reports whether any named part of a node was measured.
func IsSplit(n *topdown.Node) bool {
	return slices.ContainsFunc(n.Children, func(child *topdown.Node) bool { return child.Measured && !child.Unattributed })
}

// topdownInputs returns the deepest level that was measured, or 0, and the keys of the events behind the tree.
func (a *audit) topdownInputs() (level int, inputs map[string]bool) {
	root, _ := Topdown(a.table, a.machine)
	if root == nil {
		return 0, nil
	}
	inputs = map[string]bool{}
	for n := range root.All() {
		if n.Measured && !n.Unattributed {
			level = max(level, n.Level)
			for _, name := range n.Events {
				inputs[key(name)] = true
			}
		}
	}
	return level, inputs
}

func (a *audit) topdownGaps() {
	root, model := Topdown(a.table, a.machine)
	if root == nil {
		a.topdownRoot()
		return
	}
	for n := range root.All() {
		if n.Note != "" && (n.Measured || n.Level == 1) {
			a.findings = append(a.findings, profile.Finding{
				Rule: rule.TopdownGap.ID(), Severity: profile.Note, Events: append([]string{}, n.Events...), Message: n.Note + a.suspects(root, n),
			})
		}
		// Retiring slots are the useful ones, so nobody needs them split unless they are most.
		if n.Measured && n.Share >= notable && (n.Key() != "retiring" || n.Share > 0.5) {
			a.topdownGap(n, model.Unit)
		}
	}
}

// suspects returns sentences on the events behind a node that was adjusted, and on their errata.
func (a *audit) suspects(root, n *topdown.Node) string {
	if !n.Adjusted {
		return ""
	}
	// Those that the parent needs too only bring the parts to its scale.
	events, common := n.Events, parentOf(root, n).Events
	if n.Share > 0 { // it was not clamped, so its children were scaled
		events, common = nil, n.Events
		for _, child := range n.Children {
			events = append(events, child.Events...)
		}
	}
	var inputs []counts.Count
	for _, c := range a.table.Counts {
		isIt := func(name string) bool { return slices.Contains(keys(c), key(name)) }
		if c.Measured && slices.ContainsFunc(events, isIt) && !slices.ContainsFunc(common, isIt) {
			inputs = append(inputs, c)
		}
	}
	if len(inputs) == 0 {
		return ""
	}
	var figures []string
	for _, c := range inputs {
		figures = append(figures, fmt.Sprintf("%s (%s)", c.Name, text.About(c.Value)))
	}
	return fmt.Sprintf(" It rests on %s.%s", strings.Join(figures, ", "), a.errata(inputs))
}

// parentOf returns the parent of a node, or the root for itself.
func parentOf(root, n *topdown.Node) *topdown.Node {
	for other := range root.All() {
		if slices.Contains(other.Children, n) {
			return other
		}
	}
	return root
}

// topdownRoot says why there is no tree, where all that a category lacks is a part of the count of slots.
func (a *audit) topdownRoot() {
	root, model := evaluateTree(a.table, a.machine)
	if root == nil || len(root.Missing) == 0 || len(root.Missing) == len(root.Events) {
		return
	}
	ready := func(n *topdown.Node) bool {
		return len(n.Events) > len(root.Events) && len(n.Missing) == len(root.Missing)
	}
	if !slices.ContainsFunc(root.Children, ready) {
		return
	}
	a.findings = append(a.findings, profile.Finding{
		Rule: rule.TopdownGap.ID(), Severity: profile.Note, Events: root.Missing,
		Message: fmt.Sprintf("The %s is not measured, since the number of %s takes %s: %s",
			model.Title, model.Unit, text.List(root.Missing), a.topdownCommand(1)),
	})
}

func (a *audit) topdownCommand(level int) string {
	command := "stat"
	if a.table.Origin == counts.Recorded {
		command = "record"
	}
	return a.next(command, fmt.Sprintf("--topdown=%d", level))
}

// topdownGap says what the children of a node leave unexplained, and which events would close the gap.
func (a *audit) topdownGap(n *topdown.Node, unit string) {
	var absent []string
	missing := []string{}
	var rest float64
	for _, child := range n.Children {
		switch {
		case child.Unattributed:
			rest = child.Share
		case !child.Measured && len(child.Missing) > 0:
			absent = append(absent, child.Key())
			for _, name := range child.Missing {
				if !slices.Contains(missing, name) {
					missing = append(missing, name)
				}
			}
		}
	}
	var message string
	switch {
	case rest < notable:
		return
	case len(absent) > 0:
		message = fmt.Sprintf("%s of the %s, in %s, are not split: %s %s not measured, which is not 0. That takes %s: %s",
			text.PercentInProse(rest), unit, n.Key(), text.List(absent), verb(absent, "is", "are"), strings.Join(missing, ", "),
			a.topdownCommand(n.Level+1))
		if n.Level == 0 {
			message = strings.Replace(message, ", in "+n.Key()+",", "", 1)
		}
	case IsSplit(n):
		message = fmt.Sprintf("%s of the %s are in %s.unattributed: the events of its parts do not account for them. To see what each part covers: hwprof explain %s",
			text.PercentInProse(rest), unit, n.Key(), n.Name)
	default:
		return
	}
	a.findings = append(a.findings, profile.Finding{Rule: rule.TopdownGap.ID(), Severity: profile.Note, Events: missing, Message: message})
}
