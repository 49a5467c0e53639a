package audit

import (
	"cmp"
	"fmt"

	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

const (
	wantedSamples = 10_000
	// easyRate is a number of samples per second and CPU that no kernel throttles by default.
	easyRate = 10_000
	// capMargin keeps advice that many times below the kernel's cap, since some code is faster than the mean.
	capMargin = 4
	// usualOpsPerSecond stands in where a profile does not tell IBS's rate.
	usualOpsPerSecond = 3e9
	shortestIBSPeriod = 256
	shortestSPEPeriod = 4096 // the most that a design may ask for
)

// eventsPerSecond returns how fast an event's SAV is used up, or 0 if the kernel does not throttle it.
func (a *audit) eventsPerSecond(c counts.Count) float64 {
	s, seconds := c.Sampling, cmp.Or(a.table.CPUTime, a.table.Elapsed)
	var mean float64
	switch {
	case c.Unit == counts.Nanoseconds:
		mean = 1e9
	case samplesOps(c) && seconds > 0 && s.StreamSamples > 0: // its period counts all ops, not only those of this event
		mean = float64(s.StreamSamples+s.Lost) * s.Weight() / seconds
	case samplesOps(c) && !s.Counted:
		mean = usualOpsPerSecond
	case c.Hardware && seconds > 0:
		mean = c.Value / seconds
	}
	return max(mean, s.Throttling.Rate)
}

// safeRate returns how many samples a second the kernel that recorded an event would not throttle.
func (a *audit) safeRate(c counts.Count) float64 {
	limit := cmp.Or(c.Sampling.Throttling.MaxSampleRate, a.machine.MaxSampleRate, capMargin*easyRate)
	return min(easyRate, float64(limit)/capMargin)
}

// feasible returns a prime SAV near sav that the CPU takes and the kernel does not throttle.
func (a *audit) feasible(c counts.Count, sav float64) uint64 {
	sav = max(sav, a.eventsPerSecond(c)/a.safeRate(c))
	if samplesOps(c) {
		sav = max(sav, shortestIBSPeriod)
		if c.Sampling.Mechanism == profile.BySPE {
			sav = max(sav, shortestSPEPeriod)
		}
	}
	if sav < 2 && !c.Hardware {
		return 1
	}
	wanted := stats.NextPrime(uint64(min(max(sav, 2), 1<<62)))
	// Some counters have a shortest period, none of them above this.
	const surelyTaken = 512
	for taken := wanted; c.Hardware && c.Event != "" && taken < surelyTaken; taken = stats.NextPrime(2 * taken) {
		if a.takes(c, taken) {
			return taken
		}
	}
	return wanted
}

func (a *audit) takes(c counts.Count, sav uint64) bool {
	specs, err := a.machine.Parse(fmt.Sprintf("%s:sa=%d", spec(c), sav))
	if err == nil {
		_, err = a.machine.Plan(specs)
	}
	return err == nil
}

// samplesOps reports whether an event is picked out of a sample of all operations, whose period is ops=.
func samplesOps(c counts.Count) bool {
	return c.Sampling != nil && (c.Sampling.Mechanism == profile.ByIBS || c.Sampling.Mechanism == profile.BySPE)
}
