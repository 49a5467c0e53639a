package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/program"
)

// launch starts the command with events that it inherits from the thread that
// forks it, and that come on at exec.
func (s *Session) launch() error {
	if err := refuseSetuid(s.cfg.Command.Path); err != nil {
		return err
	}
	done := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends here, and none of our own
		// work is ever counted by its events.
		runtime.LockOSThread()
		done <- s.launchFromThisThread()
	}()
	return <-done
}

func (s *Session) launchFromThisThread() error {
	// Starting at exec would also restart a paused event in each child that
	// execs. So a session that may pause holds the program at its first
	// instruction instead, and starts the events there.
	hold := s.cfg.Pausable && !s.cfg.Paused
	at := site{inherit: true, onExec: !s.cfg.Paused && !hold}
	if err := s.openAll(at, site{inherit: true, onExec: true}); err != nil {
		return err
	}
	cmd := s.cfg.Command
	if hold {
		if cmd.SysProcAttr == nil {
			cmd.SysProcAttr = &syscall.SysProcAttr{}
		}
		cmd.SysProcAttr.Ptrace = true
	}
	if s.began = time.Now(); at.onExec {
		systemWide := func(d descriptor) bool { return isEvent(d) && s.plan.Attrs[d.attr].SystemWide }
		if err := s.control(unix.PERF_EVENT_IOC_ENABLE, systemWide); err != nil {
			return err
		}
	}
	if err := program.Start(cmd); err != nil {
		return err
	}
	if hold {
		return s.resumeHeld(cmd)
	}
	return nil
}

func (s *Session) resumeHeld(cmd *exec.Cmd) error {
	_, err := unix.Wait4(cmd.Process.Pid, nil, unix.WALL, nil)
	if err = errors.Join(err, s.Resume(), unix.PtraceDetach(cmd.Process.Pid)); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return fmt.Errorf("cannot start the events at the program's first instruction (%w); start paused instead", err)
	}
	return nil
}

// refuseSetuid stops what would be an empty profile: the kernel drops the
// events of a process whose identity changes at exec.
func refuseSetuid(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil // starting it says why
	}
	owner := info.Sys().(*syscall.Stat_t)
	if info.Mode()&fs.ModeSetuid != 0 && int(owner.Uid) != os.Geteuid() ||
		info.Mode()&fs.ModeSetgid != 0 && int(owner.Gid) != os.Getegid() {
		return fmt.Errorf("%s is setuid or setgid, and the kernel stops measuring a program that changes identity; "+
			"measure a copy without that bit, or whole CPUs with sudo and -a", path)
	}
	return nil
}
