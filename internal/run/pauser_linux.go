package run

import (
	"cmp"
	"sync"
	"time"

	"github.com/hwprof/hwprof/sampler"
)

// A pauser pauses and resumes a session from any goroutine, and sums the time that it was on.
type pauser struct {
	mu      sync.Mutex
	session *sampler.Session // nil once closed
	budget  *budgetKeeper
	since   time.Time // zero while paused
	total   time.Duration
	err     error
	// commanded is set once a command of --control has paused or resumed the session.
	commanded bool
}

func newPauser(session *sampler.Session, budget *budgetKeeper, on bool) *pauser {
	g := &pauser{session: session, budget: budget}
	if on {
		g.since = session.Began()
	}
	return g
}

func (g *pauser) set(on bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.flip(on)
	return g.err
}

// command is set for --control.
func (g *pauser) command(on bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	flipped := g.flip(on)
	g.commanded = g.commanded || flipped
	return g.err
}

func (g *pauser) wasCommanded() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.commanded
}

func (g *pauser) flip(on bool) (flipped bool) {
	switch {
	case g.session == nil || on != g.since.IsZero():
		return false
	case on:
		g.budget.measure(true)
		g.since = time.Now()
		g.err = cmp.Or(g.err, g.session.Resume())
	default:
		g.err = cmp.Or(g.err, g.session.Pause())
		g.total, g.since = g.total+time.Since(g.since), time.Time{}
		g.budget.measure(false)
	}
	return true
}

// close pauses for good, and returns the first error that any pause or resume gave.
func (g *pauser) close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.flip(false)
	g.session = nil
	return g.err
}

func (g *pauser) isOn() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.since.IsZero()
}

func (g *pauser) timeOn() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.since.IsZero() {
		return g.total
	}
	return g.total + time.Since(g.since)
}
