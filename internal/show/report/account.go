package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/profile"
)

// An account sets an event's samples against its count, over all runs.
type account struct {
	profile.Event
	// parts sums the runs that share a SAV, so that each can be multiplied out.
	parts     []profile.Event
	simulated bool
	caches    string
	// noted is set if a finding says which loads the event times.
	ibs, noted bool
	// plain is set where another tool gave values without sample counts.
	plain bool
}

// accountsOf returns an account for each event, in the order recorded.
func accountsOf(p *profile.Profile, events []tally.Event) []account {
	accounts := []account{}
	for _, run := range p.Runs {
		for _, e := range run.Events {
			i := slices.IndexFunc(accounts, func(a account) bool { return a.Name == e.Name })
			if i < 0 {
				accounts = append(accounts, account{
					Event: e, parts: []profile.Event{e},
					simulated: run.Source == profile.Simulated, caches: run.Caches,
					ibs:   strings.HasPrefix(run.CPU, "AuthenticAMD"),
					noted: slices.ContainsFunc(run.Findings, func(f profile.Finding) bool { return f.Rule == rule.LoadLatency.ID() }),
				})
				continue
			}
			a := &accounts[i]
			a.Event = sumEvents(a.Event, e)
			if part := slices.IndexFunc(a.parts, func(part profile.Event) bool { return sameRate(part, e) }); part >= 0 {
				a.parts[part] = sumEvents(a.parts[part], e)
			} else {
				a.parts = append(a.parts, e)
			}
		}
	}
	return complete(accounts, p, events)
}

// complete takes from the samples what the metadata leaves out: fields that
// only hwprof writes, and the events and samples of another tool's profile.
func complete(accounts []account, p *profile.Profile, events []tally.Event) []account {
	for _, e := range events {
		i := slices.IndexFunc(accounts, func(a account) bool { return a.Name == e.Name })
		if i < 0 {
			if !e.Derived && !isLatencySum(events, e.Name) {
				accounts = append(accounts, foreignAccount(p, &e))
			}
			continue
		}
		a := &accounts[i]
		a.Unit = cmp.Or(a.Unit, e.Unit)
		if a.Unattributed.Total() == 0 {
			a.Unattributed = e.Causes
		}
		if e.Kind == tally.Sampled && e.Attributed.Samples > a.Samples && e.Attributed.Value > float64(a.Attributed) {
			rest := profile.Event{Scale: 1, Samples: e.Attributed.Samples - a.Samples, Attributed: uint64(e.Attributed.Value) - a.Attributed}
			a.Event, a.parts = sumEvents(a.Event, rest), append(a.parts, rest)
		}
	}
	return accounts
}

func foreignAccount(p *profile.Profile, e *tally.Event) account {
	sum := profile.Event{
		Name: e.Name, Event: e.Name, Unit: e.Unit, Scale: 1,
		Samples: e.Attributed.Samples, Attributed: uint64(max(e.Attributed.Value, 0)),
	}
	if e.Kind == tally.Sampled && e.Unattributed > 0 {
		sum.Counted, sum.Unattributed = new(uint64(e.Total())), e.Causes
	}
	if period := commonPeriod(p, e); period > 0 && sum.Samples > 0 {
		sum.SAV, sum.Scale = &period, float64(sum.Attributed)/float64(sum.Samples)/float64(period)
	} else if period := uint64(e.Weight); period > 0 && period*sum.Samples == sum.Attributed {
		sum.SAV = &period
	}
	return account{Event: sum, parts: []profile.Event{sum}, plain: e.Kind == tally.Plain}
}

// commonPeriod returns the period label that all samples of an event have, or 0.
func commonPeriod(p *profile.Profile, e *tally.Event) uint64 {
	var common int64
	for _, s := range p.Pprof.Sample {
		var part stats.Estimate
		if e.AddTo(&part, s); part.Samples == 0 {
			continue
		}
		period, _ := numLabel(s, schema.LabelPeriod)
		if period <= 0 || common > 0 && period != common {
			return 0
		}
		common = period
	}
	return uint64(common)
}

func sameRate(a, b profile.Event) bool {
	if a.SAV == nil || b.SAV == nil {
		return a.SAV == b.SAV && a.Freq == b.Freq
	}
	return *a.SAV == *b.SAV
}

// sumEvents adds the accounts of two runs. The scale becomes the mean over
// their periods, and the count is as good as the worse of the two.
func sumEvents(a, b profile.Event) profile.Event {
	if a.NeverRan {
		return b
	}
	if b.NeverRan {
		return a
	}
	sum := a
	if !sameRate(a, b) {
		sum.SAV, sum.Freq = nil, 0
	}
	sum.Samples += b.Samples
	sum.Attributed += b.Attributed
	if periods := unscaled(a) + unscaled(b); periods > 0 && a.Scale != b.Scale {
		sum.Scale = float64(sum.Attributed) / periods
	}
	sum.Precise = min(a.Precise, b.Precise)
	sum.ExactShare = nil
	sum.Counted, sum.RawCount = sumCounts(a.Counted, b.Counted), sumCounts(a.RawCount, b.RawCount)
	worseFirst := []profile.CountKind{"", profile.LowerBound, profile.Scaled, profile.Exact}
	if slices.Index(worseFirst, b.CountKind) < slices.Index(worseFirst, a.CountKind) {
		sum.CountKind = b.CountKind
	}
	sum.Running += b.Running
	sum.Wanted += b.Wanted
	sum.Lost += b.Lost
	sum.Throttled += b.Throttled
	sum.Unattributed.BelowSAV += b.Unattributed.BelowSAV
	sum.Unattributed.Lost += b.Unattributed.Lost
	sum.Unattributed.KernelTime += b.Unattributed.KernelTime
	return sum
}

func sumCounts(a, b *uint64) *uint64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

// unscaled is the sum of an event's periods.
func unscaled(e profile.Event) float64 {
	return math.Round(ratio(float64(e.Attributed), e.Scale))
}
