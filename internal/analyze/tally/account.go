package tally

import (
	"cmp"
	"slices"

	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/profile"
)

// An Account sets an event's samples against its count, over all runs.
type Account struct {
	counts.Total
	// Plain is set where another tool gave values without sample counts.
	Plain bool
}

// Accounts returns one for each event that was measured, in the order recorded.
// What the metadata leaves out, as in another tool's profile, comes from the samples.
func Accounts(p *profile.Profile, events []Event) []Account {
	var accounts []Account
	for _, total := range counts.Totals(p.Runs) {
		accounts = append(accounts, Account{Total: total})
	}
	for _, e := range events {
		i := slices.IndexFunc(accounts, func(a Account) bool { return a.Name == e.Name })
		if i >= 0 {
			accounts[i].complete(&e)
		} else if !e.Derived && !IsLatencySum(events, e.Name) {
			accounts = append(accounts, foreignAccount(p, &e))
		}
	}
	return accounts
}

func (a *Account) complete(e *Event) {
	a.Unit = cmp.Or(a.Unit, e.Unit)
	if a.Unattributed.Total() == 0 {
		a.Unattributed = e.Causes
	}
	all := e.Attributed
	all.Value -= all.Restored
	if e.Kind == Sampled && all.Samples > a.Samples && all.Value > float64(a.Attributed) {
		a.Add(profile.Event{Scale: 1, Samples: all.Samples - a.Samples, Attributed: uint64(all.Value) - a.Attributed})
	}
}

func foreignAccount(p *profile.Profile, e *Event) Account {
	sum := profile.Event{
		Name: e.Name, Event: e.Name, Unit: e.Unit, Scale: 1,
		Samples: e.Attributed.Samples, Attributed: uint64(max(e.Attributed.Value, 0)),
	}
	if e.Kind == Sampled && e.Unattributed > 0 {
		sum.Counted, sum.Unattributed = new(uint64(e.Total())), e.Causes
	}
	period, mean := commonPeriod(p, e), uint64(e.Weight)
	switch {
	case period > 0 && sum.Samples > 0:
		sum.SAV, sum.Scale = &period, float64(sum.Attributed)/float64(sum.Samples)/float64(period)
	case mean > 0 && mean*sum.Samples == sum.Attributed:
		sum.SAV = &mean
	}
	a := Account{Plain: e.Kind == Plain}
	a.Add(sum)
	return a
}

// commonPeriod returns the period label that all samples of an event have, or 0.
func commonPeriod(p *profile.Profile, e *Event) uint64 {
	var common int64
	for _, s := range p.Pprof.Sample {
		var part stats.Estimate
		e.AddTo(&part, s)
		if part.Samples == 0 {
			continue
		}
		period, _ := pprofio.NumLabel(s, schema.LabelPeriod)
		if period <= 0 || common > 0 && period != common {
			return 0
		}
		common = period
	}
	return uint64(common)
}
