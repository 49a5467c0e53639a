package profile

import (
	"crypto/rand"
	"math"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/sampler/event"
)

// An assembly makes pprof's structs from a builder's sums, once.
type assembly struct {
	*sums
	plan *event.Plan
	opts Options
	// remainders is how many counters, one per thread and CPU, may have stopped short of the SAV.
	remainders    uint64
	dropped       []string
	stackFindings []Finding

	run     Run
	out     *pprof.Profile
	columns []int // by event; a latency event has the next column too
	code    *codeTable
}

func (a *assembly) profile(run Run) *Profile {
	run.Format, run.Timeline = formatVersion, a.opts.Timeline.Milliseconds()
	if run.ID == "" {
		run.ID = rand.Text()
	}
	if run.Source == Simulated { // a simulator's record stands for that many samples at a SAV of 1
		for i := range a.rows.rows {
			a.rows.rows[i].samples = a.rows.rows[i].period
		}
	}
	a.run = run
	a.out = &pprof.Profile{
		// pprof only compares profiles whose period types are equal.
		PeriodType:    &pprof.ValueType{Type: "events", Unit: "count"},
		Period:        1,
		DurationNanos: run.Elapsed,
		TimeNanos:     time.Now().UnixNano() - run.Elapsed,
	}
	a.addTypes()
	a.code = newCodeTable(a.out, &a.stacks)
	for i, sum := range a.addSamples() {
		account := a.account(&a.plan.Events[i], sum)
		a.addUnattributed(i, account.Unattributed)
		a.run.Events = append(a.run.Events, account)
	}
	leafSamples := a.leafSamples()
	a.code.putMainFirst(leafSamples)
	a.run.Findings = slices.Concat(a.planFindings(), a.coreTypeFindings(), run.Findings, a.stackFindings, a.trackingFindings(), a.symbolFindings(leafSamples))
	a.run.classify()
	return &Profile{Pprof: a.out, Runs: []Run{a.run}}
}

func (a *assembly) addTypes() {
	a.columns = make([]int, len(a.plan.Events))
	add := func(name, unit string) {
		a.out.SampleType = append(a.out.SampleType, &pprof.ValueType{Type: name, Unit: unit})
	}
	// Latency stands first, because pprof -mean divides by the first value.
	for _, latency := range []bool{true, false} {
		for i, e := range a.plan.Events {
			if e.Latency != latency {
				continue
			}
			a.columns[i] = len(a.out.SampleType)
			add(e.Name, e.Unit)
			if latency {
				add(e.Name+schema.LatencySuffix, "cycles")
			}
			if i == 0 {
				a.out.DefaultSampleType = a.out.SampleType[len(a.out.SampleType)-1].Type
			}
		}
	}
	add(schema.Samples, "count")
}

func (a *assembly) addSamples() []eventSum {
	labels := make([]labelSet, len(a.rows.tags.values))
	for i, t := range a.rows.tags.values {
		labels[i] = a.labels(t)
	}
	sums := make([]eventSum, len(a.plan.Events))
	unrounded := make([]float64, len(a.plan.Events))
	for _, r := range a.rows.rows {
		t := &a.rows.tags.values[r.tag]
		sum, attr := &sums[t.event], &a.attrs[t.attr]
		// Carrying the rounding along keeps the rows' total at Σ period × scale.
		value := r.period
		if scale := attr.scale(); scale != 1 {
			unrounded[t.event] += float64(r.period) * scale
			value = uint64(math.Round(unrounded[t.event]))
			unrounded[t.event] -= float64(value)
		}
		sum.samples, sum.period, sum.attributed = sum.samples+r.samples, sum.period+r.period, sum.attributed+value

		s := a.addSample(labels[r.tag], a.code.stack(r.stack))
		column := a.columns[t.event]
		s.Value[column], s.Value[len(s.Value)-1] = int64(value), int64(r.samples)
		if a.plan.Events[t.event].Latency {
			s.Value[column+1] = int64(attr.scaled(r.cycles))
		}
	}
	return sums
}

func (a *assembly) addSample(labels labelSet, stack []*pprof.Location) *pprof.Sample {
	s := &pprof.Sample{
		Location: stack, Value: make([]int64, len(a.out.SampleType)),
		Label: labels.texts, NumLabel: labels.numbers, NumUnit: labels.units,
	}
	a.out.Sample = append(a.out.Sample, s)
	return s
}

func (a *assembly) addUnattributed(event int, u Unattributed) {
	for _, cause := range []struct {
		leaf  string
		value uint64
	}{{schema.BelowSAV, u.BelowSAV}, {schema.Lost, u.Lost}, {schema.KernelTime, u.KernelTime}} {
		if cause.value > 0 {
			stack := []*pprof.Location{a.code.marker(cause.leaf), a.code.marker(schema.Unattributed)}
			a.addSample(a.runLabels(event), stack).Value[a.columns[event]] = int64(cause.value)
		}
	}
}

// leafSamples counts the samples taken at each place.
func (a *assembly) leafSamples() []uint64 {
	counts := make([]uint64, len(a.stacks.places.values))
	for _, r := range a.rows.rows {
		counts[a.stacks.frames(r.stack)[0]] += r.samples
	}
	return counts
}
