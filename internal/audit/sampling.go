package audit

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/interval"
	"github.com/hwprof/hwprof/internal/text"
	"github.com/hwprof/hwprof/profile"
)

const (
	wantedSamples = 10_000
	// easyRate is a number of samples per second and CPU that no kernel throttles by default.
	easyRate = 10_000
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
	estimate := estimated(s)
	switch reachable := reachable(c); {
	case s.Throttled == 0 && estimate.exceeds(figure{value: c.Value * slack}):
		a.add("exact-count", profile.Error, about,
			"The samples of %s stand for %s events, but only %s were counted. Trust the count, and take the samples as shares. To count it alone: %s",
			c.Name, amount(estimate.value), amount(c.Value), a.recount(about))
	case s.Estimate.Samples >= interval.FewSamples && (figure{value: reachable * 0.9}).exceeds(estimate):
		a.add("exact-count", profile.Warning, about,
			"The samples of %s explain %s of its count. The rest stayed below the SAV in some thread or on some CPU, so short-lived threads are under-reported. Sample more often: %s",
			c.Name, percent(estimate.value/c.Value), a.resample(c, a.feasible(c, min(reachable/wantedSamples, s.Weight()/10)/s.Scale)))
	case float64(s.Unattributed.KernelTime) > c.Value/2:
		a.add("exact-count", profile.Note, about,
			"%s of %s is [kernel time], which is counted but not sampled. To see into it, with privilege: %s",
			percent(float64(s.Unattributed.KernelTime)/c.Value), c.Name, a.next("record", "-e", c.Event+":u:k"))
	}
}

// reachable returns the part of a count that a smaller SAV would bring samples for.
func reachable(c counts.Count) float64 {
	return max(c.Value-float64(c.Sampling.Unattributed.Lost)-float64(c.Sampling.Unattributed.KernelTime), 0)
}

func (a *audit) fewSamples(c counts.Count) {
	s := c.Sampling
	n := s.Estimate.Samples
	// With a SAV of 1, or nothing counted, the samples are all that there is.
	if n >= interval.FewSamples || s.SAV == 1 || s.Counted && c.Value == 0 || s.Lost > n {
		return
	}
	low, high := s.Estimate.Bounds(s.Weight())
	events := reachable(c)
	var state string
	switch below := float64(s.Unattributed.BelowSAV); {
	case s.Counted && below > c.Value/2:
		state = fmt.Sprintf("%s has %s: %s of its count stayed [below SAV]", c.Name, text.Plural(n, "sample"), percent(below/c.Value))
	case s.Counted || s.Weight() == 0:
		state = fmt.Sprintf("%s has only %s", c.Name, text.Plural(n, "sample"))
	case n == 0:
		state = fmt.Sprintf("%s has no samples, which means fewer than %s events, not 0", c.Name, amount(high))
		events = high
	default:
		state = fmt.Sprintf("%s rests on %s, so it may be anything from %s to %s", c.Name, text.Plural(n, "sample"), amount(low), amount(high))
	}
	scale := max(s.Scale, 1)
	sav := a.feasible(c, events/scale/wantedSamples)
	expected := events / scale / float64(sav)
	advice := "The run is too short to sample: give it more work."
	switch {
	case n == 0 && !s.Counted:
		advice = "Sample more often: " + a.resample(c, sav)
	case expected >= 2*float64(max(n, 1)):
		advice = fmt.Sprintf("For about %s samples: %s", text.Count(twoDigits(expected)), a.resample(c, sav))
	}
	a.add("few-samples", profile.Warning, []counts.Count{c}, "%s. %s", state, advice)
}

func twoDigits(v float64) float64 {
	unit := math.Pow(10, max(math.Floor(math.Log10(v))-1, 0))
	return math.Round(v/unit) * unit
}

// feasible returns a prime SAV near sav that the CPU takes and the kernel does not throttle.
func (a *audit) feasible(c counts.Count, sav float64) uint64 {
	switch seconds := cmp.Or(a.table.CPUTime, a.table.Elapsed); {
	case c.Unit == counts.Nanoseconds:
		sav = max(sav, 1e9/easyRate)
	case c.Hardware && seconds > 0:
		sav = max(sav, c.Value/seconds/easyRate)
	}
	if c.Hardware {
		sav = max(sav, float64(coreOf(a.machine).minSAV))
	}
	if sav < 2 {
		return 1
	}
	return nextPrime(uint64(min(sav, 1<<62)))
}

