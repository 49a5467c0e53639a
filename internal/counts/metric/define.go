package metric

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hwprof/hwprof/internal/counts/formula"
	"github.com/hwprof/hwprof/sampler/event"
)

// A definition is a metric that is not yet tied to a machine.
type definition struct {
	Metric
	expr   *formula.Expr
	groups []string
	core   string // on a hybrid CPU, the PMU that its events belong to
}

func parseDefinition(nameEqualsExpr string) (*definition, error) {
	name, source, _ := strings.Cut(nameEqualsExpr, "=")
	name = strings.TrimSpace(name)
	notInName := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.#%/ ", r)
	}
	if name == "" || strings.ContainsFunc(name, notInName) || strings.TrimSpace(source) == "" {
		return nil, fmt.Errorf("%.60q defines no metric; write NAME=EXPR, as in 'CPI=cycles / instructions'", nameEqualsExpr)
	}
	return define(Metric{Name: name, Formula: source})
}

func define(m Metric) (*definition, error) {
	m.Formula, m.scale = strings.TrimSpace(m.Formula), 1
	expr, err := formula.Parse(m.Formula)
	if err != nil {
		return nil, fmt.Errorf("metric %s: %w", m.Name, err)
	}
	return &definition{Metric: m, expr: expr}, nil
}

// A library is the definitions that may refer to each other, on one machine.
type library struct {
	machine *event.Machine // nil when unknown
	counted []string       // see Choice
	byName  map[libraryKey]*definition
	inputs  map[string]Input
}

type libraryKey struct{ core, name string }

// newLibrary lets a definition replace an earlier one of its name.
func newLibrary(m *event.Machine, definitions []*definition) *library {
	l := &library{machine: m, byName: map[libraryKey]*definition{}, inputs: map[string]Input{}}
	for _, d := range definitions {
		l.byName[d.key()] = d
	}
	return l
}

func (d *definition) key() libraryKey { return libraryKey{d.core, strings.ToLower(d.Name)} }

func (l *library) prepare(d *definition) (Metric, error) {
	m := d.Metric
	m.machine = l.machine
	var err error
	m.program, err = formula.Compile(d.expr, func(name string) *formula.Expr { return l.resolve(name, d) })
	if err != nil {
		return Metric{}, fmt.Errorf("metric %s: %w", m.Name, err)
	}
	for _, name := range m.program.Inputs() {
		if _, ok := l.inputs[name]; !ok {
			l.inputs[name] = NewInput(name, l.machine)
		}
		m.inputs = append(m.inputs, l.inputs[name])
	}
	if d.core != "" {
		m.Name = d.core + "/" + m.Name
	}
	return m, nil
}

// resolve returns what a name stands for inside the formula of from, or nil for an input.
func (l *library) resolve(name string, from *definition) *formula.Expr {
	for _, core := range []string{from.core, ""} {
		// perf's files name some metrics after the event that they scale.
		d := l.byName[libraryKey{core, strings.ToLower(name)}]
		if d != nil && d != from {
			return d.expr
		}
	}
	if from.core != "" && isEvent(name) && !strings.Contains(name, "/") {
		return formula.Name(OnCore(from.core, name))
	}
	function, argument := formula.SplitCall(name)
	if function == "has_event" && l.wasCounted(argument) {
		return formula.Truth(true)
	}
	return machineFact(function, argument, l.machine)
}

func (l *library) wasCounted(name string) bool {
	bare, _ := splitKind(name)
	return slices.ContainsFunc(l.counted, func(counted string) bool {
		other, _ := splitKind(counted)
		return other == bare
	})
}

// machineFact answers what a formula asks about the machine, such as #SMT_on.
// It returns nil for any other name, and for a fact that is not known.
func machineFact(function, argument string, m *event.Machine) *formula.Expr {
	if m == nil {
		return nil
	}
	known := func(n int) *formula.Expr {
		if n == 0 {
			return nil
		}
		return formula.Number(float64(n))
	}
	switch function {
	case "#smt_on":
		return formula.Truth(m.SMT)
	case "#core_wide": // counts are of threads, which have a core to themselves only without SMT
		return formula.Truth(!m.SMT)
	case "#num_cpus", "#num_cpus_online":
		return known(len(m.CPUs))
	case "#slots":
		return known(m.Slots)
	case "has_event":
		return formula.Truth(has(m, argument))
	case "strcmp_cpuid_str":
		return formula.Truth(isRevisionOf(m.CPU, argument))
	}
	return nil
}

// isRevisionOf reports whether two arm64 MIDRs name one core, the first in the same revision or a later one.
func isRevisionOf(midr, since string) bool {
	const variantAndRevision = 0x00f0_000f
	have, err := strconv.ParseUint(midr, 0, 64)
	want, wantErr := strconv.ParseUint(since, 0, 64)
	return err == nil && wantErr == nil && have&^variantAndRevision == want&^variantAndRevision && have >= want
}

func has(m *event.Machine, name string) bool {
	if m == nil {
		return false
	}
	_, err := m.Identify(name)
	return err == nil
}
