// Package sharing reads the shared cache lines of a profile, and says how to end false sharing.
package sharing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/profile"
)

// A Line is a cache line that several threads used at the same time, while at least one wrote.
type Line struct {
	Kind fields.Sharing
	// Alike is how many lines it sums: those of several runs, or of several objects of one type.
	Alike    int
	Accesses []*Access // by offset, then the hottest first
	Sums
}

// Sums are the samples taken while a line was contested.
type Sums struct {
	Values []stats.Estimate // one for each event
	// Loads counts the samples for which the hardware told where the data came
	// from, and HITM those that found it modified in another core's cache.
	Loads, HITM uint64
}

// An Access is what one source line does at one offset.
type Access struct {
	fields.Shared
	Data fields.Access
	Row  *tally.Row // its place; the sums are of no use
	// Threads are those of one line: of the one that had most, where lines are summed.
	Threads []Thread
	Sums

	example *pprof.Sample
}

// A Thread has the id 0 where it stands for any number that were not told apart.
type Thread struct {
	TID  int64  `json:"tid"`
	Name string `json:"name"`
}

// Name returns the best name of the data, or "": the place in a global, the field, or the variable that led to it.
func (a *Access) Name() string {
	if a.Variable != "" {
		return a.Variable + a.Member
	}
	if isRegion(a.Data.Data) {
		return a.Data.Name()
	}
	return cmp.Or(a.Data.Name(), a.Data.Data)
}

func isRegion(data string) bool { return schema.IsRegion(data) || schema.IsMappedFile(data) }

// Data names what the line lies in: its globals, or else the variable, type or region of its hottest access.
func (l *Line) Data() string {
	var globals []string
	for _, a := range l.Accesses {
		if a.Variable != "" && !slices.Contains(globals, a.Variable) {
			globals = append(globals, a.Variable)
		}
	}
	a := slices.MinFunc(l.Accesses, func(a, b *Access) int { return hotter(&a.Sums, &b.Sums) })
	switch {
	case globals != nil:
		return strings.Join(globals, ", ")
	case a.Data.Layout != nil && (a.Data.Data == "" || isRegion(a.Data.Data)):
		return a.Data.Layout.Name
	}
	return a.Data.Data
}

// Lines returns the shared lines among some of p's samples, ordered by the first event, then by the next.
func Lines(p *pprof.Profile, samples []*pprof.Sample, events []tally.Event, view *tally.View) []*Line {
	var lines []*Line
	byShape := map[string]*Line{}
	for _, l := range eachLine(p, samples, events, view) {
		shape := l.shape()
		if byShape[shape] == nil {
			lines, byShape[shape] = append(lines, l), l
		} else {
			byShape[shape].absorb(l)
		}
	}
	sortLines(lines)
	return lines
}

type accessKey struct {
	offset int64
	name   string
	kind   fields.Kind
	place  tally.Place
}

func (a *Access) key() accessKey { return accessKey{a.Offset, a.Name(), a.Data.Kind, a.Row.Place} }

