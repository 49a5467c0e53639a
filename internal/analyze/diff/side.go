package diff

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// A side is the base or the new build: its profiles, reduced to their lines.
type side struct {
	title   string
	paths   []string
	build   *align.Build
	ledger  merge.Ledger
	repeats []repeat
	layouts fields.Layouts
	// objects holds the names of the executables and libraries, without their folders.
	objects map[string]bool
	// focused is set once a stack has matched the focus.
	focused  bool
	duration time.Duration // of the last profile
}

// A repeat is one measurement of the whole job: a profile, or one run of record -r.
type repeat struct {
	runs   []profile.Run
	events []tally.Event // those that it measured
	// threaded is set where the program may have had several threads.
	threaded bool
	lines    []repeatLine
	// outermost has whole functions with the code inlined into them, for where lines cannot be compared.
	outermost []repeatLine
	// cum is nil unless the rows include what they call.
	cum *cumulative
	// fields is nil unless the rows are fields.
	fields []fieldcost.Row

	// The stacks are kept only for a pprof difference.
	samples   []*pprof.Sample
	locations int
	frames    func(*pprof.Location) []align.Frame
}

type repeatLine struct {
	frame align.Frame
	// home is a line of the same function in that function's own file.
	home   align.Frame
	values []stats.Estimate // for each event
	// callees has what was charged to the line from the library's functions.
	callees tally.Parts
}

// frameOf returns the build's frame for one of a profile. A stripped location has a single one.
func frameOf(frame tally.Frame, frames func(*pprof.Location) []align.Frame) align.Frame {
	at := frames(frame.Location)
	return at[min(frame.Index, len(at)-1)]
}

func linesOf(rows []tally.Row, frames func(*pprof.Location) []align.Frame) []repeatLine {
	lines, homes := make([]repeatLine, len(rows)), map[[2]string]align.Frame{}
	for i, row := range rows {
		frame := frameOf(row.Frame, frames)
		lines[i], homes[[2]string{row.Function, row.File}] = repeatLine{frame, frame, row.Own, row.Callees}, frame
	}
	for i, row := range rows {
		if home, ok := homes[[2]string{row.Function, row.Home}]; ok && row.Home != row.File {
			lines[i].home = home
		}
	}
	return lines
}

func newSide(title string) *side {
	return &side{title: title, build: align.NewBuild(), objects: map[string]bool{}}
}

func (s *side) add(path string, p *profile.Profile, opts Options, wholeFunctions bool) error {
	if err := s.ledger.Add(path, p.Runs); err != nil {
		return err
	}
	if err := merge.RefuseDifference(path, p); err != nil {
		return err
	}
	if err := s.addLayouts(path, p.Pprof, opts); err != nil {
		return err
	}
	s.paths, s.duration = append(s.paths, path), time.Duration(p.Pprof.DurationNanos)
	frames := s.build.Add(p)
	inFocus := focusOn(opts.Focus, p.Pprof, frames)
	view := tally.ViewOf(p, cmp.Or(opts.Charge, tally.ChargeOwn), nil)
	recorded := counts.Totals(p.Runs)
	empty := len(p.Pprof.Sample) == 0
	for _, m := range p.Pprof.Mapping {
		s.objects[filepath.Base(m.File)] = true
	}
	for _, part := range splitRepeats(p) {
		r := repeat{runs: part.Runs, events: measuredEvents(part, recorded)}
		r.threaded = slices.ContainsFunc(part.Runs, hasThreads)
		empty = empty && !slices.ContainsFunc(r.events, func(e tally.Event) bool { return e.Kind.Whole() })
		samples := part.Pprof.Sample
		if opts.Focus != nil {
			samples = slices.DeleteFunc(slices.Clone(samples), func(s *pprof.Sample) bool { return !inFocus(s) })
			s.focused = s.focused || len(samples) > 0
		}
		r.lines = linesOf(view.Sum(samples, r.events, tally.ByLine, false), frames)
		if opts.Cumulative {
			r.cum = newCumulative(view, samples, r.events, frames)
		}
		if wholeFunctions {
			r.sumOutermost(view.Compiled(), samples, frames)
		}
		if opts.By == fieldcost.ByField {
			r.fields = sumFields(samples, &s.layouts, r.events)
		}
		if opts.KeepStacks {
			r.samples, r.locations, r.frames = samples, len(p.Pprof.Location), frames
		}
		s.repeats = append(s.repeats, r)
	}
	if empty {
		return fmt.Errorf("%s is empty: it has neither samples nor counts; record a longer run", path)
	}
	return nil
}

// splitRepeats parts a profile by its run label. The runs without one, such as
// the ranks of a job, together make one repeat.
func splitRepeats(p *profile.Profile) []*profile.Profile {
	newPart := func(runs ...profile.Run) *profile.Profile {
		return &profile.Profile{Runs: runs, Pprof: &pprof.Profile{SampleType: p.Pprof.SampleType, DefaultSampleType: p.Pprof.DefaultSampleType}}
	}
	if len(p.Runs) < 2 {
		return []*profile.Profile{p}
	}
	byID, rest := map[string]*profile.Profile{}, newPart()
	for _, run := range p.Runs {
		byID[run.ID] = newPart(run)
	}
	for _, s := range p.Pprof.Sample {
		part := rest
		if id := s.Label[schema.LabelRun]; len(id) > 0 && byID[id[0]] != nil {
			part = byID[id[0]]
		}
		part.Pprof.Sample = append(part.Pprof.Sample, s)
	}
	var parts []*profile.Profile
	for _, run := range p.Runs {
		if part := byID[run.ID]; len(part.Pprof.Sample) > 0 || len(rest.Pprof.Sample) == 0 {
			parts = append(parts, part)
		} else {
			rest.Runs = append(rest.Runs, run)
		}
	}
	if len(rest.Pprof.Sample) > 0 {
		parts = append(parts, rest)
	}
	return parts
}

// measuredEvents leaves out the sample types that a part has only because
// other runs of its profile measured them.
func measuredEvents(part *profile.Profile, all []counts.Total) []tally.Event {
	events, own := tally.Events(part), counts.Totals(part.Runs)
	hasTree := slices.ContainsFunc(events, func(e tally.Event) bool { return e.Derived && e.Total() > 0 })
	return slices.DeleteFunc(events, func(e tally.Event) bool {
		if e.Derived {
			return !hasTree
		}
		return e.Kind == tally.NotMeasured || counts.TotalBehind(own, e.Name).Runs == 0 && counts.TotalBehind(all, e.Name).Runs > 0
	})
}
