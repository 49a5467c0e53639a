// Package counts holds tables of event counts, whoever took them: the input of
// the audit, of metrics and of top-down analysis.
package counts

import (
	"slices"
	"strings"
)

// A Count is one event's figure in a table.
type Count struct {
	Name    string   // as the user or the other tool wrote it
	Event   string   // the name that this CPU's catalog or the kernel gives it; empty when unknown
	Aliases []string // other names for the same event, such as L1_MISS

	Measured bool // false when the event never ran or is not supported
	Value    float64
}

// A Table is a set of counts of one piece of work.
type Table struct {
	Counts []Count
	// Elapsed and CPUTime are in seconds, and 0 when unknown.
	Elapsed, CPUTime float64
}

// Find returns the count that goes by name, in any letter case.
func (t *Table) Find(name string) (Count, bool) {
	same := func(other string) bool { return strings.EqualFold(name, other) }
	i := slices.IndexFunc(t.Counts, func(c Count) bool { return same(c.Name) })
	if i < 0 {
		i = slices.IndexFunc(t.Counts, func(c Count) bool { return same(c.Event) || slices.ContainsFunc(c.Aliases, same) })
	}
	if i < 0 {
		return Count{}, false
	}
	return t.Counts[i], true
}
