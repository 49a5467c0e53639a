package process

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/procfs"
)

// startedIgnoringSIGPIPE reports whether we were started with SIGPIPE ignored, as systemd starts every service.
//
// Go's runtime has replaced that disposition before any of our code runs, and
// signal.Ignored does not tell. But a SIGPIPE that arrives outside Go code still
// gets the old one. So we send one to an idle thread and see whether it is dropped.
var startedIgnoringSIGPIPE = sync.OnceValue(func() bool {
	var blocked unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &blocked) // it fails only for bad arguments
	if blocked.Val[0]>>(unix.SIGPIPE-1)&1 != 0 {
		return false // it would not arrive either way
	}
	// The first thread after the main one is the runtime's monitor, which never runs a goroutine.
	threads := procfs.FS{FS: os.DirFS("/proc")}.Threads(os.Getpid())
	if len(threads) < 2 {
		return false
	}
	monitor := threads[(slices.Index(threads, os.Getpid())+1)%len(threads)]

	// Pending signals arrive lowest number first, so SIGCHLD marks the end of the wait.
	arrived := make(chan os.Signal, 2)
	signal.Notify(arrived, unix.SIGPIPE, unix.SIGCHLD)
	defer signal.Stop(arrived)
	if unix.Tgkill(os.Getpid(), monitor, unix.SIGPIPE) != nil || unix.Tgkill(os.Getpid(), monitor, unix.SIGCHLD) != nil {
		return false
	}
	select {
	case first := <-arrived:
		return first == unix.SIGCHLD
	case <-time.After(time.Second):
		return false
	}
})
