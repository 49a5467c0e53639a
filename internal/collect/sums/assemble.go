package sums

import (
	"math"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/internal/collect/addrspace"
)

// An Assembly is sums in pprof's form, with their addresses symbolized.
type Assembly struct {
	Pprof  *pprof.Profile
	Events []EventSum // by index into the plan's events

	sums      *Sums
	run       RunLabels
	columns   []int // each event's index into a sample's values; a latency event has the next too
	mappings  map[*pprof.Mapping]*addrspace.Mapping
	locations []*pprof.Location // by index into stackTable.locations
	markers   map[string]*pprof.Location
	samples   []pprof.Sample // by row
}

// An EventSum totals an event's samples.
type EventSum struct {
	Samples uint64
	// Period is the sum of their periods, and Attributed that sum scaled up for multiplexing.
	Period, Attributed uint64
	// KernelSamples and KernelAttributed are the parts that were taken in kernel mode.
	KernelSamples, KernelAttributed uint64
	// Restored is the events that passed while the counter was throttled, and were added to the stacks sampled around then.
	Restored uint64
}

// Assemble makes pprof's structs. It reads symbols, which may take long.
func (s *Sums) Assemble(run RunLabels) *Assembly {
	a := &Assembly{
		Pprof: &pprof.Profile{
			// pprof only compares profiles whose period types are equal.
			PeriodType: &pprof.ValueType{Type: "events", Unit: "count"},
			Period:     1,
		},
		Events: make([]EventSum, len(s.plan.Events)), sums: s, run: run,
		mappings: map[*pprof.Mapping]*addrspace.Mapping{}, markers: map[string]*pprof.Location{},
	}
	s.restoreThrottled()
	s.splitShared()
	a.addSampleTypes()
	a.addCode()
	a.addSamples()
	a.putMainFirst()
	return a
}

func (a *Assembly) addSampleTypes() {
	events := a.sums.plan.Events
	a.columns = make([]int, len(events))
	add := func(name, unit string) {
		a.Pprof.SampleType = append(a.Pprof.SampleType, &pprof.ValueType{Type: name, Unit: unit})
	}
	// Latency stands first, because pprof -mean divides by the first value.
	for _, latency := range []bool{true, false} {
		for i, e := range events {
			if e.Latency != latency {
				continue
			}
			a.columns[i] = len(a.Pprof.SampleType)
			add(e.Name, e.Unit)
			if latency {
				add(schema.LatencyOf(e.Name), "cycles")
			}
			if i == 0 {
				a.Pprof.DefaultSampleType = a.Pprof.SampleType[len(a.Pprof.SampleType)-1].Type
			}
		}
	}
	add(schema.Samples, "count")
}

// addSamples makes one pprof sample of each row.
func (a *Assembly) addSamples() {
	rows, sets, width := a.sums.rows.rows, a.sums.labels.sets.values, len(a.Pprof.SampleType)
	labels := make([]pprofLabels, len(sets))
	for i, set := range sets {
		labels[i] = a.sampleLabels(set)
	}
	a.samples, a.Pprof.Sample = make([]pprof.Sample, len(rows)), make([]*pprof.Sample, len(rows))
	values, stackOf := make([]int64, len(rows)*width), a.pprofStacks()
	rounders := make([]rounder, len(a.Events))
	for i, row := range rows {
		set, l := &sets[row.labels], labels[row.labels]
		scale := a.sums.Attrs[set.attr].Scale()
		value := row.period
		if scale != 1 {
			value = rounders[set.event].round(float64(row.period) * scale)
		}
		sum := &a.Events[set.event]
		if set.restored {
			sum.Restored += value
		} else {
			sum.Samples += row.samples
			sum.Period += row.period
			sum.Attributed += value
			if set.inKernel {
				sum.KernelSamples += row.samples
				sum.KernelAttributed += value
			}
		}

		s := &a.samples[i]
		s.Location, s.Value = stackOf(row.stack), values[i*width:(i+1)*width:(i+1)*width]
		s.Label, s.NumLabel, s.NumUnit = l.texts, l.numbers, l.units
		column := a.columns[set.event]
		s.Value[column], s.Value[width-1] = int64(value), int64(row.samples)
		if a.sums.plan.Events[set.event].Latency {
			s.Value[column+1] = int64(account.Scale(row.cycles, scale))
		}
		a.Pprof.Sample[i] = s
	}
	if a.sums.Waits.IdleThreads > 0 || len(a.sums.shared) > 0 { // their samples have moved to other rows
		a.Pprof.Sample = slices.DeleteFunc(a.Pprof.Sample, func(s *pprof.Sample) bool { return slices.Max(s.Value) == 0 })
	}
}

// A rounder carries each rounding error over to the next value, so that the
// rounded values add up to their rounded sum.
type rounder struct{ carry float64 }

func (r *rounder) round(value float64) uint64 {
	rounded := max(math.Round(value+r.carry), 0)
	r.carry += value - rounded
	return uint64(rounded)
}

// AddUnattributed adds what an event's count holds beyond its samples for one
// cause, which names the leaf. It adds nothing for 0.
func (a *Assembly) AddUnattributed(event int, cause string, value uint64) {
	if value == 0 {
		return
	}
	l := a.eventLabels(event)
	s := &pprof.Sample{
		Location: []*pprof.Location{a.marker(cause), a.marker(schema.Unattributed)},
		Value:    make([]int64, len(a.Pprof.SampleType)),
		Label:    l.texts, NumLabel: l.numbers, NumUnit: l.units,
	}
	s.Value[a.columns[event]] = int64(value)
	a.Pprof.Sample = append(a.Pprof.Sample, s)
}