// eachLine is Lines with every line by itself.
func eachLine(p *pprof.Profile, samples []*pprof.Sample, events []tally.Event, view *tally.View) (lines []*Line) {
	type lineKey struct {
		name string
		kind fields.Sharing
	}
	type lineAccess struct {
		*Line
		accessKey
	}
	var layouts *fields.Layouts
	byKey, accesses, rows := map[lineKey]*Line{}, map[lineAccess]*Access{}, map[tally.Frame]*tally.Row{}
	for _, s := range samples {
		shared, ok := fields.SharedOf(s)
		if !ok {
			continue
		}
		if layouts == nil {
			layouts = fields.Read(p)
		}
		a := &Access{Shared: shared, Data: layouts.Of(s), Sums: sumsOf(s, events), example: s}
		// The time of a mispredicted branch shows on the access after it.
		if a.Data.Unnamed == fields.NotMemory || !slices.ContainsFunc(a.Values, func(v stats.Estimate) bool { return v.Value > 0 }) {
			continue
		}
		owner, _ := view.Owner(s)
		if rows[owner] == nil {
			found := view.Sum([]*pprof.Sample{s}, events, tally.ByLine, false)
			if len(found) == 0 {
				continue
			}
			rows[owner] = &found[0]
		}
		a.Row = rows[owner]
		l := byKey[lineKey{shared.Line, shared.Sharing}]
		if l == nil {
			l = &Line{Kind: shared.Sharing, Alike: 1, Sums: Sums{Values: make([]stats.Estimate, len(events))}}
			lines, byKey[lineKey{shared.Line, shared.Sharing}] = append(lines, l), l
		}
		l.add(&a.Sums)
		key := lineAccess{l, a.key()}
		if accesses[key] == nil {
			l.Accesses, accesses[key] = append(l.Accesses, a), a
		} else {
			accesses[key].add(&a.Sums)
		}
		accesses[key].addThread(Thread{shared.Thread, label(s, schema.LabelThread)})
	}
	sortLines(lines)
	return lines
}

func label(s *pprof.Sample, key string) string { return strings.Join(s.Label[key], " ") }

func sumsOf(s *pprof.Sample, events []tally.Event) Sums {
	sums := Sums{Values: make([]stats.Estimate, len(events))}
	for i := range events {
		events[i].AddTo(&sums.Values[i], s)
		source := label(s, schema.LabelSource)
		tellsModified := events[i].SampledBy() != profile.BySPE // it names the other cache, but not the line's state there
		if source != "" && tellsModified && sums.Values[i].Samples > 0 {
			sums.Loads = sums.Values[i].Samples
			if schema.IsHITM(source) {
				sums.HITM = sums.Loads
			}
		}
	}
	return sums
}

func (s *Sums) add(more *Sums) {
	for i := range s.Values {
		s.Values[i].Merge(more.Values[i])
	}
	s.Loads += more.Loads
	s.HITM += more.HITM
}

func (a *Access) addThread(t Thread) {
	if i, known := slices.BinarySearchFunc(a.Threads, t, func(a, b Thread) int { return cmp.Compare(a.TID, b.TID) }); !known {
		a.Threads = slices.Insert(a.Threads, i, t)
	}
}

func hotter(a, b *Sums) int {
	return slices.CompareFunc(a.Values, b.Values, func(x, y stats.Estimate) int { return cmp.Compare(y.Value, x.Value) })
}

func sortLines(lines []*Line) {
	slices.SortStableFunc(lines, func(a, b *Line) int { return hotter(&a.Sums, &b.Sums) })
	for _, l := range lines {
		slices.SortStableFunc(l.Accesses, func(a, b *Access) int {
			return cmp.Or(cmp.Compare(a.Offset, b.Offset), hotter(&a.Sums, &b.Sums))
		})
	}
}

// shape is equal for lines that have the same data at the offsets that matter.
func (l *Line) shape() string {
	const minorShare = 0.02
	var parts []string
	for _, a := range l.Accesses {
		for i, value := range a.Values {
			if value.Value > minorShare*l.Values[i].Value {
				parts = append(parts, fmt.Sprintf("%d %q", a.Offset, cmp.Or(a.Name(), a.Row.Function)))
			}
		}
	}
	slices.Sort(parts)
	return fmt.Sprint(l.Kind, slices.Compact(parts))
}

func (l *Line) absorb(other *Line) {
	l.Alike += other.Alike
	l.add(&other.Sums)
	known := make(map[accessKey]*Access, len(l.Accesses))
	for _, a := range l.Accesses {
		known[a.key()] = a
	}
	for _, more := range other.Accesses {
		a := known[more.key()]
		if a == nil {
			l.Accesses = append(l.Accesses, more)
			continue
		}
		a.add(&more.Sums)
		if len(more.Threads) > len(a.Threads) {
			a.Threads = more.Threads
		}
	}
}
