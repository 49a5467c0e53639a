// Package fieldcost sums a profile's events by the data that they touched, and
// says what follows for the layout of a struct.
package fieldcost

import (
	"cmp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/stats"
)

// The grains whose rows are data, not code.
const (
	ByField tally.Grain = "field"
	ByType  tally.Grain = "type"
	ByData  tally.Grain = "data"
)

// IsGrain reports whether Sum takes a grain.
func IsGrain(by tally.Grain) bool { return by == ByField || by == ByType || by == ByData }

// The reasons for which a sample has no name in one grain, beyond those that a profile stores.
const (
	OnlyVariable fields.Reason = "only the variable is known"
	OnlyField    fields.Reason = "only the field is known"
	InKernel     fields.Reason = "in the kernel"
	// NotExamined is for an event that no instruction causes, and for a profile made without fields.
	NotExamined fields.Reason = "not examined"
)

// A Cost holds sums of samples, one for each event that was asked for.
type Cost struct {
	// All is more than Reads and Writes where the kind of some access is unknown.
	All, Reads, Writes []stats.Estimate
	Samples            []*pprof.Sample
}

func newCost(events int) Cost {
	blank := func() []stats.Estimate { return make([]stats.Estimate, events) }
	return Cost{All: blank(), Reads: blank(), Writes: blank()}
}

func (c *Cost) add(s *pprof.Sample, kind fields.Kind, events []tally.Event) {
	c.Samples = append(c.Samples, s)
	for i := range events {
		e := &events[i]
		e.AddTo(&c.All[i], s)
		if kind == fields.Load {
			e.AddTo(&c.Reads[i], s)
		} else if kind.Writes() {
			e.AddTo(&c.Writes[i], s)
		}
	}
}

// costlierFirst orders by the first event, then by the next.
func costlierFirst(a, b Cost) int {
	return slices.CompareFunc(a.All, b.All, func(x, y stats.Estimate) int { return cmp.Compare(y.Value, x.Value) })
}

// A Subject is what one row stands for. It has either a Name or a reason for having none.
type Subject struct {
	// Name is the field with its type, the type, or the variable.
	Name    string
	Unnamed fields.Reason
	Type    string
	// Offset and Size are known where Placed is set. They keep apart what has one name in two builds.
	Offset, Size int64
	Placed       bool
}

// A Row holds the sums of one subject.
type Row struct {
	Subject
	Cost
}

// Sum returns the rows that hold some of the events, the costliest first.
// Unattributed samples belong to no row.
func Sum(samples []*pprof.Sample, layouts *fields.Layouts, events []tally.Event, by tally.Grain) []Row {
	var rows []Row
	index := map[Subject]int{}
	for _, s := range samples {
		if !holdsAny(s, events) {
			continue
		}
		access := layouts.Of(s)
		subject := subjectOf(access, by)
		if subject.Name == "" {
			subject.Unnamed = whyUnnamed(s, access)
		}
		n, ok := index[subject]
		if !ok {
			n, index[subject] = len(rows), len(rows)
			rows = append(rows, Row{subject, newCost(len(events))})
		}
		rows[n].add(s, access.Kind, events)
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(costlierFirst(a.Cost, b.Cost), strings.Compare(a.Name, b.Name), cmp.Compare(a.Unnamed, b.Unnamed),
			cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size))
	})
	return rows
}

func holdsAny(s *pprof.Sample, events []tally.Event) bool {
	var sum stats.Estimate
	for i := range events {
		events[i].AddTo(&sum, s)
	}
	return sum.Value != 0 && !pprofio.IsUnattributed(s)
}

func subjectOf(a fields.Access, by tally.Grain) Subject {
	switch {
	case by == ByData:
		return Subject{Name: a.Data}
	case a.Layout == nil:
		return Subject{}
	case a.Layout.ID == "": // the profile has lost the layout
		return Subject{Name: a.Name()}
	case by == ByType:
		return Subject{Name: a.Layout.Name, Type: a.Layout.Name, Size: a.Layout.Size, Placed: true}
	}
	return Subject{Name: a.Name(), Type: a.Layout.Name, Offset: a.Field.Offset, Size: a.Field.Size, Placed: true}
}

func whyUnnamed(s *pprof.Sample, a fields.Access) fields.Reason {
	switch {
	case a.Unnamed != "":
		return a.Unnamed
	case a.Layout != nil:
		return OnlyField
	case a.Data != "":
		return OnlyVariable
	case tally.InKernel(s):
		return InKernel
	}
	return NotExamined
}

// Examined reports whether any sample was asked for its data. One of a profile
// made without fields may still have the variable at a sampled address.
func Examined(samples []*pprof.Sample, by tally.Grain) bool {
	var none fields.Layouts
	return slices.ContainsFunc(samples, func(s *pprof.Sample) bool {
		a := none.Of(s)
		return a.Kind != "" || a.Unnamed != "" || a.Layout != nil || by == ByData && a.Data != ""
	})
}