func nextPrime(n uint64) uint64 {
	for !new(big.Int).SetUint64(n).ProbablyPrime(0) {
		n++
	}
	return n
}

// resample returns the command that records one event with another SAV.
func (a *audit) resample(c counts.Count, sav uint64) string {
	if a.usesIBS(c) {
		// Its period counts ops, so it changes by the same factor as the weight of a sample.
		const step, least = 16, 144
		return a.next("record", "-e", fmt.Sprintf("%s:p:ops=%d", spec(c), max(sav/step*step, least)))
	}
	return a.next("record", "-e", fmt.Sprintf("%s:sa=%d", spec(c), sav))
}

func (a *audit) usesIBS(c counts.Count) bool {
	return a.table.Origin == counts.Recorded && strings.HasPrefix(a.machine.CPU, "AuthenticAMD") &&
		(c.Sampling.Precise || strings.Contains(strings.ToLower(c.Event), "ibs"))
}

// slower returns the command that takes a quarter of the samples, or fewer.
func (a *audit) slower(c counts.Count) string {
	s := c.Sampling
	return a.resample(c, a.feasible(c, 4*max(s.Weight()/max(s.Scale, 1), 1)))
}

func (a *audit) throttled(c counts.Count) {
	if n := c.Sampling.Throttled; n > 0 {
		a.add("throttled", profile.Warning, []counts.Count{c},
			"The kernel throttled %s %s for sampling too fast. That stops the counter too, so the count is a lower bound and busy phases are under-reported. Use a larger SAV: %s",
			c.Name, text.Plural(n, "time"), a.slower(c))
	}
}

func (a *audit) lost(c counts.Count) {
	s := c.Sampling
	if s.Lost == 0 {
		return
	}
	share := float64(s.Lost) / (float64(s.Lost) + float64(s.Estimate.Samples))
	severity := profile.Warning
	if share < 0.01 {
		severity = profile.Note
	}
	a.add("lost", severity, []counts.Count{c},
		"%s lost %s (%s), so the busiest code is under-reported. Use a larger --ring-size, or a larger SAV: %s",
		c.Name, text.Plural(s.Lost, "sample"), percent(share), a.slower(c))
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
		if whole := math.Round(s.Scale); math.Abs(s.Scale-whole) < 1e-4 {
			factor = fmt.Sprintf("exactly %.0f", whole)
		}
		if groups[factor] == nil {
			factors = append(factors, factor)
		}
		groups[factor] = append(groups[factor], c)
	}
	for _, factor := range factors {
		about := groups[factor]
		a.add("scale", profile.Warning, about,
			"%s %s %s × samples × SAV. The tool multiplexed: events took turns on a counter or register, %s of the time each, and it scaled the result up. For exact counts: %s",
			list(names(about)), verb(about, "is", "are each"), factor, percent(1/about[0].Sampling.Scale), a.recount(about))
	}
}

// resonance looks for SAVs that share a factor with the length of a short loop.
func (a *audit) resonance() {
	about := a.where(func(c counts.Count) bool {
		return sampled(c) && c.Hardware && hasSmallFactor(c.Sampling.SAV) && !a.usesIBS(c)
	})
	if len(about) == 0 {
		return
	}
	better := make([]string, len(about))
	for i, c := range about {
		better[i] = fmt.Sprintf("%s:sa=%d", spec(c), nextPrime(min(c.Sampling.SAV, 1<<62)))
	}
	a.add("resonance", profile.Note, about,
		"A loop can keep step with a round SAV, and put all samples on one of its lines. The next prime is safer: %s", list(better))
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
	about := a.where(func(c counts.Count) bool {
		return a.table.Origin == counts.Recorded && sampled(c) && c.Hardware && c.Sampling.Estimate.Samples > 0 &&
			!c.Sampling.Precise && !a.usesIBS(c)
	})
	if len(about) > 0 {
		a.add("skid", profile.Note, about,
			"%s %s not precise: samples land some instructions after their cause, so trust functions more than lines (hwprof report --by function).",
			list(names(about)), verb(about, "is", "are"))
	}
}
