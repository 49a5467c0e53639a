package metric

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/sampler/event"
)

// maxTerms bounds the chosen metrics together, since each holds a copy of those that it refers to.
const maxTerms = 1 << 20

// A Choice is what a user asked for.
type Choice struct {
	Names       []string // metrics and groups, built in or from Files
	Definitions []string // NAME=EXPR
	Files       []string // in perf's metric JSON
	// Counted names the events of counts that already exist. Their machine had them, whatever the catalog says.
	Counted []string
}

// Select returns the metrics that are named and those that are defined.
// Without names, it takes all that the files hold. m may be nil.
func Select(m *event.Machine, choice Choice) ([]Metric, error) {
	if len(choice.Names)+len(choice.Definitions)+len(choice.Files) == 0 {
		return nil, nil
	}
	var chosen, own []*definition
	known := builtinDefinitions(m)
	for _, path := range choice.Files {
		inFile, err := readFile(path)
		if err != nil {
			return nil, err
		}
		known = append(known, inFile...)
		if len(choice.Names) == 0 {
			chosen = append(chosen, inFile...)
		}
	}
	for _, source := range choice.Definitions {
		d, err := parseDefinition(source)
		if err != nil {
			return nil, err
		}
		d.named = true
		own = append(own, d)
	}
	known = append(known, own...)
	var unknown []error
	for _, name := range choice.Names {
		named, err := pick(strings.TrimSpace(name), known, m)
		chosen, unknown = append(chosen, named...), append(unknown, err)
	}
	if err := errors.Join(unknown...); err != nil {
		return nil, err
	}
	l := newLibrary(m, known)
	l.counted = choice.Counted
	return l.prepareAll(append(chosen, own...))
}

func pick(name string, known []*definition, m *event.Machine) ([]*definition, error) {
	var named []*definition
	var names []string
	same := func(other string) bool { return strings.EqualFold(name, other) }
	for _, d := range known {
		byName := same(d.Name) || same(d.core+"/"+d.Name)
		if byName || slices.ContainsFunc(d.groups, same) {
			d.named = d.named || byName
			named = append(named, d)
		}
		names = append(append(names, d.Name), d.groups...)
	}
	if len(named) > 0 {
		return named, nil
	}
	if slices.ContainsFunc(builtins(), func(b builtin) bool { return same(b.name) || same(b.group) }) {
		where := "this CPU"
		if m != nil && m.Name != "" {
			where = m.Name
		}
		return nil, fmt.Errorf("metric %s needs events that %s lacks; define your own with --metric 'NAME=EXPR'", name, where)
	}
	slices.Sort(names)
	hint := didYouMean(text.Nearest(name, slices.Compact(names)))
	return nil, fmt.Errorf("unknown metric %q%s; hwprof list shows the metrics, and --metric 'NAME=EXPR' defines one", name, hint)
}

// prepareAll leaves out repeats, and definitions such as #num_packages=2 that only supply a fact.
func (l *library) prepareAll(chosen []*definition) ([]Metric, error) {
	var metrics []Metric
	taken := map[libraryKey]bool{}
	terms := 0
	for _, d := range chosen {
		if taken[d.key()] || strings.HasPrefix(d.Name, "#") {
			continue
		}
		taken[d.key()] = true
		m, err := l.prepare(l.byName[d.key()])
		if err == nil {
			err = l.checkDashes(m)
		}
		if err != nil {
			return nil, err
		}
		terms += m.program.Size()
		if terms > maxTerms {
			return nil, fmt.Errorf("the metrics have more than the limit of %d terms; pick some with -M", maxTerms)
		}
		metrics = append(metrics, m)
	}
	return metrics, nil
}

// checkDashes catches cycles-instructions, which reads as one name.
func (l *library) checkDashes(m Metric) error {
	exists := func(name string) bool {
		return l.byName[libraryKey{name: strings.ToLower(name)}] != nil || l.wasCounted(name) || has(l.machine, name)
	}
	for _, name := range m.Events() {
		dashes := strings.Count(name, "-")
		if dashes == 0 || dashes > 8 || exists(name) {
			continue
		}
		for i, r := range name {
			if r == '-' && exists(name[:i]) && exists(name[i+1:]) {
				return fmt.Errorf("metric %s: %s reads as one event; to subtract, write %s - %s", m.Name, name, name[:i], name[i+1:])
			}
		}
	}
	return nil
}
