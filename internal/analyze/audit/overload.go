package audit

import (
	"fmt"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// These rules are about sampling faster than the machine can bear.

// minorShare of the samples or of the time is worth only a note.
const minorShare = 0.01

func (a *audit) throttled(c counts.Count) {
	s, t := c.Sampling, c.Sampling.Throttling
	if s.Throttled == 0 {
		return
	}
	cause := fmt.Sprintf("The kernel throttled %s %s for sampling too fast", c.Name, text.Plural(s.Throttled, "time"))
	if t.Stopped > 0 {
		cause += fmt.Sprintf(", and kept it stopped for %s of the time", text.PercentInProse(t.Share))
	}
	severity := profile.Warning
	effect := "Nothing counted it meanwhile, so its figures are lower bounds, and the busiest code is under-reported."
	if t.Twin {
		share := float64(t.Restored) / max(c.Value, 1)
		effect = fmt.Sprintf("Its count is whole, but %s of it was given back to the code sampled next to each stop, so figures marked ~ are less sure.",
			text.PercentInProse(share))
		if max(share, t.Share) < minorShare {
			severity = profile.Note
		}
	}
	a.add(rule.Throttled, severity, []counts.Count{c}, "%s. %s Use a larger SAV: %s", cause, effect, a.slower(c))
}

func (a *audit) lost(c counts.Count) {
	s := c.Sampling
	if s.Lost == 0 {
		return
	}
	share := float64(s.Lost) / (float64(s.Lost) + float64(s.Estimate.Samples))
	severity := profile.Warning
	if share < minorShare {
		severity = profile.Note
	}
	advice := "Use a larger --ring-size, or a larger SAV"
	switch {
	case s.LostOutsideRing > s.Lost/2:
		advice = "The kernel or the CPU dropped them while the ring had room. Use a larger SAV"
	case s.RingLimit > 0:
		advice = fmt.Sprintf("The limit on locked memory cut the rings to %dK. "+
			"Raise it with ulimit -l or sysctl kernel.perf_event_mlock_kb, or use a larger SAV", s.RingLimit>>10)
	}
	a.add(rule.Lost, severity, []counts.Count{c}, "%s lost %s (%s), so the busiest code is under-reported. %s: %s",
		c.Name, text.Plural(s.Lost, "sample"), text.PercentInProse(share), advice, a.slower(c))
}

// skippedTicks says when a clock's timer often came too late to take its samples.
func (a *audit) skippedTicks(c counts.Count) {
	const notable = 0.1
	share := float64(c.Sampling.Unattributed.SkippedTicks) / max(c.Value, 1)
	if share >= notable {
		a.add(rule.SkippedTicks, profile.Note, []counts.Count{c},
			"%s of %s is [skipped ticks]: its timer fired too late to take those samples, "+
				"as when a hypervisor holds the CPU or the period is very short.", text.PercentInProse(share), c.Name)
	}
}
