package eventinfo

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/sampler/event"
)

// A List is the events of a machine.
type List struct {
	CPU      string  `json:"cpu"`
	CPUName  string  `json:"cpu_name"`
	Counters bool    `json:"counters"`
	Events   []Entry `json:"events"`

	searched bool
	nearest  []string
}

// An Entry is one name in a List.
type Entry struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind"`
	Event     string   `json:"event,omitempty"`
	About     string   `json:"about,omitempty"`
	Precise   bool     `json:"precise"`
	Available bool     `json:"available"`
	CoreTypes []string `json:"core_types,omitempty"`
}

// kinds has the title of each kind of entry.
var kinds = [][2]string{
	{"alias", "Portable aliases"}, {"software", "Software events"}, {"generic", "The kernel's generic hardware events"},
	{"vendor", "This CPU's own events"}, {"pmu", "Events named in sysfs"}, {"tracepoint", "Tracepoints"},
	{"metric", "Metrics"}, {"topdown", "Top-down categories"},
}

func (e Entry) has(word string) bool {
	fold := func(s string) string { return separators.Replace(strings.ToLower(s)) }
	// "topdown" is also a part of many events' names.
	word = fold(word)
	if word != "topdown" && slices.ContainsFunc(kinds, func(kind [2]string) bool { return kind[0] == word }) {
		return e.Kind == word
	}
	return strings.Contains(fold(e.Name+" "+e.Event+" "+e.About), word)
}

var separators = strings.NewReplacer("-", "_", ".", "_", ":", "_")

// Search lists the events whose name, meaning or kind has every one of words.
func Search(m *event.Machine, words []string) List {
	list := List{CPU: m.CPU, CPUName: m.Name, Counters: m.HasCounters(), Events: []Entry{}, searched: len(words) > 0}
	var names []string
	var entries []Entry
	for _, e := range m.List() {
		entries = append(entries, Entry(e))
	}
	for _, e := range append(entries, formulaEntries(m, metric.Builtin(m))...) {
		names = append(names, e.Name)
		if !slices.ContainsFunc(words, func(word string) bool { return !e.has(word) }) {
			list.Events = append(list.Events, e)
		}
	}
	if len(list.Events) == 0 {
		list.nearest = text.Nearest(strings.Join(words, "_"), names)
	}
	return list
}

// Write prints the list as text. Without a search, the kinds that run into
// hundreds of names are only counted.
func (l List) Write(w io.Writer) error {
	s := newSheet(w)
	s.printf("CPU: %s\n", cpuTitle(l.CPU, l.CPUName))
	if !l.Counters {
		s.printf("This machine has no hardware counters.\n")
	}
	for _, kind := range kinds {
		entries := slices.DeleteFunc(slices.Clone(l.Events), func(e Entry) bool { return e.Kind != kind[0] })
		switch {
		case len(entries) == 0:
		case !l.searched && kind[0] != "alias" && kind[0] != "software":
			s.printf("\n%s: %s; see hwprof list %s\n", kind[1], text.Plural(len(entries), "name"), kind[0])
		default:
			s.printf("\n%s:\n", kind[1])
			for _, e := range entries {
				s.rows.Add(e.Name, e.remarks())
			}
		}
	}
	switch {
	case len(l.nearest) > 0:
		s.printf("\nNo event matches. Did you mean %s?\n", text.Safe(strings.Join(l.nearest, " or ")))
	case len(l.Events) == 0:
		s.printf("\nNo event matches.\n")
	case !l.searched:
		s.printf("\nAlso: raw codes (r08d1, cpu/event=0xd1,umask=0x08/) and watchpoints (mem:0xADDR/8:w).\n")
		s.printf("hwprof list WORD searches all names, and hwprof explain NAME tells more.\n")
	}
	return s.flush()
}

func (e Entry) remarks() string {
	var tags []string
	switch {
	case !e.Available:
		tags = append(tags, "not here")
	case e.Precise:
		tags = append(tags, "precise")
	}
	if len(e.CoreTypes) == 1 {
		tags = append(tags, e.CoreTypes[0]+" only")
	}
	if e.Available && e.Event != "" && len(e.CoreTypes) < 2 && !strings.Contains(e.Event, "+") {
		tags = append(tags, e.Event)
	}
	if len(tags) == 0 {
		return e.About
	}
	return strings.TrimSpace(e.About + " [" + strings.Join(tags, ", ") + "]")
}

// Complete returns the ways to finish the last name of a list of specs.
func Complete(m *event.Machine, typed string) []string {
	start := strings.LastIndex(typed, ",") + 1
	var choices []string
	for _, e := range m.List() {
		// A shell drops a choice that does not start with the very letters typed.
		if n := len(typed) - start; e.Available && len(e.Name) >= n && strings.EqualFold(e.Name[:n], typed[start:]) {
			rest := e.Name[n:]
			if typed[start:] != e.Name[:n] && typed[start:] == strings.ToLower(typed[start:]) {
				rest = strings.ToLower(rest)
			}
			choices = append(choices, strings.TrimSuffix(typed+rest+"\t"+text.Safe(e.About), "\t"))
		}
	}
	return choices
}

// CPUs is the models of the catalog.
type CPUs struct {
	CPUs []CPU `json:"cpus"`
}

// A CPU is one of them.
type CPU struct {
	Name   string `json:"name"`
	ID     string `json:"id"`
	Design string `json:"design"`
}

// ListCPUs returns the models that --cpu takes.
func ListCPUs() CPUs {
	var cpus []CPU
	for _, c := range catalog.CPUs() {
		design := c.Design("cpu").Title
		for _, pmu := range c.HybridPMUs() {
			if pmu != catalog.BigCores {
				design += " and " + c.Design(pmu).Title
			}
		}
		cpus = append(cpus, CPU{c.Name, c.ID, design})
	}
	slices.SortStableFunc(cpus, func(a, b CPU) int {
		return cmp.Or(strings.Compare(b.ID[:1], a.ID[:1]), strings.Compare(a.Name, b.Name))
	})
	return CPUs{cpus}
}

// Write prints the models as text.
func (c CPUs) Write(w io.Writer) error {
	s := newSheet(w)
	s.rows = textColumns(3)
	s.rows.NoIndent = true
	for _, cpu := range c.CPUs {
		s.rows.Add(cpu.Name, cpu.ID, cpu.Design)
	}
	return s.flush()
}

// CPUNames returns the names of the models.
func CPUNames() []string {
	var names []string
	for _, cpu := range ListCPUs().CPUs {
		names = append(names, cpu.Name)
	}
	return slices.Compact(names)
}
