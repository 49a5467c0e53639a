package process

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/procfs"
)

var (
	ending  = []unix.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP} // these ask us to end
	relayed = append([]unix.Signal{unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM}, ending...)
)

// settle is how long we wait to see whether a signal goes to the whole group
// too. timeout(1), for one, signals its child and then its group.
const settle = 100 * time.Millisecond

// Signals belong to the whole process, and the sampler calls Start without a Relay, so these two are global.
var (
	held        = make(chan os.Signal, 16) // the signals to pass on
	heldAtStart atomic.Int32               // how many of those came before the last Start
)

// A Relay keeps signals from ending us before the result is saved, and passes
// them on to the program, unless it has had them itself.
type Relay struct {
	enders  chan os.Signal
	asked   context.Context
	ask     func()
	witness *witness
	ignored []os.Signal // those that we were started with ignored
}

// NoRelay returns a relay that leaves signals alone.
func NoRelay() *Relay { return &Relay{asked: context.Background()} }

// NewRelay starts to hold signals. Call it before the first program starts, if there will be one.
func NewRelay(withProgram bool) *Relay {
	r := &Relay{enders: make(chan os.Signal, 1)}
	for s := unix.Signal(1); s <= 64; s++ {
		if signal.Ignored(s) || s == unix.SIGPIPE && withProgram && startedIgnoringSIGPIPE() {
			r.ignored = append(r.ignored, s)
		}
	}
	r.asked, r.ask = context.WithCancel(context.Background())
	go func() {
		<-r.enders
		r.ask()
	}()
	for _, s := range relayed {
		signal.Notify(held, s)
		if slices.Contains(ending, s) {
			signal.Notify(r.enders, s)
		}
	}
	// A closed stderr must be a failed write, not our end.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	r.ignoreAsInherited()
	if withProgram {
		r.witness = startWitness()
	}
	return r
}

// ignoreAsInherited ignores the signals that we were started with ignored, as
// under nohup, so that the next program inherits that.
func (r *Relay) ignoreAsInherited() {
	for _, s := range r.ignored {
		signal.Ignore(s)
	}
}

// TakeInterrupt lets SIGINT end a run that has no program, though a shell starts background jobs with it ignored.
func (r *Relay) TakeInterrupt() {
	if r.enders != nil {
		signal.Notify(r.enders, unix.SIGINT)
	}
}

// Close ends the witness. Signals stay held, so that none cuts our last words short.
func (r *Relay) Close() { r.witness.end() }

// Asked is done once a signal has asked us to end.
func (r *Relay) Asked() context.Context { return r.asked }

// WasAsked reports whether a signal has asked us to end.
func (r *Relay) WasAsked() bool { return r.asked.Err() != nil }

// pass relays signals to a process until ended is closed.
func (r *Relay) pass(to *os.Process, ended <-chan struct{}) {
	// These came before the process could get them itself.
	for range heldAtStart.Swap(0) {
		_ = to.Signal(<-held) // it may just have ended
		r.takeWitnessed()
	}
	for _, s := range relayed {
		signal.Notify(held, s) // the program may have a handler for one that it inherited ignored
	}
	defer r.ignoreAsInherited()
	for {
		select {
		case <-ended:
			return
		case first := <-held:
			received, toGroup := r.gather(first, ended)
			r.deliver(to, received, toGroup)
		}
	}
}

// gather returns a burst of signals, and those of them that the whole group got.
func (r *Relay) gather(first os.Signal, ended <-chan struct{}) (received []unix.Signal, toGroup procfs.SignalSet) {
	received = []unix.Signal{first.(unix.Signal)}
	for timeUp := time.After(settle); ; {
		select {
		case <-ended:
			r.takeWitnessed()
			return nil, 0
		case s := <-held:
			received = append(received, s.(unix.Signal))
		case <-timeUp:
			witnessed := r.takeWitnessed()
			if witnessed == 0 {
				return received, toGroup
			}
			toGroup |= witnessed
			timeUp = time.After(settle) // our own copy may still be on its way
		}
	}
}

// takeWitnessed returns the signals that the group has got since the last call.
func (r *Relay) takeWitnessed() procfs.SignalSet {
	if r.witness.pending() == 0 {
		return 0
	}
	old := r.witness // only a process itself can clear its pending signals
	defer old.end()
	r.witness = startWitness()
	return old.pending()
}

func (r *Relay) deliver(to *os.Process, received []unix.Signal, toGroup procfs.SignalSet) {
	group, _ := unix.Getpgid(to.Pid)
	inOurGroup := group == unix.Getpgrp()
	for i, s := range received {
		// Without a witness, take the signals that a terminal can send to be from it.
		typed := r.witness == nil && (s == unix.SIGINT || s == unix.SIGQUIT) && InForeground()
		if (toGroup.Has(s) || typed) && (inOurGroup || slices.Contains(received[:i], s)) {
			continue
		}
		_ = to.Signal(s) // it may just have ended
	}
}
