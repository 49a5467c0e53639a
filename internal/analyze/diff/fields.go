package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/stats"
)

// A Field is one field in both builds, or a reason for which samples have none.
type Field struct {
	// Name has the type and its members, and is empty for a reason.
	Name    string        `json:"field,omitempty"`
	Type    string        `json:"type,omitempty"`
	Unnamed fields.Reason `json:"unnamed,omitempty"`
	// An offset is nil where that build's profiles do not have the field in just one place.
	Offset     *int64 `json:"offset"`
	BaseOffset *int64 `json:"base_offset"`
}

// sumFields returns a repeat's fields. They hold no samples, so that the profile can be let go.
func sumFields(samples []*pprof.Sample, layouts *fields.Layouts, events []tally.Event) []fieldcost.Row {
	rows := fieldcost.Sum(samples, layouts, events, fieldcost.ByField)
	for i := range rows {
		rows[i].Samples = nil
	}
	return rows
}

// addLayouts takes in a profile's layouts. To compare fields it must name some
// data, or every field of the other build would seem to have come or gone.
func (s *side) addLayouts(path string, p *pprof.Profile, opts Options) error {
	for _, layout := range fields.Read(p).All() {
		s.layouts.Add(layout)
	}
	namesData := func(sample *pprof.Sample) bool {
		a := s.layouts.Of(sample)
		return a.Kind != "" && a.Unnamed == ""
	}
	if opts.By != fieldcost.ByField || slices.ContainsFunc(p.Sample, namesData) {
		return nil
	}
	if !fieldcost.Examined(p.Sample, fieldcost.ByField) {
		return fmt.Errorf("%s has no fields: it is from another tool or an earlier hwprof, or has no sample that an instruction caused; record it again, or compare by line", path)
	}
	return fmt.Errorf("no sample in %s names a field or a variable; hwprof report --by field says why", path)
}

// sumFieldChanges is sumPlaces for fields, which pair by their names wherever they lie.
func (c *Comparison) sumFieldChanges() (places []align.Place, changes []change, found []*Field) {
	index := map[Field]int{}
	for n, s := range c.sides {
		for _, r := range s.repeats {
			sums := map[int][]stats.Estimate{} // a merged profile may have one name in two layouts
			for _, row := range r.fields {
				field := Field{Name: row.Name, Type: row.Type, Unnamed: row.Unnamed}
				at, ok := index[field]
				if !ok {
					at, index[field] = len(found), len(found)
					found = append(found, &field)
					for _, e := range c.events {
						changes = append(changes, change{e.base.blank, e.next.blank, e.noise})
					}
				}
				if sums[at] == nil {
					sums[at] = make([]stats.Estimate, len(r.events))
				}
				for column, part := range row.All {
					sums[at][column].Merge(part)
				}
			}
			for i, e := range c.events {
				column := tally.Index(r.events, e.name)
				if column < 0 || e.withoutLines || e.base.Derived {
					continue
				}
				for at, sum := range sums {
					both := &changes[at*len(c.events)+i]
					[2]*amount{&both.base, &both.next}[n].addRun(sum[column])
				}
			}
		}
	}
	base, next := offsets(&c.sides[0].layouts), offsets(&c.sides[1].layouts)
	for _, f := range found {
		f.BaseOffset, f.Offset = base[f.Name], next[f.Name]
		name := f.Name
		if name == "" {
			name = "[" + string(f.Unnamed) + "]"
		}
		places = append(places, align.Place{Function: &align.Function{Name: name}})
	}
	return places, changes, found
}

// namelessReasons are those behind which a field may hide.
var namelessReasons = []fields.Reason{fields.NoDebugInfo, fields.TypeLost, fields.UnknownInstruction, fieldcost.NotExamined}

// doubtLostNames marks the fields that may only have lost or gained their name, as after a build without -g: those
// where an opposite change in the unnamed rows matches half of their change or more. rows are of one event.
func doubtLostNames(rows []*row) {
	var nameless float64
	for _, r := range rows {
		if r.field != nil && slices.Contains(namelessReasons, r.field.Unnamed) {
			nameless += r.delta()
		}
	}
	for _, r := range rows {
		r.lostName = r.field != nil && r.field.Name != "" && r.delta() != 0 && -nameless/r.delta() >= 0.5
	}
}

// offsets returns where each field lies, sampled or not, or nil where types of one name disagree.
func offsets(layouts *fields.Layouts) map[string]*int64 {
	all := map[string]*int64{}
	for _, layout := range layouts.All() {
		for _, f := range layout.Fields {
			name := layout.Name + "." + f.Path
			known, seen := all[name]
			switch {
			case !seen:
				all[name] = &f.Offset
			case known != nil && *known != f.Offset:
				all[name] = nil
			}
		}
	}
	return all
}

// A fieldLabeller adds the labels that name a sample's data to those of a side. Samples of the same data share one map.
type fieldLabeller struct {
	ofSide map[string][]string
	byKey  map[string]map[string][]string
	key    []byte // scratch
}

func (l *fieldLabeller) of(s *pprof.Sample) map[string][]string {
	l.key = l.key[:0]
	for _, label := range fields.Labels {
		l.key = append(append(l.key, 0), strings.Join(s.Label[label], "\x01")...)
	}
	all := l.byKey[string(l.key)]
	if all != nil {
		return all
	}
	all = map[string][]string{}
	maps.Copy(all, l.ofSide)
	for _, label := range fields.Labels {
		if s.Label[label] != nil {
			all[label] = s.Label[label]
		}
	}
	l.byKey[string(l.key)] = all
	return all
}

// storeLayouts gives a difference the layouts of both builds.
func (c *Comparison) storeLayouts(out *pprof.Profile) {
	var both fields.Layouts
	for _, layout := range slices.Concat(c.sides[0].layouts.All(), c.sides[1].layouts.All()) {
		both.Add(layout)
	}
	both.Store(out)
}
