package process

import (
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"
)

var relayed = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2}

// A Relay keeps signals from ending us before the result is saved, and passes
// them on to the program.
type Relay struct {
	signals chan os.Signal
	asked   chan struct{}
	ask     func()
}

// NewRelay starts to hold signals. It leaves alone those that we were started
// with ignored, as under nohup, so that the program ignores them too.
func NewRelay() *Relay {
	r := &Relay{signals: make(chan os.Signal, 16), asked: make(chan struct{})}
	r.ask = sync.OnceFunc(func() { close(r.asked) })
	for _, s := range relayed {
		if !signal.Ignored(s) {
			signal.Notify(r.signals, s)
		}
	}
	for _, s := range []unix.Signal{unix.SIGINT, unix.SIGQUIT} {
		if !signal.Ignored(s) {
			watchSender(s)
		}
	}
	// A closed stderr must be a failed write, not our end.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return r
}

// Asked is closed once a signal has asked us to end.
func (r *Relay) Asked() <-chan struct{} { return r.asked }

// WasAsked reports whether a signal has asked us to end.
func (r *Relay) WasAsked() bool {
	select {
	case <-r.asked:
		return true
	default:
		return false
	}
}

// Pass relays signals to a process until stop is called. With a nil process it only notes them.
func (r *Relay) Pass(to *os.Process) (stop func()) {
	if to == nil {
		signal.Notify(r.signals, unix.SIGINT) // a shell starts background jobs with it ignored
	}
	early := len(r.signals) // these came before the process could get them itself
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ; ; early-- {
			select {
			case <-done:
				return
			case s := <-r.signals:
				if s != unix.SIGUSR1 && s != unix.SIGUSR2 {
					r.ask()
				}
				if to != nil && (early > 0 || !hasItToo(to, s)) {
					_ = to.Signal(s) // it may just have ended
				}
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

// hasItToo reports whether the terminal has sent the signal to the process as well.
func hasItToo(p *os.Process, s os.Signal) bool {
	group, _ := unix.Getpgid(p.Pid)
	return (s == unix.SIGINT || s == unix.SIGQUIT) && fromTerminal() && group == unix.Getpgrp()
}

// InForeground reports whether we are the foreground job of a terminal.
func InForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetUint32(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
