package process

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/procfs"
)

// patience bounds the wait for threads that sleep uninterruptibly.
const patience = 2 * time.Second

// WhileFrozen calls work while no thread of the process runs. If the process
// cannot be held, it returns the reason without calling work.
//
// It uses ptrace, not SIGSTOP, because the kernel releases a tracee when its
// tracer dies: the process runs on even if we are killed meanwhile.
func WhileFrozen(proc procfs.FS, pid int, work func()) error {
	// The thread is the tracer. Its end releases the tracees that have not stopped yet.
	return OnDisposableThread(func() error {
		held := tracees{}
		defer held.release()
		err := held.seizeAll(proc, pid)
		if err == nil {
			work()
		}
		return err
	})
}

type tracee struct {
	stopped bool
	signal  unix.Signal // one that was about to be delivered
}

type tracees map[int]*tracee

func (held tracees) seizeAll(proc procfs.FS, pid int) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		threads, settled := proc.Threads(pid), true
		for _, tid := range threads {
			still, err := held.seize(proc, pid, tid)
			if err != nil {
				return err
			}
			settled = settled && still
		}
		// A listing can skip threads while others end, so count them too.
		if settled && proc.Status(pid).Threads == len(threads) {
			return nil
		}
		time.Sleep(50 * time.Microsecond)
	}
	return fmt.Errorf("its threads did not stop within %v", patience)
}

// seize moves one thread towards a stop, and reports whether it was already still.
func (held tracees) seize(proc procfs.FS, pid, tid int) (still bool, err error) {
	t := held[tid]
	if t != nil && t.stopped {
		return true, nil
	}
	if tid == pid && proc.Status(tid).Ended {
		return true, nil // an ended main thread stays listed until the others end
	}
	if t == nil {
		err := unix.PtraceSeize(tid)
		if err == nil {
			held[tid] = &tracee{}
			err = unix.PtraceInterrupt(tid)
		}
		if err != nil && !errors.Is(err, unix.ESRCH) && !proc.Status(tid).Ended {
			return false, fmt.Errorf("ptrace: %w", err)
		}
		return false, nil
	}
	var status unix.WaitStatus
	got, err := unix.Wait4(tid, &status, unix.WALL|unix.WNOHANG, nil)
	switch {
	case err == nil && got == 0:
	case err == nil && status.Stopped():
		t.stopped = true
		if status>>16 != unix.PTRACE_EVENT_STOP {
			t.signal = status.StopSignal()
		}
	default:
		delete(held, tid)
	}
	return false, nil
}

func (held tracees) release() {
	for tid, t := range held {
		// unix.PtraceDetach cannot pass the signal on.
		_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(t.signal), 0, 0)
	}
}
