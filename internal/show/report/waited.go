package report

import (
	"fmt"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/annotate"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
)

const (
	// An instruction is shown under its line if it has these shares of an event and of the line.
	waitedShareOfEvent = 0.01
	waitedShareOfLine  = 0.2
	// Code that never stalls has a few samples on every instruction.
	leastWaitedSamples = 5
	maxWaitedPerLine   = 3
	// notableUnmoved is the share of samples still at their interrupt's address from which a listing warns of
	// skid.
	notableUnmoved = 0.1
)

// A waitedFor is an instruction that holds much of its line.
type waitedFor struct {
	annotate.Instruction
	values []stats.Estimate
	// share says how much of the line it holds.
	share string
}

// waitedRows returns the instructions that the profile stores, by their line, the hottest first.
func (r *Report) waitedRows() map[tally.Place][]waitedFor {
	stored := annotate.ReadInstructions(r.profile.Pprof)
	var samples []*pprof.Sample
	for _, s := range r.samples {
		if len(s.Location) == 0 {
			continue
		}
		if _, ok := stored.At(s.Location[0]); ok {
			samples = append(samples, s)
		}
	}
	byLine := map[tally.Place][]waitedFor{}
	for _, row := range r.view.Sum(samples, r.events, tally.ByAddress, false) {
		inst, ok := stored.At(row.Location)
		if !ok || !row.IsLeaf {
			continue
		}
		line := tally.Place{Function: row.Function, File: row.File, Line: row.Line}
		// Unrolling and inlining copy an instruction.
		copyOf := slices.IndexFunc(byLine[line], func(w waitedFor) bool { return w.Text == inst.Text })
		if copyOf < 0 {
			byLine[line] = append(byLine[line], waitedFor{Instruction: inst, values: row.Own})
			continue
		}
		for i, part := range row.Own {
			sum := &byLine[line][copyOf].values[i]
			sum.Value, sum.Variance, sum.Samples = sum.Value+part.Value, sum.Variance+part.Variance, sum.Samples+part.Samples
		}
	}
	return byLine
}

// addWaited puts under each hot line of a listing the instructions that it waited for.
func (r *Report) addWaited(l *listing, byLine map[tally.Place][]waitedFor) {
	for n := range l.lines {
		line := &l.lines[n]
		place := tally.Place{Function: l.function.Function, File: l.function.File, Line: line.number}
		if line.file != "" {
			place.File = line.file
		}
		for _, w := range byLine[place] {
			w.share = r.shareOfLine(w.values, line.values)
			if w.share != "" && len(line.waited) < maxWaitedPerLine {
				line.waited = append(line.waited, w)
			}
		}
	}
}

// shareOfLine words an instruction's part in the first event that it matters to, or returns "".
func (r *Report) shareOfLine(own, line []stats.Estimate) string {
	for i := range min(len(line), r.leading) {
		tooFew := r.events[i].Kind == tally.Sampled && own[i].Samples < leastWaitedSamples
		if tooFew || own[i].Value <= 0 || own[i].Value < max(waitedShareOfEvent*r.total(i), waitedShareOfLine*line[i].Value) {
			continue
		}
		share := fmt.Sprintf("%.0f%% of the line", 100*own[i].Value/line[i].Value)
		if r.leading > 1 {
			share += "'s " + r.events[i].Name
		}
		return share
	}
	return ""
}

// under returns the text that stands under a line of source, indented like it.
func (w waitedFor) under(source string) string {
	what := clip(w.Text, maxLineWidth)
	if w.Does != "" {
		what = clip(w.Does, maxLineWidth) + ": " + what
	}
	return fmt.Sprintf("%s└ %s  (%s)", indentOf(source), what, w.share)
}

// unmovedRemark says where many samples may stand one instruction late, or returns "".
func (r *Report) unmovedRemark() string {
	var parts []string
	for _, e := range r.events[:r.leading] {
		var all, unmoved float64
		for _, run := range r.profile.Runs {
			for _, recorded := range run.Events {
				if recorded.Name == e.Name && recorded.Unmoved != nil {
					all += float64(recorded.Samples)
					unmoved += float64(recorded.Samples) * *recorded.Unmoved
				}
			}
		}
		if all > 0 && unmoved >= notableUnmoved*all {
			parts = append(parts, text.Percent(unmoved/all)+" of "+e.Name)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "For " + strings.Join(parts, " and ") + " the instruction that waited is unknown, so those samples stay where their interrupt came."
}
