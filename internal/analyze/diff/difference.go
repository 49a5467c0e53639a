package diff

import (
	"fmt"
	"math"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/memo"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// baseLabel is how pprof's -diff_base marks the base, whose total its percentages are then of.
var baseLabel = map[string][]string{"pprof::base": {"true"}}

// Difference returns the new build's mean run less the base's, on the new
// build's lines. It needs Options.KeepStacks.
func (c *Comparison) Difference() *profile.Profile {
	// With names and no addresses, pprof has nothing left to look up.
	mapping := &pprof.Mapping{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
	out := &pprof.Profile{Mapping: []*pprof.Mapping{mapping}, DefaultSampleType: c.shown[0].name}
	for _, e := range c.shown {
		out.SampleType = append(out.SampleType, &pprof.ValueType{Type: e.name, Unit: e.unit})
	}
	out.Comments = []string{text.Safe(tally.DifferenceComment + fmt.Sprintf("%s less %s", strings.Join(c.sides[1].paths, ", "), strings.Join(c.sides[0].paths, ", ")))}
	for _, f := range finding.WithoutArguments(c.Findings, c.runs()) {
		out.Comments = append(out.Comments, text.Safe(fmt.Sprintf("%s (%s): %s", f.Severity, f.Rule, f.Message)))
	}
	code := codeTable{out, map[align.Place]*pprof.Location{}, map[functionKey]*pprof.Function{}}
	c.addSide(c.sides[1], code, nil, func(e *event) float64 { return 1 / float64(e.next.blank.runs) })
	c.addSide(c.sides[0], code, baseLabel, func(e *event) float64 { return -1 / float64(e.base.blank.runs) })
	c.storeLayouts(out)
	return &profile.Profile{Pprof: out}
}

// addSide sums a side's equal stacks, and adds them with each event scaled.
func (c *Comparison) addSide(s *side, code codeTable, labels map[string][]string, scale func(*event) float64) {
	first := len(code.out.Sample)
	sums := pprofio.NewSums(code.out, len(s.repeats[0].samples)) // most stacks of one profile differ
	withoutLines := slices.ContainsFunc(c.shown, func(e *event) bool { return e.withoutLines })
	labelled := fieldLabeller{ofSide: labels, byKey: map[string]map[string][]string{}}
	like := pprof.Sample{Label: labels}
	for _, r := range s.repeats {
		columns := make([]int, len(c.shown))
		for i, e := range c.shown {
			columns[i] = tally.Index(r.events, e.name)
		}
		// One location for each frame, so that inlining plays no part.
		aligned := memo.New(r.locations, func(l *pprof.Location) (locations []*pprof.Location) {
			for _, frame := range r.frames(l) {
				locations = append(locations, code.location(frame.Place()))
			}
			return locations
		})
		for _, sample := range r.samples {
			like.Location = like.Location[:0]
			for depth, l := range sample.Location {
				locations := aligned.Get(l, l.ID)
				if depth == 0 && withoutLines {
					locations = []*pprof.Location{code.location(outermost(r.frames(l)).WithoutLine().Place())}
				}
				like.Location = append(like.Location, locations...)
			}
			if !withoutLines { // only some kinds of blame give fields
				like.Label = labelled.of(sample)
			}
			for i, column := range columns {
				var part stats.Estimate
				if column >= 0 {
					r.events[column].AddTo(&part, sample)
				}
				if part.Value != 0 {
					sums.For(&like).Value[i] += int64(part.Value)
				}
			}
		}
	}
	for i, e := range c.shown {
		carry := 0.0 // what rounding has left over, so that the total stays right
		for _, sample := range code.out.Sample[first:] {
			if sample.Value[i] != 0 {
				exact := float64(sample.Value[i])*scale(e) + carry
				sample.Value[i] = int64(math.RoundToEven(exact))
				carry = exact - float64(sample.Value[i])
			}
		}
	}
}

// A codeTable gives a profile one location for each place.
type codeTable struct {
	out       *pprof.Profile
	locations map[align.Place]*pprof.Location
	functions map[functionKey]*pprof.Function
}

type functionKey struct {
	*align.Function
	baseOnly bool
}

func (t codeTable) location(place align.Place) *pprof.Location {
	if location := t.locations[place]; location != nil {
		return location
	}
	// The number of a line that only the base has belongs to another line now.
	key, line, file := functionKey{Function: place.Function}, place.Line, place.File
	if place.Line == 0 && place.BaseLine != 0 {
		key.baseOnly, line, file = true, place.BaseLine, place.BaseFile+" (base)"
	}
	function := t.functions[key]
	if function == nil {
		function = &pprof.Function{ID: uint64(len(t.out.Function) + 1), Name: place.Name, Filename: file, StartLine: place.Start}
		t.functions[key], t.out.Function = function, append(t.out.Function, function)
	}
	location := &pprof.Location{ID: uint64(len(t.out.Location) + 1), Mapping: t.out.Mapping[0], Line: []pprof.Line{{Function: function, Line: line}}}
	t.locations[place], t.out.Location = location, append(t.out.Location, location)
	return location
}
