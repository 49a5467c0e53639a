package topdown

import (
	"hash/maphash"
	"maps"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
)

// A writer makes the samples of the new profile.
type writer struct {
	shape   shape
	types   []*pprof.ValueType
	from    []int // for each type, its column in the old profile, or -1 if it is derived
	columns []int // for each node, its column, or -1 if it has no sample type
	same    bool  // the old samples fit the new types
	totals  []float64

	seed   maphash.Seed
	labels map[uint64]map[string][]string
}

func newWriter(m *Model, old []*pprof.ValueType, readings []*evaluation) *writer {
	w := &writer{shape: m.shape, totals: make([]float64, len(m.shape)), seed: maphash.MakeSeed(), labels: map[uint64]map[string][]string{}}
	keep := func(wanted func(*pprof.ValueType) bool) {
		for i, t := range old {
			if wanted(t) {
				w.types, w.from = append(w.types, t), append(w.from, i)
			}
		}
	}
	measured := func(i int) bool {
		return slices.ContainsFunc(readings, func(r *evaluation) bool { return r.measured[i] })
	}
	keep(func(t *pprof.ValueType) bool { return !IsDerived(t.Type) && !isSampleCount(t) })
	for i, p := range m.shape {
		written := measured(i)
		switch {
		case p.isRest() && p.parent == 0:
			written = slices.ContainsFunc(readings, func(r *evaluation) bool { return r.measured[0] && !r.hasAllOfLevel1() })
		case p.isRest():
			written = slices.ContainsFunc(m.shape[p.parent].named(), measured)
		}
		w.columns = append(w.columns, -1)
		if written {
			w.columns[i] = len(w.types)
			w.types, w.from = append(w.types, &pprof.ValueType{Type: prefix + p.key, Unit: m.Unit}), append(w.from, -1)
		}
	}
	keep(isSampleCount)
	w.same = slices.EqualFunc(old, w.types, func(a, b *pprof.ValueType) bool { return a.Type == b.Type })
	return w
}

// reshape returns the input samples with a value for each of the new types.
func (w *writer) reshape(inputs []*pprof.Sample) []*pprof.Sample {
	if w.same {
		return slices.Clip(inputs)
	}
	samples := w.allocate(len(inputs))
	for n, old := range inputs {
		s := samples[n]
		s.Location, s.Label, s.NumLabel, s.NumUnit = old.Location, old.Label, old.NumLabel, old.NumUnit
		for i, from := range w.from {
			if from >= 0 {
				s.Value[i] = old.Value[from]
			}
		}
	}
	return samples
}

func (w *writer) allocate(n int) []*pprof.Sample {
	width := len(w.types)
	pointers, samples, values := make([]*pprof.Sample, n), make([]pprof.Sample, n), make([]int64, n*width)
	for i := range samples {
		pointers[i], samples[i].Value = &samples[i], values[i*width:][:width:width]
	}
	return pointers
}

func (w *writer) appendDerived(samples []*pprof.Sample, l *codeIndex) []*pprof.Sample {
	const maxSlots = 1 << 62
	derived := w.allocate(len(l.carriers))
	values := make([]int64, len(w.shape))
	for n, c := range l.carriers {
		split := c.line.split
		if c.stack != nil {
			split = c.stack.split
		}
		values[0] = int64(min(maxSlots, float64(c.sample.Value[l.columns[0]])*c.line.function.slotsPerClock+0.5))
		w.shape.apportion(split, values)
		s := derived[n]
		s.Location, s.Label, s.NumLabel, s.NumUnit = c.sample.Location, w.relabel(c.sample.Label), c.sample.NumLabel, c.sample.NumUnit
		for i, column := range w.columns {
			w.totals[i] += float64(values[i])
			if column >= 0 {
				s.Value[column] = values[i]
			}
		}
	}
	return append(samples, derived...)
}

// relabel returns the labels with event=topdown. Samples that have equal labels share the result.
func (w *writer) relabel(old map[string][]string) map[string][]string {
	var hash uint64
	for key, values := range old {
		for i, value := range values {
			hash += maphash.Comparable(w.seed, [2]string{key, value}) * uint64(2*i+1)
		}
	}
	labels := w.labels[hash]
	if labels == nil {
		labels = map[string][]string{}
		maps.Copy(labels, old)
		labels[schema.LabelEvent] = []string{schema.Topdown}
		w.labels[hash] = labels
	}
	return labels
}
