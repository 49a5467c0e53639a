package audit

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

const (
	// fusion allows for pairs of instructions that take one slot.
	fusion = 1.5
	// No core runs faster than this, and no reference clock slower.
	fastestHz, slowestHz = 7e9, 0.8e9
	// Between its lowest power state and its highest turbo, a core stays within these multiples of its reference clock.
	slowestRatio, fastestRatio = 0.1, 6
)

// implausible checks counts against what a core can do.
func (s scope) implausible() {
	s.withinTime()
	core, ok := s.find(cycles)
	if !ok || core.Value == 0 {
		return
	}
	about := []counts.Count{core}
	var sentences []string
	if retired, ok := s.find(instructions); ok {
		width := coreOf(s.machine).width
		if s.figure(retired).exceeds(s.figure(core).times(fusion * float64(width)).withStartSlack()) {
			about = append(about, retired)
			limit := fmt.Sprintf(" on a %d-wide core", width)
			if width == widest {
				limit = ", more than any core retires"
			}
			sentences = append(sentences, fmt.Sprintf("CPI %.3f is %.0f instructions a cycle%s.", core.Value/retired.Value, retired.Value/core.Value, limit))
		}
	}
	if reference, ok := s.find(referenceCycles); ok && reference.Value > 0 {
		c, r := s.figure(core), s.figure(reference)
		if r.times(slowestRatio).exceeds(c.withStartSlack()) || c.exceeds(r.times(fastestRatio).withStartSlack()) {
			about = append(about, reference)
			sentences = append(sentences, s.suspect(core, reference, len(sentences) > 0))
		}
	}
	if len(sentences) > 0 {
		s.add(rule.Implausible, profile.Error, about, "%s To count them exactly: %s", strings.Join(sentences, " "), s.recount(about))
	}
}

// suspect words a gap between core cycles and reference cycles, and says which of the two is wrong if the CPU time
// or the instructions tell.
func (s scope) suspect(core, reference counts.Count, tooFewForInstructions bool) string {
	gap := fmt.Sprintf("Core cycles are %s of reference cycles", text.PercentInProse(core.Value/reference.Value))
	hz := reference.Value / s.table.CPUTime
	switch timed := hz >= slowestHz && hz <= fastestHz; {
	case timed:
		gap += fmt.Sprintf(", which match the CPU time (%.1f GHz)", hz/1e9)
	case !tooFewForInstructions:
		return gap + ", which no change of clock speed explains."
	}
	return fmt.Sprintf("%s, so %s is the suspect. The NMI watchdog uses that counter: turn it off with sysctl kernel.nmi_watchdog=0.", gap, core.Name)
}

// withinTime checks that the CPU time had room for the events that relations name, none of which
// happens more often than a core has slots.
func (s scope) withinTime() {
	if s.table.CPUTime == 0 {
		return
	}
	// Other tools take CPU time from the scheduler's ticks.
	const tick = 0.01
	seconds := s.table.CPUTime + tick
	perCycle := fusion * float64(coreOf(s.machine).width)
	clocks := names(s.present([]string{cycles, referenceCycles}))
	for _, c := range s.counts {
		most := seconds * fastestHz
		if !slices.Contains(clocks, c.Name) {
			most *= perCycle
		}
		if c.Measured && related(c) && s.figure(c).exceeds(figure{value: most}) {
			about := []counts.Count{c}
			s.add(rule.Implausible, profile.Error, about,
				"%s is %s in %.3f s of CPU time, or %s a second: more than the time allows. The count is wrong, or covers more than that time. To count it exactly: %s",
				c.Name, text.About(c.Value), s.table.CPUTime, text.About(c.Value/s.table.CPUTime), s.recount(about))
		}
	}
}

// wrapped finds counts that no counter reaches in years: a negative difference, read as unsigned.
func (a *audit) wrapped() {
	for _, c := range a.where(func(c counts.Count) bool { return c.Measured && c.Unit == "" && c.Value >= 1<<62 }) {
		about := []counts.Count{c}
		a.add(rule.Implausible, profile.Error, about,
			"%s is %.3g, more than any run has time for: a counter overflowed, or a difference of two readings was negative. To count it exactly: %s",
			c.Name, c.Value, a.recount(about))
	}
}

// summedRatios compares the CPI or IPC that another tool printed with its own counts.
func (s scope) summedRatios() {
	about := s.present([]string{cycles, instructions})
	if len(about) < 2 || about[0].Value == 0 || about[1].Value == 0 {
		return
	}
	for _, printed := range s.table.Printed {
		right := about[0].Value / about[1].Value
		if printed.Name == "IPC" {
			right = 1 / right
		}
		// A sum over two or more cores; other gaps are rounding or another definition.
		factor := printed.Value / right
		if factor < 1.5 {
			continue
		}
		times := fmt.Sprintf("%.1f", factor)
		if math.Abs(factor-math.Round(factor)) < 0.05 {
			times = fmt.Sprintf("%.0f", factor)
		}
		s.add(rule.SummedRatio, profile.Warning, about,
			"%s is %.3f, the ratio of the summed counts. The printed %g is %s times that: a sum of per-core ratios, which means nothing.",
			printed.Name, right, printed.Value, times)
	}
}
