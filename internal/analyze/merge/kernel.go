package merge

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/profile"
)

// UnevenKernel returns a note if some runs charged an event's kernel time to its
// callers and others did not. Their lines then mean different things, until
// WithoutKernelSamples has made them alike.
func UnevenKernel(runs []profile.Run) (note profile.Finding, uneven bool) {
	with, without := map[string]bool{}, map[string]bool{}
	for _, run := range runs {
		for _, e := range run.Events {
			if e.InKernel != nil {
				with[e.Name] = true
			} else {
				without[e.Name] = true
			}
		}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(with)), func(name string) bool { return !without[name] })
	return finding.New(rule.KernelSamples, profile.Note, names,
		"Only some of the runs sampled %s in the kernel, which takes privilege. So the lines hold user time alone. "+
			"To have the kernel's time on them too, record all runs with privilege.",
		strings.Join(names, ", ")), len(names) > 0
}

// HasKernelSamples reports whether any run charged kernel time to its callers.
func HasKernelSamples(runs []profile.Run) bool {
	return slices.ContainsFunc(runs, func(run profile.Run) bool {
		return slices.ContainsFunc(run.Events, func(e profile.Event) bool { return e.InKernel != nil })
	})
}

// WithoutKernelSamples returns p as an ordinary user would have recorded it: what
// lay under the leaf [kernel] is [kernel time] for a clock, which counts it either
// way, and is gone for cycles. It leaves p unchanged, and has all of p's locations.
func WithoutKernelSamples(p *profile.Profile) *profile.Profile {
	in := p.Pprof
	out := &pprof.Profile{
		SampleType: in.SampleType, DefaultSampleType: in.DefaultSampleType, Mapping: in.Mapping,
		Location: slices.Clone(in.Location), Function: slices.Clone(in.Function), Comments: in.Comments, DocURL: in.DocURL,
		DropFrames: in.DropFrames, KeepFrames: in.KeepFrames, TimeNanos: in.TimeNanos, DurationNanos: in.DurationNanos,
		PeriodType: in.PeriodType, Period: in.Period,
	}
	stack := []*pprof.Location{marker(out, schema.KernelTime), marker(out, schema.Unattributed)}
	sums := map[unattributedKey]*pprof.Sample{}
	hardware := hardwareEvents(p.Runs)
	for _, s := range in.Sample {
		if !tally.InKernel(s) {
			out.Sample = append(out.Sample, s)
			continue
		}
		key := keyOf(s)
		if hardware[key.event] {
			continue
		}
		if sums[key] == nil {
			sums[key] = withRunLabels(s)
			sums[key].Location, sums[key].Value = stack, make([]int64, len(s.Value))
			out.Sample = append(out.Sample, sums[key])
		}
		for i, value := range s.Value {
			if in.SampleType[i].Type != schema.Samples {
				sums[key].Value[i] += value
			}
		}
	}
	return &profile.Profile{Pprof: out, Runs: runsWithoutKernelSamples(p.Runs)}
}

func hardwareEvents(runs []profile.Run) map[string]bool {
	names := map[string]bool{}
	for _, run := range runs {
		for _, e := range run.Events {
			names[e.Name] = e.Hardware
		}
	}
	return names
}

// An unattributedKey holds the only labels that an unattributed sample has.
type unattributedKey struct{ event, run, host, rank string }

func keyOf(s *pprof.Sample) unattributedKey {
	label := func(key string) string { return strings.Join(s.Label[key], ",") }
	return unattributedKey{label(schema.LabelEvent), label(schema.LabelRun), label(schema.LabelHost), fmt.Sprint(s.NumLabel[schema.LabelRank])}
}

// withRunLabels returns an empty sample with those of s's labels that make its key.
func withRunLabels(s *pprof.Sample) *pprof.Sample {
	kept := &pprof.Sample{Label: map[string][]string{}}
	for _, key := range []string{schema.LabelEvent, schema.LabelRun, schema.LabelHost} {
		if values := s.Label[key]; values != nil {
			kept.Label[key] = values
		}
	}
	if rank := s.NumLabel[schema.LabelRank]; rank != nil {
		kept.NumLabel = map[string][]int64{schema.LabelRank: rank}
		kept.NumUnit = map[string][]string{schema.LabelRank: s.NumUnit[schema.LabelRank]}
	}
	return kept
}

// marker returns p's frame of a name that stands for no code, which it adds if need be.
func marker(p *pprof.Profile, name string) *pprof.Location {
	var lastLocation, lastFunction uint64
	for _, l := range p.Location {
		if l.Mapping == nil && len(l.Line) == 1 && l.Line[0].Function != nil && l.Line[0].Function.Name == name {
			return l
		}
		lastLocation = max(lastLocation, l.ID)
	}
	for _, f := range p.Function {
		lastFunction = max(lastFunction, f.ID)
	}
	function := &pprof.Function{ID: lastFunction + 1, Name: name}
	location := &pprof.Location{ID: lastLocation + 1, Line: []pprof.Line{{Function: function}}}
	p.Function, p.Location = append(p.Function, function), append(p.Location, location)
	return location
}

func runsWithoutKernelSamples(runs []profile.Run) []profile.Run {
	runs = slices.Clone(runs)
	for i := range runs {
		runs[i].Events = slices.Clone(runs[i].Events)
		for j := range runs[i].Events {
			e := &runs[i].Events[j]
			if e.InKernel == nil {
				continue
			}
			e.Samples -= min(e.InKernel.Samples, e.Samples)
			e.Attributed -= min(e.InKernel.Attributed, e.Attributed)
			switch {
			case !e.Hardware:
				e.Unattributed.KernelTime += e.InKernel.Attributed
			case e.Counted != nil:
				e.Counted = new(*e.Counted - min(e.InKernel.Attributed, *e.Counted))
				if e.CountKind == profile.Exact { // the kernel's part is known only from its samples
					e.CountKind = profile.Scaled
				}
			}
			e.InKernel = nil
		}
	}
	return runs
}

// equalizeKernel returns a sum whose lines mean the same in all its runs.
func equalizeKernel(sum *profile.Profile) *profile.Profile {
	note, uneven := UnevenKernel(sum.Runs)
	if !uneven {
		return sum
	}
	sum = WithoutKernelSamples(sum)
	sum.Runs[0].Findings = append(slices.Clip(sum.Runs[0].Findings), note)
	return sum
}
