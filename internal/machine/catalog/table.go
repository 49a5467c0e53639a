package catalog

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// An Event is one core event of one CPU.
type Event struct {
	Name            string
	PMU             string // one of a hybrid CPU's; empty for every type of core
	Config, Config1 uint64
	Counters        []int  // the general counters that can take it; nil when not said
	SAV             uint64 // the vendor's default; 0 when not said
	Errata          []string

	Fixed      bool // it is meant for a fixed counter
	Precise    bool // it has PEBS
	Address    bool // its PEBS records hold the data address
	Deprecated bool
	// Generic marks the code that the kernel programs for one of its generic
	// events. A Config of 0 means that it has none.
	Generic bool

	FileFacts
}

// FileFacts are what a JSON file says of an event beyond what the built-in tables keep.
type FileFacts struct {
	About         string
	PreciseUnsaid bool // it has neither a PEBS nor a Precise field
	// Unusable says why the kernel cannot program the event; nil if it can.
	Unusable error
}

// A Table is the events of one type of core.
type Table struct {
	events   []Event
	byName   map[string]int
	generics map[string]uint64
}

// ArmStandard is the table of the events that the Arm architecture names.
const ArmStandard = "arm-standard"

// Table unpacks the events of one of the model's PMUs.
func (c CPU) Table(pmu string) *Table {
	t := &Table{byName: map[string]int{}, generics: map[string]uint64{}}
	t.Add(unpack(c.Name), c.resolvePMU(pmu))
	return t
}

func unpack(name string) []Event {
	packed, err := tables.ReadFile("tables/" + name + ".tsv.gz")
	if err != nil {
		return nil
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	var text strings.Builder
	if err == nil {
		_, err = io.Copy(&text, r)
	}
	if err != nil {
		panic("catalog: the embedded table " + name + " is damaged: " + err.Error())
	}
	events := make([]Event, 0, strings.Count(text.String(), "\n"))
	for line := range strings.Lines(text.String()) {
		events = append(events, parseRow(strings.TrimSuffix(line, "\n")))
	}
	return events
}

// Add adds the events that belong to pmu. Each replaces any of the same name.
func (t *Table) Add(events []Event, pmu string) {
	for _, e := range events {
		name := key(e.Name)
		i, exists := t.byName[name]
		switch {
		case e.PMU != "" && e.PMU != pmu:
		case e.Generic:
			t.generics[e.Name] = e.Config
		case exists && strings.EqualFold(t.events[i].Name, e.Name):
			t.events[i] = e
		default:
			t.byName[name] = len(t.events)
			t.events = append(t.events, e)
		}
	}
}

// Events returns the table's events. The caller must not change them.
func (t *Table) Events() []Event { return t.events }

// key makes the spellings of perf, likwid and libpfm4 equal.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '.' || r == ':' {
			return '_'
		}
		return r
	}, strings.ToUpper(name))
}

// Find returns the event of that name, as perf, VTune or likwid would write it.
func (t *Table) Find(name string) (Event, bool) {
	name = key(name)
	for _, name := range strings.Fields(name + " " + otherNames[name] + " " + strings.TrimSuffix(name, "_PS")) {
		if i, ok := t.byName[key(name)]; ok {
			return t.events[i], true
		}
	}
	return Event{}, false
}

// ByCode returns the event with that encoding. Among several, it prefers a
// current name to a deprecated one, and then the first.
func (t *Table) ByCode(config, config1 uint64) (found Event, ok bool) {
	for _, e := range t.events {
		if e.Config == config && e.Config1 == config1 && (!ok || found.Deprecated && !e.Deprecated) {
			found, ok = e, true
		}
	}
	return found, ok
}

// Generic returns the code that the kernel programs for a generic event such as
// "cycles". It is 0 when the kernel has none; known is false when we cannot tell.
func (t *Table) Generic(name string) (config uint64, known bool) {
	config, known = t.generics[name]
	return config, known
}

// Row returns the event as a line of an embedded table.
func (e Event) Row() string {
	var counters uint64
	for _, counter := range e.Counters {
		counters |= 1 << counter
	}
	var flags string
	for i, set := range []bool{e.Fixed, e.Precise, e.Address, e.Deprecated, e.Generic} {
		if set {
			flags += "FPADG"[i : i+1]
		}
	}
	return fmt.Sprintf("%s\t%s\t%x\t%x\t%x\t%x\t%s\t%s\n", e.Name, e.PMU, e.Config, e.Config1, counters, e.SAV, flags, strings.Join(e.Errata, " "))
}

func parseRow(row string) Event {
	next := func() (field string) {
		field, row, _ = strings.Cut(row, "\t")
		return field
	}
	number := func() uint64 {
		n, _ := strconv.ParseUint(next(), 16, 64)
		return n
	}
	e := Event{Name: next(), PMU: next(), Config: number(), Config1: number()}
	for counter, mask := 0, number(); mask>>counter != 0; counter++ {
		if mask>>counter&1 != 0 {
			e.Counters = append(e.Counters, counter)
		}
	}
	e.SAV = number()
	flags := next()
	for i, flag := range []*bool{&e.Fixed, &e.Precise, &e.Address, &e.Deprecated, &e.Generic} {
		*flag = strings.Contains(flags, "FPADG"[i:i+1])
	}
	if row != "" {
		e.Errata = strings.Fields(row)
	}
	return e
}
