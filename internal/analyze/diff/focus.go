package diff

import (
	"fmt"
	"regexp"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/base/memo"
	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/profile"
)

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
		return !pprofio.IsUnattributed(s) && slices.ContainsFunc(s.Location, func(l *pprof.Location) bool { return locations.Get(l, l.ID) })
	}
}

func (c *Comparison) applyFocus() error {
	if c.Options.Focus == nil {
		return nil
	}
	if !c.sides[0].focused && !c.sides[1].focused { // or a misspelt name would pass every gate
		return fmt.Errorf("--focus %q matches no function or file in either profile; hwprof report --by function --cum lists them", c.Options.Focus)
	}
	inFocus := func(i int) change {
		e := c.events[i]
		return change{e.base.attributed, e.next.attributed, e.noise}
	}
	for i, e := range c.events {
		e.focus = new(inFocus(i))
		if e.noise == normalNoise {
			*e.focus = e.withInputs(*e.focus, inFocus)
		}
	}
	return nil
}

// unlikeFocus finds a side that may do the work in focus and cannot show it.
func (c *Comparison) unlikeFocus(e *event) string {
	if c.Options.Focus == nil {
		return ""
	}
	lacksCallers := func(run profile.Run) bool { return run.CallGraph == "none" }
	// Work that only lost or gained its name leaves the total as it was.
	moved := e.focus.next.mean() - e.focus.base.mean()
	totalFollows := moved != 0 && (e.total.next.mean()-e.total.base.mean())/moved > 0.9
	for i, s := range c.sides {
		switch {
		case !s.focused && !totalFollows:
			return fmt.Sprintf("--focus matches nothing in the %s profile, as when the function is renamed or inlined, "+
				"or its symbols or callers are missing; give a pattern that matches both, or judge the total", s.title)
		case slices.ContainsFunc(s.ledger.Runs, lacksCallers) && !slices.ContainsFunc(c.sides[1-i].ledger.Runs, lacksCallers):
			return "only the " + c.sides[1-i].title + " profile has callers for --focus to match; record both with the same --call-graph"
		}
	}
	return ""
}
