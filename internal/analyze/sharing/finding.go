package sharing

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/profile"
)

const (
	materialShare = 0.05
	leastSamples  = 20
	maxFindings   = 3
)

// Findings returns the false sharing that holds a material share of a profile's time.
func Findings(p *profile.Profile) (findings []profile.Finding) {
	if !slices.ContainsFunc(p.Pprof.Sample, func(s *pprof.Sample) bool { return s.Label[schema.LabelSharing] != nil }) {
		return nil
	}
	e, ok := measureOfTime(tally.Events(p))
	if !ok {
		return nil
	}
	view := tally.NewView(p.Pprof, tally.ChargeOwn, nil)
	for _, c := range conflictsOf(eachLine(p.Pprof, p.Pprof.Sample, []tally.Event{e}, view)) {
		share := c.cost.Value / e.Total()
		if share < materialShare || c.cost.Samples < leastSamples || len(findings) == maxFindings {
			continue
		}
		f := finding.New(rule.FalseSharing, profile.Warning, []string{e.Name},
			"%s lie in one %d-byte cache line, and different threads use them at the same time (%s). That holds %s of %s. %s",
			text.WithoutImportPaths(c.names()), fields.LineSize, text.WithoutImportPaths(c.places()), text.PercentInProse(share), e.Name, c.Advice())
		f.Subject = c.subject()
		findings = append(findings, f)
	}
	return findings
}

var cycleEvents = regexp.MustCompile(`(?i)^((cpu[-_]|ref-)?cycles|CPU_CLK_UNHALTED.*|LS_NOT_HALTED_CYC)$`)

func isCycles(name string) bool { return cycleEvents.MatchString(eventname.Parse(name).Event) }

// measureOfTime picks the event that best stands for time: a clock or cycles,
// else the latency of loads, else any whose samples have data addresses.
func measureOfTime(events []tally.Event) (tally.Event, bool) {
	for _, suits := range []func(tally.Event) bool{
		func(e tally.Event) bool {
			return e.Recorded.Mechanism == profile.ByClock || isCycles(e.Name) || isCycles(e.Recorded.Event.Event)
		},
		func(e tally.Event) bool { return tally.IsLatencySum(events, e.Name) },
		func(e tally.Event) bool {
			return slices.Contains([]profile.Mechanism{profile.ByPEBS, profile.ByIBS, profile.BySPE}, e.Recorded.Mechanism)
		},
	} {
		i := slices.IndexFunc(events, func(e tally.Event) bool { return e.Attributed.Value > 0 && suits(e) })
		if i >= 0 {
			return events[i], true
		}
	}
	return tally.Event{}, false
}

// conflictsOf sums the lines that one change would mend, the costliest first.
func conflictsOf(lines []*Line) (conflicts []*Conflict) {
	bySubject := map[string]*Conflict{}
	for _, l := range lines {
		c := l.Conflict()
		if c == nil {
			continue
		}
		known := bySubject[c.subject()]
		if known != nil {
			known.cost.Merge(c.cost)
			continue
		}
		conflicts, bySubject[c.subject()] = append(conflicts, c), c
	}
	slices.SortStableFunc(conflicts, func(a, b *Conflict) int { return cmp.Compare(b.cost.Value, a.cost.Value) })
	return conflicts
}

// names is the subject of the finding's first sentence.
func (c *Conflict) names() string {
	low, high := c.low.Name(), c.high.Name()
	switch {
	case low != high && low != "" && high != "" && (c.relation != objects || c.low.Variable != ""):
		return low + " and " + high
	case c.relation == elements:
		return "Neighbouring elements of " + c.holder
	case c.relation == objects && low == high:
		return low + " of two neighbouring objects"
	case c.relation == objects:
		return low + " of one object and " + high + " of the next"
	case low+high == "":
		return fmt.Sprintf("Two values %d bytes apart", c.high.Offset-c.low.Offset)
	case low == high:
		return fmt.Sprintf("Two values %d bytes apart, both reached through %s,", c.high.Offset-c.low.Offset, low)
	}
	return fmt.Sprintf("%s and a value %d bytes from it", cmp.Or(low, high), c.high.Offset-c.low.Offset)
}

func (c *Conflict) places() string {
	return strings.Join(slices.Compact([]string{c.low.place(), c.high.place()}), ", ")
}

func (a *Access) place() string {
	where := "in " + a.Row.Function
	if a.Row.File != "" && a.Row.Line != 0 {
		where = fmt.Sprintf("at %s:%d", path.Base(a.Row.File), a.Row.Line)
	}
	return strings.TrimSpace(string(a.Data.Kind) + " " + where)
}

// subject is the same for conflicts that one change mends.
func (c *Conflict) subject() string {
	if c.relation == elements || c.relation == objects {
		return c.holder
	}
	names := []string{cmp.Or(c.low.Name(), c.low.place()), cmp.Or(c.high.Name(), c.high.place())}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
