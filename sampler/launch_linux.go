package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/process"
)

// launch opens the events on a thread of ours, with inherit and enable_on_exec, and
// forks the command from that thread. The thread ends before Resume can enable its
// own events, so none of our work is ever counted.
func (s *Session) launch() error {
	if err := refuseUnmeasurable(s.cfg.Command.Path); err != nil {
		return err
	}
	return process.OnDisposableThread(func() error {
		inherited := eventTarget{inherit: true, onExec: true}
		if err := s.openTrackers(inherited); err != nil {
			return err
		}
		if s.cfg.Pausable && !s.cfg.Paused || s.cfg.watchesVariable() {
			return s.launchHeld()
		}
		inherited.onExec = !s.cfg.Paused
		if err := s.openMeasured(inherited); err != nil {
			return err
		}
		s.began = time.Now()
		if inherited.onExec {
			systemWide := func(d descriptor) bool { return isEvent(d) && s.plan.Attrs[d.attr].SystemWide }
			if err := s.control(unix.PERF_EVENT_IOC_ENABLE, systemWide); err != nil {
				return err
			}
		}
		return process.Start(s.cfg.Command)
	})
}

// launchHeld stops the program at its first instruction with ptrace, and opens the events
// there. It serves two cases. enable_on_exec would end a pause in each child that
// execs; and the address of a watched variable is known only after the exec.
func (s *Session) launchHeld() error {
	cmd := s.cfg.Command
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Ptrace = true
	const denied = "cannot hold the program at its first instruction, as ptrace is denied or another tracer has it"
	err := process.Start(cmd)
	switch {
	case errors.Is(err, unix.EPERM) && s.cfg.watchesVariable():
		return errors.New(denied + "; to watch a variable, attach with -p")
	case errors.Is(err, unix.EPERM):
		return errors.New(denied + "; add --paused, and resume it")
	case err != nil:
		return err
	}
	err = s.resumeHeld(cmd.Process.Pid)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return err
}

func (s *Session) resumeHeld(pid int) error {
	if _, err := unix.Wait4(pid, nil, unix.WALL, nil); err != nil {
		return fmt.Errorf("waiting for the program to start: %w", err)
	}
	if err := s.locateVariables(pid); err != nil {
		return err
	}
	if err := s.openMeasured(eventTarget{pid: pid, inherit: true}); err != nil {
		return err
	}
	s.began = time.Now()
	if s.cfg.Paused {
		return unix.PtraceDetach(pid)
	}
	return errors.Join(s.Resume(), unix.PtraceDetach(pid))
}

// refuseUnmeasurable stops what would be an empty profile: at exec, the kernel
// drops the events of a program that changes identity or that we may not read.
func refuseUnmeasurable(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || unix.Access(path, unix.X_OK) != nil {
		return nil // starting it says why
	}
	owner := info.Sys().(*syscall.Stat_t)
	switch {
	case info.Mode()&fs.ModeSetuid != 0 && int(owner.Uid) != os.Geteuid(),
		info.Mode()&fs.ModeSetgid != 0 && int(owner.Gid) != os.Getegid():
		return fmt.Errorf("%s is setuid or setgid, and the kernel stops measuring a program that changes identity; "+
			"measure a copy without that bit, or whole CPUs with sudo and -a", path)
	case errors.Is(unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK, unix.AT_EACCESS), unix.EACCES):
		return fmt.Errorf("%s is unreadable, and the kernel does not let you measure such a program; "+
			"make it readable with chmod +r, or run hwprof with sudo", path)
	}
	return nil
}
