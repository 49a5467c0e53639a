package threadtime

import (
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// A switch with records takes up to a microsecond longer than one without. Allowing
// one for each timePerSwitch of a CPU keeps that under a hundredth of its time.
const (
	timePerSwitch = 100 * time.Microsecond
	burst         = 2000 * timePerSwitch
	// Starting and ending a thread takes far longer than recording these.
	switchesPerThread = 8
)

// An Allowance tells when a target switches too often for switch records to be
// cheap. It is a token bucket, whose zero value is full.
type Allowance struct {
	debt time.Duration
	last uint64 // the time of the last switch
	// running is how many threads have been switched in and not out.
	running int
}

// Earn takes a record other than a switch. A fork adds to the allowance.
func (a *Allowance) Earn(r record.Record) {
	switch r.(type) {
	case *record.Fork:
		a.debt = max(a.debt-switchesPerThread*timePerSwitch, 0)
	case *record.Exit:
		a.running = max(a.running-1, 0)
	}
}

// Spend takes a switch record, and reports whether more can be afforded.
func (a *Allowance) Spend(r *record.Switch) bool {
	passed := time.Duration(r.Time - min(a.last, r.Time))
	a.debt = max(a.debt-min(passed, burst)*time.Duration(max(a.running, 1)), 0)
	a.last = r.Time
	if !r.Out {
		a.running++
		return true
	}
	a.running = max(a.running-1, 0)
	a.debt += timePerSwitch
	return a.debt <= burst
}
