package process

import (
	"io"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/procfs"
)

// A witness tells a signal that was sent to our process group, or to all of a
// cgroup, from one that was sent to us alone; siginfo is the same for both. It
// is an idle member of the group that blocks every signal, so that those it
// gets stay pending. It is cat and not a copy of hwprof, because a signal that
// is sent to every process named hwprof must still be passed on.
type witness struct {
	cmd   *exec.Cmd
	input io.Closer // it ends with this pipe, even if we are killed
}

// startWitness returns nil if it cannot.
func startWitness() *witness {
	for _, cat := range []string{"/bin/cat", "cat"} {
		cmd := exec.Command(cat)
		cmd.Dir, cmd.Env = "/", []string{}
		input, err := cmd.StdinPipe()
		if err == nil && startBlocked(cmd) == nil {
			return &witness{cmd, input}
		}
	}
	return nil
}

// startBlocked starts cmd with every signal blocked. A child has the mask of the thread that forks it.
func startBlocked(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, own unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &own) // it fails only for bad arguments
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &own, nil) }()
	return cmd.Start()
}

func (w *witness) pending() procfs.SignalSet {
	if w == nil {
		return 0
	}
	return procfs.FS{FS: os.DirFS("/proc")}.PendingSignals(w.cmd.Process.Pid)
}

func (w *witness) end() {
	if w != nil {
		_ = w.cmd.Process.Kill()
		_ = w.cmd.Wait()
	}
}
