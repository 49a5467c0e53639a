package tally

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
)

// Parts split some of a row's own sums by name. Each has one sum for each event.
type Parts map[string][]stats.Estimate

func (p *Parts) add(name string, events []Event, held []int, s *pprof.Sample) {
	if name == "" {
		return
	}
	if *p == nil {
		*p = Parts{}
	}
	sums := (*p)[name]
	if sums == nil {
		sums = make([]stats.Estimate, len(events))
		(*p)[name] = sums
	}
	for _, i := range held {
		events[i].AddTo(&sums[i], s)
	}
}

// Largest returns the part that has most of an event, or "" if none has any.
func (p Parts) Largest(event int) (name string, sum stats.Estimate) {
	for other, sums := range p {
		if sums[event].Value > sum.Value || sums[event].Value == sum.Value && other < name {
			name, sum = other, sums[event]
		}
	}
	return name, sum
}

// dataOf returns the field that a sample touched, or else the variable. A region, such as [heap], names no data.
func dataOf(s *pprof.Sample) string {
	field := pprofio.Label(s, schema.LabelField)
	if field != "" {
		return field
	}
	variable := pprofio.Label(s, schema.LabelData)
	if !schema.IsRegion(variable) {
		return variable
	}
	return ""
}
