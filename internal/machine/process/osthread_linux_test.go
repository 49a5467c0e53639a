package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheThreadHasEnded(t *testing.T) {
	for range 200 { // some of these start on the main thread
		var tid int
		if err := OnDisposableThread(func() error { tid = unix.Gettid(); return fs.ErrClosed }); !errors.Is(err, fs.ErrClosed) {
			t.Fatalf("the work's error became %v", err)
		}
		if name, err := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/comm", tid)); err == nil {
			t.Fatalf("thread %d of process %d lives on as %s", tid, os.Getpid(), name)
		}
	}
}
