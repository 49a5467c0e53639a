package diff

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/memo"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/profile"
)

// A side is the base or the new build: its profiles, reduced to their lines.
type side struct {
	title   string
	paths   []string
	build   *align.Build
	ledger  merge.Ledger
	repeats []repeat
	// focused is set once a stack has matched the focus.
	focused  bool
	duration time.Duration // of the last profile
}

// A repeat is one measurement of the whole job: a profile, or one run of record -r.
type repeat struct {
	runs   []profile.Run
	events []tally.Event // those that it measured
	// slack holds, for each event, the count that samples may have missed in any line.
	slack []float64
	lines []repeatLine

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
}

func linesOf(rows []tally.Row, frames func(*pprof.Location) []align.Frame) []repeatLine {
	lines, homes := make([]repeatLine, len(rows)), map[[2]string]align.Frame{}
	for i, row := range rows {
		frame := frames(row.Location)[0]
		lines[i], homes[[2]string{row.Function, row.File}] = repeatLine{frame, frame, row.Own}, frame
	}
	for i, row := range rows {
		if home, ok := homes[[2]string{row.Function, row.Home}]; ok && row.Home != row.File {
			lines[i].home = home
		}
	}
	return lines
}

func newSide(title string) *side { return &side{title: title, build: align.NewBuild()} }

func (s *side) add(path string, p *profile.Profile, opts Options) error {
	if err := s.ledger.Add(path, p.Runs); err != nil {
		return err
	}
	if slices.ContainsFunc(p.Pprof.Sample, func(s *pprof.Sample) bool { return slices.Min(s.Value) < 0 }) {
		return fmt.Errorf("%s holds negative values, so it is a difference already; compare two recordings", path)
	}
	s.paths, s.duration = append(s.paths, path), time.Duration(p.Pprof.DurationNanos)
	frames := s.build.Add(p)
	inFocus := focusOn(opts.Focus, p.Pprof, frames)
	empty := len(p.Pprof.Sample) == 0
	for _, part := range splitRepeats(p) {
		r := repeat{runs: part.Runs, events: measuredEvents(part, p.Runs)}
		r.slack = slackOf(r.events, part.Pprof.Sample)
		empty = empty && !slices.ContainsFunc(r.events, func(e tally.Event) bool { return e.Kind == tally.Whole })
		samples := part.Pprof.Sample
		if opts.Focus != nil {
			samples = slices.DeleteFunc(slices.Clone(samples), func(s *pprof.Sample) bool { return !inFocus(s) })
			s.focused = s.focused || len(samples) > 0
		}
		r.lines = linesOf(tally.Sum(samples, r.events, tally.ByLine, false), frames)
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
func measuredEvents(part *profile.Profile, all []profile.Run) []tally.Event {
	events := tally.Events(part)
	hasTree := slices.ContainsFunc(events, func(e tally.Event) bool { return e.Derived && e.Total() > 0 })
	return slices.DeleteFunc(events, func(e tally.Event) bool {
		if e.Derived {
			return !hasTree
		}
		return e.Kind == tally.NotMeasured || len(accounts(part.Runs, e.Name)) == 0 && len(accounts(all, e.Name)) > 0
	})
}

// accounts returns what each run says of the event behind a sample type.
func accounts(runs []profile.Run, name string) (found []profile.Event) {
	for _, run := range runs {
		for _, e := range run.Events {
			if e.Name == name || e.Name+schema.LatencySuffix == name {
				found = append(found, e)
			}
		}
	}
	return found
}

// slackOf sums what is unattributed, but for kernel time, which no sampled line can own.
func slackOf(events []tally.Event, samples []*pprof.Sample) []float64 {
	slack := make([]float64, len(events))
	for _, s := range samples {
		if !tally.IsUnattributed(s) {
			continue
		}
		if leaf := s.Location[0].Line; len(leaf) > 0 && leaf[0].Function.Name == schema.KernelTime {
			continue
		}
		for i := range events {
			var part stats.Estimate
			events[i].AddTo(&part, s)
			slack[i] += part.Value
		}
	}
	return slack
}

// focusOn returns the test for a stack with a function or file that matches, as pprof's -focus has it.
func focusOn(focus *regexp.Regexp, p *pprof.Profile, frames func(*pprof.Location) []align.Frame) func(*pprof.Sample) bool {
	if focus == nil {
		return nil
	}
	known := map[string]bool{}
	match := func(name string) bool {
		matches, ok := known[name]
		if !ok {
			matches = name != "" && focus.MatchString(name)
			known[name] = matches
		}
		return matches
	}
	locations := memo.New(len(p.Location), func(l *pprof.Location) bool {
		return slices.ContainsFunc(l.Line, func(line pprof.Line) bool { return match(line.Function.Name) }) ||
			slices.ContainsFunc(frames(l), func(frame align.Frame) bool {
				function, file := frame.Names()
				return match(function) || match(file)
			})
	})
	return func(s *pprof.Sample) bool {
		return !tally.IsUnattributed(s) && slices.ContainsFunc(s.Location, func(l *pprof.Location) bool { return locations.Get(l, l.ID) })
	}
}
