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

const tooShort = "The run is too short to sample: give it more work."

func hasFewSamples(c counts.Count) bool {
	if !sampled(c) {
		return false
	}
	s := c.Sampling
	// With a SAV of 1, or nothing counted, the samples are all that there is.
	complete := s.SAV == 1 || s.Counted && c.Value == 0
	return s.Estimate.Samples < stats.FewSamples && !complete && s.Lost <= s.Estimate.Samples
}

func (a *audit) fewSamples() {
	about := a.where(func(c counts.Count) bool { return hasFewSamples(c) && !a.starvedByWaiting(c) })
	var helped []counts.Count
	savs, expected := map[string]uint64{}, map[string]float64{}
	for _, c := range about {
		sav, n := a.denser(c)
		if n >= max(stats.FewSamples, 2*float64(c.Sampling.Estimate.Samples)) {
			helped, savs[c.Name], expected[c.Name] = append(helped, c), sav, n
		}
	}
	// More findings than this would bury the others.
	const separate = 2
	if len(about) > separate {
		words := make([]string, len(about))
		for i, c := range about {
			words[i] = fmt.Sprintf("%s (%d)", c.Name, c.Sampling.Estimate.Samples)
		}
		advice := tooShort
		if helped != nil {
			advice = "Sample more often: " + a.resampleAll(helped, savs)
		}
		a.add(rule.FewSamples, profile.Warning, about,
			"%s have fewer than %d samples each, too few to trust, and no sample does not mean no event. %s", text.List(words), stats.FewSamples, advice)
		return
	}
	for _, c := range about {
		var advice string
		switch s, one := c.Sampling, []counts.Count{c}; {
		case inKernel(c):
			advice = a.intoKernel(c)
		case savs[c.Name] == 0:
			advice = tooShort
		case s.Estimate.Samples == 0 && !s.Counted:
			advice = "Sample more often: " + a.resampleAll(one, savs)
		default:
			advice = fmt.Sprintf("For about %s samples: %s", text.Count(twoDigits(expected[c.Name])), a.resampleAll(one, savs))
		}
		a.add(rule.FewSamples, profile.Warning, []counts.Count{c}, "%s. %s", scarcity(c), advice)
	}
}

// denser returns the SAV that comes nearest to the wanted number of samples, and the number to expect.
func (a *audit) denser(c counts.Count) (sav uint64, samples float64) {
	s := c.Sampling
	events := reachable(c)
	if s.Estimate.Samples == 0 && !s.Counted {
		_, events = s.Estimate.Bounds(s.Weight())
	}
	events /= max(s.Scale, 1)
	sav = a.feasible(c, events/wantedSamples)
	return sav, events / float64(sav)
}

// scarcity words how few samples an event has, with the cause or with the range that they leave open.
func scarcity(c counts.Count) string {
	s := c.Sampling
	samples := text.Plural(s.Estimate.Samples, "sample")
	low, high := s.Estimate.Bounds(s.Weight())
	switch below, kernel := float64(s.Unattributed.BelowSAV), float64(s.Unattributed.KernelTime); {
	case s.Counted && below > c.Value/2:
		return fmt.Sprintf("%s has %s: %s of its count stayed [below SAV]", c.Name, samples, text.PercentInProse(below/c.Value))
	case inKernel(c):
		return fmt.Sprintf("%s has %s: %s of its count is [kernel time]", c.Name, samples, text.PercentInProse(kernel/c.Value))
	case s.Counted || s.Weight() == 0:
		return fmt.Sprintf("%s has only %s", c.Name, samples)
	case s.Estimate.Samples == 0:
		return fmt.Sprintf("%s has no samples, which means fewer than %s events, not 0", c.Name, text.About(high))
	}
	return fmt.Sprintf("%s rests on %s, so it may be anything from %s to %s", c.Name, samples, text.About(low), text.About(high))
}

func twoDigits(v float64) float64 {
	unit := math.Pow(10, max(math.Floor(math.Log10(v))-1, 0))
	return math.Round(v/unit) * unit
}
