// Package merge sums profiles: the ranks of a job, hosts, repeats or passes.
package merge

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/profile"
)

var errNothing = errors.New("there is no profile to merge")

// Profiles sums profiles, which it leaves unchanged.
//
// The result has every sample type of any input, in the order first seen, with
// samples last. It keeps each run's metadata, and gains a finding where the
// runs disagree about their events. Its time is the earliest and its duration
// the sum. The same run given twice is an error.
func Profiles(ps ...*profile.Profile) (*profile.Profile, error) {
	if len(ps) == 0 {
		return nil, errNothing
	}
	m := newMerger()
	for i, p := range ps {
		if err := m.add(fmt.Sprintf("profile %d", i+1), p); err != nil {
			return nil, err
		}
	}
	return m.finish(), nil
}

// Files is Profiles for files, of which it holds only a few at a time. A
// single file is returned as it is. It also refuses files that differ in --blame, which
// the runs of one recording cannot.
func Files(paths []string) (*profile.Profile, error) {
	switch len(paths) {
	case 0:
		return nil, errNothing
	case 1:
		p, err := profile.ReadFile(paths[0])
		if err != nil {
			return nil, err
		}
		return p, RefuseDifference(paths[0], p)
	}
	m, blames := newMerger(), blameHolders{}
	err := Each(paths, func(path string, p *profile.Profile) error {
		return cmp.Or(m.add(path, p), blames.add(path, p.Runs))
	})
	if err != nil {
		return nil, err
	}
	return m.finish(), nil
}

// maxReadAhead is enough readers to keep the one goroutine that sums busy.
const maxReadAhead = 4

// Each visits the profiles at paths in order, while it reads the next few. It
// refuses a path that is given twice.
func Each(paths []string, visit func(path string, p *profile.Profile) error) error {
	seen := map[string]bool{}
	for _, path := range paths {
		if seen[filepath.Clean(path)] {
			return fmt.Errorf("%s is given twice, which would count it twice; name it once", path)
		}
		seen[filepath.Clean(path)] = true
	}
	type result struct {
		p   *profile.Profile
		err error
	}
	ahead := min(runtime.GOMAXPROCS(0), maxReadAhead)
	var pending []chan result
	for i, path := range paths {
		for len(pending) <= ahead && i+len(pending) < len(paths) {
			done, next := make(chan result, 1), paths[i+len(pending)]
			pending = append(pending, done)
			go func() {
				p, err := profile.ReadFile(next)
				done <- result{p, err}
			}()
		}
		read := <-pending[0]
		pending = pending[1:]
		if read.err != nil {
			return read.err
		}
		if err := visit(path, read.p); err != nil {
			return err
		}
	}
	return nil
}

type merger struct {
	out      *pprof.Profile
	samples  *sampleTable
	ledger   Ledger
	caches   eventCaches
	sources  source.Fingerprints
	comments map[string]bool
	// standIns holds a run for each input that has none.
	standIns []profile.Run
}

func newMerger() *merger {
	out := &pprof.Profile{}
	return &merger{out: out, samples: newSampleTable(out), caches: eventCaches{}, sources: source.Fingerprints{}, comments: map[string]bool{}}
}

// RefuseDifference returns an error if the named profile is one profile less
// another. Its values are no counts, so neither sums nor shares of them mean anything.
func RefuseDifference(name string, p *profile.Profile) error {
	if !tally.IsDifference(p) {
		return nil
	}
	return fmt.Errorf("%s is the difference of two profiles, not a recording; name recordings, or see it with hwprof view", name)
}

func (m *merger) add(name string, p *profile.Profile) error {
	if err := RefuseDifference(name, p); err != nil {
		return err
	}
	if err := m.caches.add(name, p.Runs); err != nil {
		return err
	}
	if err := m.ledger.Add(name, p.Runs); err != nil {
		return err
	}
	columns, err := m.columns(name, p.Pprof)
	if err != nil {
		return err
	}
	if len(p.Runs) == 0 {
		m.standIns = append(m.standIns, standIn(p))
	}
	m.addHeader(p.Pprof)
	m.samples.add(p.Pprof, columns)
	return nil
}

// columns returns the place of each of in's sample types in the result.
func (m *merger) columns(name string, in *pprof.Profile) ([]int, error) {
	columns := make([]int, len(in.SampleType))
	for i, t := range in.SampleType {
		column := slices.IndexFunc(m.out.SampleType, func(have *pprof.ValueType) bool { return have.Type == t.Type })
		if column < 0 {
			column = len(m.out.SampleType)
			m.out.SampleType = append(m.out.SampleType, &pprof.ValueType{Type: t.Type, Unit: t.Unit})
		}
		if unit := m.out.SampleType[column].Unit; unit != t.Unit {
			return nil, fmt.Errorf("%s has %s in %s, and an earlier profile has it in %s; record one of them under another name (:name=TEXT)",
				name, t.Type, t.Unit, unit)
		}
		columns[i] = column
	}
	return columns, nil
}

func (m *merger) addHeader(in *pprof.Profile) {
	out := m.out
	if out.DefaultSampleType == "" && len(in.SampleType) > 0 {
		// Without a default pprof takes the last type, which samples is about to become.
		out.DefaultSampleType = cmp.Or(in.DefaultSampleType, in.SampleType[len(in.SampleType)-1].Type)
	}
	if out.PeriodType == nil && in.PeriodType != nil {
		out.PeriodType = &pprof.ValueType{Type: in.PeriodType.Type, Unit: in.PeriodType.Unit}
	}
	if in.TimeNanos != 0 && (out.TimeNanos == 0 || in.TimeNanos < out.TimeNanos) {
		out.TimeNanos = in.TimeNanos
	}
	out.DurationNanos += in.DurationNanos
	out.Period = max(out.Period, in.Period)
	out.DropFrames = cmp.Or(out.DropFrames, in.DropFrames)
	out.KeepFrames = cmp.Or(out.KeepFrames, in.KeepFrames)
	out.DocURL = cmp.Or(out.DocURL, in.DocURL)
	for _, comment := range in.Comments {
		if !m.sources.AddComment(comment) && !m.comments[comment] {
			m.comments[comment] = true
			out.Comments = append(out.Comments, comment)
		}
	}
}

func (m *merger) finish() *profile.Profile {
	m.samples.finish()
	i := slices.IndexFunc(m.out.SampleType, func(t *pprof.ValueType) bool { return t.Type == schema.Samples })
	if i >= 0 {
		moveLast(m.out.SampleType, i)
		for _, s := range m.out.Sample {
			moveLast(s.Value, i)
		}
	}
	merged := &profile.Profile{Pprof: m.out, Runs: m.ledger.Runs}
	m.sources.Store(merged)
	addRuns(merged, m.standIns)
	return equalizeKernel(merged)
}

func moveLast[T any](list []T, i int) {
	moved := list[i]
	copy(list[i:], list[i+1:])
	list[len(list)-1] = moved
}
