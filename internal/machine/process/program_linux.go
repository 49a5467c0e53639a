package process

import (
	"os"
	"os/exec"
	"syscall"
)

// A Program is a command that has been started, and that gets our signals while it runs.
type Program struct {
	cmd     *exec.Cmd
	done    <-chan struct{}
	relayed chan struct{} // closed once the relay has let go of it
}

// Start starts a program, or returns a *StartError.
func (r *Relay) Start(cmd *exec.Cmd) (*Program, error) {
	if err := Start(cmd); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState tells
		close(done)
	}()
	return r.Adopt(cmd, done), nil
}

// Adopt takes a program that somebody else has started, and waits for. They close done when it ends.
func (r *Relay) Adopt(cmd *exec.Cmd, done <-chan struct{}) *Program {
	p := &Program{cmd: cmd, done: done, relayed: make(chan struct{})}
	go func() {
		r.pass(cmd.Process, done)
		close(p.relayed)
	}()
	return p
}

// Done is closed when the program has ended.
func (p *Program) Done() <-chan struct{} { return p.done }

// State waits for the program to end, and says how it did.
func (p *Program) State() *os.ProcessState {
	<-p.relayed
	return p.cmd.ProcessState
}

// End returns the exit status. A program that still runs gets SIGTERM first,
// and then ending by that signal is success.
func (p *Program) End() int {
	select {
	case <-p.done:
		return Status(p.State())
	default:
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may just have ended
	_ = p.cmd.Process.Signal(syscall.SIGCONT) // or be stopped
	status := Status(p.State())
	if status == 128+int(syscall.SIGTERM) {
		return 0
	}
	return status
}
