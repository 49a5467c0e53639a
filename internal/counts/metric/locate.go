package metric

import (
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/event"
)

// A Kind is what a name says about a count besides its event. Counts of
// different kinds describe different work, so a formula mixes them only where
// it says so itself.
type Kind struct {
	Simulated bool
	Scope     string // "u", "k", "uk", or empty when the name does not say
	Core      string // the PMU of one core type of a hybrid CPU
}

func (k Kind) String() string {
	var words []string
	if k.Simulated {
		words = append(words, "simulated")
	}
	if k.Core != "" {
		words = append(words, k.Core)
	}
	if k.Scope == "k" {
		words = append(words, "kernel")
	}
	return strings.Join(words, ", ")
}

// splitKind takes the kind off a name such as cpu_core/cycles/u.
func splitKind(name string) (bare string, k Kind) {
	n := eventname.Parse(name)
	return strings.ToLower(n.Base()), Kind{Simulated: n.Simulated, Scope: n.Scope(), Core: n.CoreType()}
}

// OnCore returns the spec of an event on one core type of a hybrid CPU, or name itself if pmu is empty.
func OnCore(pmu, name string) string {
	if pmu == "" {
		return name
	}
	n := eventname.Parse(name)
	return n.OnPMU(pmu) + n.Scope()
}

// An Input is a name in a formula, with the other names that its event has on one machine.
type Input struct {
	Name      string
	kind      Kind
	spellings []string // bare and in lower case; the formula's own is first
}

// NewInput identifies name on m, which may be nil. Synonyms are other events that count the same thing.
func NewInput(name string, m *event.Machine, synonyms ...string) Input {
	bare, kind := splitKind(name)
	in := Input{Name: name, kind: kind}
	if !isEvent(name) {
		return in
	}
	in.spellings = []string{bare}
	if m != nil {
		if id, err := m.Identify(name); err == nil {
			synonyms = slices.Concat(synonyms, []string{id.Event}, id.Aliases)
		}
	}
	for _, other := range synonyms {
		bare, _ = splitKind(other)
		in.spellings = append(in.spellings, bare)
	}
	return in
}

// Locate returns the index in t of each input's count, or -1 where it was not
// measured. Inputs that name no kind all take the same one: the kind that
// supplies most of them, and measured before simulated.
func Locate(t *counts.Table, inputs []Input) (columns []int, kind Kind) {
	kinds := []Kind{{}}
	var candidates []candidate
	for i, c := range t.Counts {
		if !c.Measured {
			continue
		}
		found := candidate{column: i}
		found.name, found.kind = splitKind(c.Name)
		if strings.HasPrefix(found.kind.Core, "arm") { // only the table can tell whether that PMU covers every core
			found.kind.Core = c.Scope.CoreType
		}
		for _, other := range append([]string{c.Event}, c.Aliases...) {
			bare, _ := splitKind(other)
			found.others = append(found.others, bare)
		}
		candidates = append(candidates, found)
		// In cycles:k / cycles, the second name cannot mean the kernel's too.
		setApart := func(in Input) bool { return strings.Contains(in.kind.Scope, "k") && in.kind.Scope == found.kind.Scope }
		if !slices.Contains(kinds, found.kind) && !slices.ContainsFunc(inputs, setApart) {
			kinds = append(kinds, found.kind)
		}
	}
	best := -1
	for _, k := range kinds {
		these, score := make([]int, len(inputs)), 0
		for i, in := range inputs {
			these[i] = in.find(candidates, k)
			if these[i] >= 0 {
				score++
			}
		}
		if score > best || score == best && kind.Simulated && !k.Simulated {
			columns, kind, best = these, k, score
		}
	}
	return columns, kind
}

type candidate struct {
	column int
	kind   Kind
	name   string
	others []string
}

func (in Input) find(candidates []candidate, want Kind) int {
	if in.spellings == nil || in.kind.Simulated && !want.Simulated {
		return -1
	}
	if in.kind.Scope != "" {
		want.Scope = in.kind.Scope
	}
	if in.kind.Core != "" {
		want.Core = in.kind.Core
	}
	column := -1
	for _, c := range candidates {
		switch {
		case c.kind != want:
		case c.name == in.spellings[0]:
			return c.column
		case column < 0 && slices.ContainsFunc(in.spellings, func(s string) bool { return s == c.name || slices.Contains(c.others, s) }):
			column = c.column
		}
	}
	return column
}
