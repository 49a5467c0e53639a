// Package diff compares the profiles of two builds: what changed in each
// total, function and line, and whether that is beyond noise.
package diff

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/profile"
)

// Options choose what is compared.
type Options struct {
	// By is line, function or field. Empty means lines and functions, and lines alone in JSON.
	By tally.Grain
	// Cumulative includes in each row all that it calls.
	Cumulative bool
	// Charge may be empty, for the user's own line.
	Charge tally.Charge
	// Events names the events to show. None means all that both sides have.
	Events []string
	// Focus keeps the stacks that hold a matching function or file.
	Focus *regexp.Regexp
	Gates []Gate
	// Limit is the number of rows in a table. 0 leaves it to the format, and a negative one means all.
	Limit int
	// KeepStacks must be set for Difference.
	KeepStacks bool
}

// A Comparison is what changed between two builds.
type Comparison struct {
	Options Options
	// Tables holds functions before lines.
	Tables   []*Table
	Verdicts []Verdict
	Findings []profile.Finding

	sides [2]*side
	// events holds all common ones, and shown those that were asked for.
	events, shown []*event
}

// Files compares profiles. Each file of a side is one more run of that build.
func Files(base, next []string, opts Options) (*Comparison, error) {
	if !slices.Contains([]tally.Grain{"", tally.ByLine, tally.ByFunction, fieldcost.ByField}, opts.By) {
		return nil, fmt.Errorf("cannot compare by %q; give --by field, line or function", opts.By)
	}
	if opts.By == fieldcost.ByField && opts.Cumulative {
		return nil, errors.New("--cum adds what code calls; leave out one of --cum and --by field")
	}
	c := &Comparison{Options: opts}
	if err := c.read(&[2]reader{{paths: base}, {paths: next}}); err != nil {
		return nil, err
	}
	// The files' bytes are garbage now, and so are the stacks unless they are kept. What follows reuses their memory.
	runtime.GC()
	if err := c.compare(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Comparison) compare() error {
	base, next := c.sides[0], c.sides[1]
	events, lonely, err := commonEvents(base.series(), next.series())
	if err != nil {
		return err
	}
	c.events = events
	c.traceTopdown()
	if err := c.applyFocus(); err != nil {
		return err
	}
	if err := c.choose(); err != nil {
		return err
	}
	for _, g := range c.Options.Gates {
		v, err := c.judge(g)
		if err != nil {
			return err
		}
		c.Verdicts = append(c.Verdicts, v)
	}

	c.equalizeBlame()
	align.Match(base.build, next.build)
	for _, by := range []tally.Grain{tally.ByFunction, tally.ByLine} {
		if c.Options.By == "" || c.Options.By == by {
			c.Tables = append(c.Tables, c.table(by))
		}
	}
	if c.Options.By == fieldcost.ByField {
		c.Tables = append(c.Tables, c.table(fieldcost.ByField))
	}
	c.addFindings(lonely)
	return nil
}

func (c *Comparison) choose() error {
	if len(c.Options.Events) == 0 {
		c.shown = c.events
	}
	for _, name := range c.Options.Events {
		e, err := c.findEvent(name)
		if err != nil {
			return err
		}
		if !slices.Contains(c.shown, e) {
			c.shown = append(c.shown, e)
		}
	}
	return nil
}
