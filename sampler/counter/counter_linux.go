package counter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
)

// A Counter is a set of open events. It starts stopped. Its methods must not be
// called by two goroutines at once.
type Counter struct {
	session *sampler.Session // nil once closed
	thread  int              // the one that is counted; 0 for the whole process
	zero    account.Readings // the readings at the last Reset
}

var errOtherGoroutine = errors.New("the counter belongs to the goroutine that opened it; open one in this goroutine, or use OpenProcess")

// Open opens events on the calling goroutine, which stays locked to its thread
// until Close. Each argument is a list of event specs, separated by commas.
// Modifiers that only steer sampling, such as sa=, are ignored. If any event
// cannot be measured, the error gives the cause and the way out.
func Open(specs ...string) (*Counter, error) { return openOnHost(true, specs) }

// OpenProcess is like Open, but counts every thread of the process, with the
// threads and child processes that they start later. It locks no goroutine.
func OpenProcess(specs ...string) (*Counter, error) { return openOnHost(false, specs) }

func openOnHost(oneThread bool, specs []string) (*Counter, error) {
	m, err := event.Host()
	if err != nil {
		return nil, err
	}
	return open(context.Background(), m, oneThread, specs)
}

func open(ctx context.Context, m *event.Machine, oneThread bool, lists []string) (c *Counter, err error) {
	if len(lists) == 0 {
		return nil, errors.New("no event is named; name one, such as instructions or page-faults")
	}
	specs, err := m.Parse(lists...)
	if err != nil {
		return nil, err
	}
	cfg := sampler.Config{Machine: m, Paused: true, CallingThread: oneThread}
	if cfg.Plan, err = m.PlanCounting(specs); err != nil {
		return nil, err
	}
	c = &Counter{}
	if oneThread {
		runtime.LockOSThread()
		c.thread = unix.Gettid()
		if c.session, err = sampler.Start(ctx, cfg); err != nil {
			runtime.UnlockOSThread()
		}
	} else {
		c.session, err = attachToSelf(ctx, cfg)
	}
	if err != nil {
		return nil, err
	}
	// A first Start, Stop and Read fault in code and stack. Make them now, so that those faults are not counted.
	if err := errors.Join(c.Start(), c.Stop(), c.Reset()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// attachToSelf tries again if threads were created while it attached. Another process would be stopped for that
// moment, but a process cannot stop itself.
func attachToSelf(ctx context.Context, cfg sampler.Config) (*sampler.Session, error) {
	const attempts = 20
	cfg.PIDs = []int{os.Getpid()}
	for range attempts {
		session, err := sampler.Start(ctx, cfg)
		if err != nil || !slices.ContainsFunc(session.Plan().Notes, func(n event.Note) bool { return n.Rule == rule.Attach.ID() }) {
			return session, err
		}
		session.Close()
	}
	return nil, errors.New("the process keeps starting and ending threads, so some could be missed; call OpenProcess before that work begins")
}

// Start starts counting, or goes on after Stop. A counter from Open refuses to
// start in another goroutine, whose work it would not see.
func (c *Counter) Start() error {
	switch {
	case c.session == nil:
		return errClosed
	case !c.ownedByCaller():
		return errOtherGoroutine
	}
	return c.session.Resume()
}

var errClosed = fmt.Errorf("the counter is closed: %w", os.ErrClosed)

// ownedByCaller reports whether the caller is on the counted thread. A locked thread runs no other goroutine, so the
// thread id tells.
func (c *Counter) ownedByCaller() bool { return c.thread == 0 || c.thread == unix.Gettid() }

// Stop stops counting, and keeps the counts.
func (c *Counter) Stop() error {
	if c.session == nil {
		return errClosed
	}
	return c.session.Pause()
}

// Read returns a count for each event, in the order given, of all the time
// between Start and Stop since the last Reset. While the counter runs, Read's
// own work is counted too.
func (c *Counter) Read() ([]Count, error) {
	now, err := c.read()
	if err != nil {
		return nil, err
	}
	return countsOf(c.session.Plan(), now.Since(c.zero)), nil
}

// Reset forgets what has been counted. It neither starts nor stops the counter.
func (c *Counter) Reset() error {
	now, err := c.read()
	if err == nil {
		c.zero = now
	}
	return err
}

// Notes says where an event counts something else than its name suggests on
// this CPU, or where a modifier was ignored.
func (c *Counter) Notes() (notes []string) {
	if c.session != nil {
		for _, note := range c.session.Plan().Notes {
			notes = append(notes, note.Message)
		}
	}
	return notes
}

// Close releases the events and unlocks the goroutine that called Open. In any
// other goroutine it releases them too, but cannot unlock, and says so.
func (c *Counter) Close() error {
	if c.session == nil {
		return errClosed
	}
	c.session.Close()
	c.session = nil
	switch {
	case !c.ownedByCaller():
		return errors.New("the goroutine that opened the counter stays locked to its thread; call Close from that one")
	case c.thread != 0:
		runtime.UnlockOSThread()
	}
	return nil
}
