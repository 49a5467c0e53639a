package sampler

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/machine/process"
	"github.com/hwprof/hwprof/sampler/event"
)

// attach opens events on every thread of a running process.
//
// A thread that is born meanwhile may have inherited all, some or none of its
// parent's events, and nothing says which. So if one appears, we start again
// with the process stopped.
func (s *Session) attach(pid int) error {
	if err := s.locateVariables(pid); err != nil {
		return err
	}
	first := len(s.descriptors)
	threads, err := s.openThreads(pid)
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Millisecond) // for a clone that is under way to show in /proc
	if slices.Equal(threads, s.proc.Threads(pid)) {
		return nil
	}
	notHeld := process.WhileFrozen(s.proc, pid, func() {
		s.closeFrom(first)
		_, err = s.openThreads(pid)
	})
	if notHeld != nil {
		s.plan.Notes = append(s.plan.Notes, event.Note{Rule: rule.Attach.ID(), Message: fmt.Sprintf(
			"Process %d started or ended threads while hwprof attached, and could not be held still (%v). "+
				"A thread born in that moment may be missing. To be sure, attach with sudo.", pid, notHeld)})
	}
	return err
}

func (s *Session) openThreads(pid int) ([]int, error) {
	threads, attached := s.proc.Threads(pid), false
	for _, tid := range threads {
		first, at := len(s.descriptors), eventTarget{pid: tid, inherit: true}
		err := s.openAll(at, at)
		switch {
		case err == nil:
			attached = true
		case errors.Is(err, unix.ESRCH) || s.proc.Status(tid).Ended:
			s.closeFrom(first)
		default:
			return nil, err
		}
	}
	switch {
	case attached:
		return threads, nil
	case s.proc.Running(pid):
		return nil, nil // every listed thread has given way to a new one
	}
	return nil, fmt.Errorf("process %d ended before hwprof could attach; to catch a short program, let hwprof start it", pid)
}

// attachAll attaches to the configured processes, and watches for their end.
func (s *Session) attachAll() error {
	for _, id := range s.cfg.PIDs {
		pid := s.proc.Status(id).PID
		if pid == 0 {
			return fmt.Errorf("there is no process %d; ps lists those that run", id)
		}
		if slices.Contains(s.pids, pid) {
			continue
		}
		s.pids = append(s.pids, pid)
		fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
		if err != nil {
			return fmt.Errorf("cannot watch process %d (%w); it must be running, on Linux 5.10 or later", pid, err)
		}
		s.pidfds = append(s.pidfds, os.NewFile(uintptr(fd), "pidfd"))
		if err := s.attach(pid); err != nil {
			return err
		}
	}
	return nil
}

// awaitExit returns when the process has ended, or the file is closed.
func awaitExit(pidfd *os.File) {
	if conn, err := pidfd.SyscallConn(); err == nil {
		_ = conn.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready > 0
		})
	}
}
