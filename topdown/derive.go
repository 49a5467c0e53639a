package topdown

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// Derive adds the tree to a profile that holds the model's events, in place of
// any that it had, and returns the tree of its totals.
//
// Each measured node becomes a sample type, and each sample of the clock event
// (cycles, or slots) gets a derived sample with the same stack. In every such
// sample the values are not negative and the children add up to their parent
// exactly. The formulas are applied to whole functions; lines and then stacks
// are fitted to those totals.
//
// Derive gives p new slices of samples and types, and changes no existing
// sample. After an error, p is as it was.
func (m *Model) Derive(p *profile.Profile) (*Node, error) {
	m = m.suitedToProfile(p.Pprof)
	inputs := slices.DeleteFunc(slices.Clone(p.Pprof.Sample), func(s *pprof.Sample) bool {
		return slices.Contains(s.Label[schema.LabelEvent], schema.Topdown)
	})
	readings, err := m.readProfile(p, inputs)
	if err != nil {
		return nil, err
	}
	w := newWriter(m, p.Pprof.SampleType, readings)
	samples := w.reshape(inputs)
	var clocks []string
	for _, r := range readings {
		if r.measured[0] {
			l := newCodeIndex(r, inputs, slices.IndexFunc(p.Pprof.SampleType, isSampleCount))
			l.solve()
			samples = w.appendDerived(samples, l)
			clocks = append(clocks, p.Pprof.SampleType[r.columns[0]].Type)
		}
	}
	p.Pprof.Sample, p.Pprof.SampleType = samples, w.types
	if !slices.ContainsFunc(w.types, func(t *pprof.ValueType) bool { return t.Type == p.Pprof.DefaultSampleType }) && p.Pprof.DefaultSampleType != "" {
		p.Pprof.DefaultSampleType = w.types[0].Type
	}
	root := m.tree(readings, w.totals)
	root.Events = clocks
	return root, nil
}

func isSampleCount(t *pprof.ValueType) bool { return t.Type == schema.Samples }

// readProfile evaluates each core type on the profile's totals.
func (m *Model) readProfile(p *profile.Profile, inputs []*pprof.Sample) ([]*evaluation, error) {
	totals := make([]Count, len(p.Pprof.SampleType))
	for _, s := range inputs {
		for i, value := range s.Value {
			if value < 0 {
				return nil, errors.New("top-down cannot be derived from a difference; derive it in each profile, then compare those")
			}
			totals[i].Value += float64(value)
		}
	}
	recorded := counts.Totals(p.Runs)
	runs := make([]int, len(totals)) // in how many each event was measured
	for i, t := range p.Pprof.SampleType {
		if IsDerived(t.Type) {
			continue
		}
		totals[i].Name = t.Type
		total := counts.TotalOf(recorded, t.Type)
		totals[i].Event, runs[i] = total.Event.Event, total.Measured
	}
	table := m.table(totals)
	var readings []*evaluation
	for _, c := range m.cores {
		for i := range table.Counts {
			table.Counts[i].Measured = totals[i].Name != "" && (runs[i] > 0 || len(p.Runs) == 0)
		}
		// In a merged profile, an event that other runs have would be too low or too high against the clock.
		clock := c.read(table).columns[0]
		if clock >= 0 {
			for i := range table.Counts {
				table.Counts[i].Measured = table.Counts[i].Measured && runs[i] == runs[clock]
			}
		}
		readings = append(readings, c.read(table))
	}
	return readings, m.checkLevel1(readings)
}

func (m *Model) checkLevel1(readings []*evaluation) error {
	var missing []string
	for _, r := range readings {
		for _, i := range m.shape[0].named() {
			// A constant, such as SMT contention without SMT, is no measurement.
			if r.measured[i] && r.raw[i] > 0 || r.measured[0] && r.hasAllOfLevel1() {
				return nil
			}
			missing = appendNew(missing, r.missing(i)...)
		}
	}
	if len(missing) == 0 {
		return fmt.Errorf("the profile has too few samples for the %s; record a longer run", m.Title)
	}
	return fmt.Errorf("the profile lacks %s, which the %s needs; record it with --topdown", strings.Join(missing, ", "), m.Title)
}
