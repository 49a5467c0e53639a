package audit

import (
	"fmt"
	"math"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// exactCount compares the samples' estimate with the counter.
func (a *audit) exactCount(c counts.Count) {
	s, about := c.Sampling, []counts.Count{c}
	if !s.Counted {
		return
	}
	// In frequency mode a sample carries the period that follows it.
	slack := 1.02
	if s.SAV == 0 {
		slack = 1.25
	}
	a.skippedTicks(c)
	estimate, reachable := estimated(s), reachable(c)
	switch {
	case s.Throttled == 0 && estimate.exceeds(figure{value: c.Value * slack}):
		a.add(rule.ExactCount, profile.Error, about,
			"The samples of %s stand for %s events, but only %s were counted. Trust the count, and take the samples as shares. To count it alone: %s",
			c.Name, text.About(estimate.value), text.About(c.Value), a.recount(about))
	case s.Estimate.Samples < stats.FewSamples: // few-samples says where the rest is
	case a.starvedByWaiting(c):
	case s.Throttled > 0 || !hasGap(c, estimate):
		if inKernel(c) {
			a.add(rule.ExactCount, profile.Note, about, "%s of %s is [kernel time], which is counted but not sampled. %s",
				text.PercentInProse(float64(s.Unattributed.KernelTime)/c.Value), c.Name, a.intoKernel(c))
		}
	case c.Hardware && s.Counters > 0 && reachable-estimate.value > 2*float64(s.Counters)*s.Weight():
		a.add(rule.ExactCount, profile.Warning, about,
			"The samples of %s explain %s of its count, and the rest is too much to have stayed below the SAV: interrupts were missed. Trust the count. To sample it alone: %s",
			c.Name, text.PercentInProse(estimate.value/c.Value), a.next("record", "-e", a.sampledSpecs(about, nil)))
	default:
		advice := "A smaller SAV would be throttled, so trust the count."
		sav := a.feasible(c, min(reachable/wantedSamples, s.Weight()/10)/s.Scale)
		if float64(sav) < s.Weight()/s.Scale {
			advice = "Sample more often: " + a.resample(c, sav)
		}
		a.add(rule.ExactCount, profile.Warning, about,
			"The samples of %s explain %s of its count, and %s stayed below the SAV in some thread or on some CPU, "+
				"so short-lived threads are under-reported. %s",
			c.Name, text.PercentInProse(estimate.value/c.Value), text.PercentInProse((reachable-estimate.value)/c.Value), advice)
	}
}

// hasGap reports whether the samples miss a notable part of what they could explain.
func hasGap(c counts.Count, estimate figure) bool {
	// A counter that is not multiplexed overflows exactly once in each SAV, so its gap cannot be sampling error.
	if s := c.Sampling; s.SAV > 0 && s.Scale == 1 && float64(s.Unattributed.BelowSAV) > 0.2*c.Value {
		return true
	}
	return figure{value: reachable(c) * 0.9}.exceeds(estimate)
}

func inKernel(c counts.Count) bool { return float64(c.Sampling.Unattributed.KernelTime) > c.Value/2 }

func (a *audit) intoKernel(c counts.Count) string {
	return "To see into it, with privilege: " + a.next("record", "-e", c.Event+":u:k")
}

// reachable returns the part of a count that a smaller SAV would bring samples for.
func reachable(c counts.Count) float64 {
	u := c.Sampling.Unattributed
	return max(c.Value-float64(u.Lost+u.KernelTime+u.SkippedTicks+u.StolenTime+u.Throttled), 0)
}

// hiddenScale names the factor that another tool multiplied its samples by.
func (a *audit) hiddenScale() {
	if a.table.Origin == counts.Recorded {
		return
	}
	var factors []string
	groups := map[string][]counts.Count{}
	for _, c := range a.where(sampled) {
		s := c.Sampling
		if s.Counted || s.Estimate.Samples == 0 || s.Scale < 1.01 {
			continue
		}
		factor := fmt.Sprintf("%.2f", s.Scale)
		whole := math.Round(s.Scale)
		if math.Abs(s.Scale-whole) < 1e-4 {
			factor = fmt.Sprintf("exactly %.0f", whole)
		}
		if groups[factor] == nil {
			factors = append(factors, factor)
		}
		groups[factor] = append(groups[factor], c)
	}
	for _, factor := range factors {
		about := groups[factor]
		a.add(rule.Scale, profile.Warning, about,
			"%s %s %s × samples × SAV. The tool multiplexed: events took turns on a counter or register, %s of the time each, and it scaled the result up. For exact counts: %s",
			text.List(names(about)), verb(about, "is", "are each"), factor, text.PercentInProse(1/about[0].Sampling.Scale), a.recount(about))
	}
}

// resonance looks for SAVs that share a factor with the length of a short loop.
func (a *audit) resonance() {
	about := a.where(func(c counts.Count) bool {
		return sampled(c) && c.Hardware && c.Sampling.Throttled == 0 && hasSmallFactor(c.Sampling.SAV) && !samplesOps(c)
	})
	if len(about) == 0 {
		return
	}
	better := make([]string, len(about))
	for i, c := range about {
		better[i] = fmt.Sprintf("%s:sa=%d", spec(c), stats.NextPrime(min(c.Sampling.SAV, 1<<62)))
	}
	a.add(rule.Resonance, profile.Note, about,
		"A loop can keep step with a round SAV, and put all samples on one of its lines. The next prime is safer: %s", text.List(better))
}

func hasSmallFactor(sav uint64) bool {
	for factor := uint64(2); factor < min(sav, 32); factor++ {
		if sav%factor == 0 {
			return true
		}
	}
	return false
}

func (a *audit) skid() {
	skidding := func(moved bool) []counts.Count {
		return a.where(func(c counts.Count) bool {
			return a.table.Origin == counts.Recorded && sampled(c) && c.Hardware && c.Sampling.Estimate.Samples > 0 &&
				!c.Sampling.Precise && !samplesOps(c) && c.Sampling.Moved == moved
		})
	}
	moved, inPlace := skidding(true), skidding(false)
	if len(moved) > 0 {
		a.add(rule.Skid, profile.Note, moved,
			"%s %s not precise, so samples were moved back to the instruction that waited. "+
				"A counter's interrupt comes some cycles late, so an event that holds nothing up may show a few instructions after its cause.",
			text.List(names(moved)), verb(moved, "is", "are"))
	}
	if len(inPlace) > 0 {
		a.add(rule.Skid, profile.Note, inPlace,
			"%s %s not precise: samples land some instructions after their cause, so trust functions more than lines (hwprof report --by function).",
			text.List(names(inPlace)), verb(inPlace, "is", "are"))
	}
}
