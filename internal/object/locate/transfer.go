package locate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"sync"
	"time"
)

// A server is one entry of DEBUGINFOD_URLS.
type server struct {
	url            *url.URL // ends in /buildid
	needsSignature bool

	mu      sync.Mutex
	failure error
	retryAt time.Time
}

// String leaves out the path and the user, which can hold secrets.
func (s *server) String() string {
	if s.url.Scheme == "file" {
		return s.url.Path
	}
	return s.url.Host
}

// recentFailure returns why the server is not to be asked yet, or nil.
func (s *server) recentFailure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.retryAt) {
		return s.failure
	}
	return nil
}

// rest spares the next files the same wait. The pause keeps such waits to a tenth of a long recording.
func (s *server) rest(failure error, waited time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure, s.retryAt = failure, time.Now().Add(10*waited)
}

// minProgress is how many bytes must arrive within each DEBUGINFOD_TIMEOUT, as in elfutils.
const minProgress = 100 << 10

// A transfer is one server's answer. It has a body, an error, or for a file that the server lacks, neither.
type transfer struct {
	server    *server
	body      io.ReadCloser
	size      int64 // or -1
	signature string
	err       error

	ctx          context.Context
	cancel       context.CancelCauseFunc
	watchdog     *time.Timer
	timeout      time.Duration
	waitingSince time.Time
	received     int // since waitingSince
}

// A stallError says that a server sent too little within DEBUGINFOD_TIMEOUT.
type stallError struct{ error }

func newTransfer(ctx context.Context, server *server, timeout time.Duration) *transfer {
	t := &transfer{server: server, timeout: timeout, waitingSince: time.Now()}
	if timeout == 0 {
		t.timeout = math.MaxInt64
	}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	t.watchdog = time.AfterFunc(t.timeout, func() {
		t.cancel(stallError{fmt.Errorf("%s sent next to no data for %s", server, timeout)})
	})
	return t
}

// startBody starts the time that the next minProgress bytes have.
func (t *transfer) startBody() {
	t.waitingSince, t.received = time.Now(), 0
	t.watchdog.Reset(t.timeout)
}

func (t *transfer) Read(b []byte) (int, error) {
	n, err := t.body.Read(b)
	t.received += n
	if t.received >= minProgress {
		t.startBody()
	}
	if err == nil {
		err = t.ctx.Err() // reading a local file does not heed the context
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = t.fail(err)
	}
	return n, err
}

// fail returns the error to report for a request or a read that failed.
func (t *transfer) fail(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err // without the URL
	}
	cause, waited := context.Cause(t.ctx), time.Since(t.waitingSince)
	switch {
	case errors.As(cause, new(stallError)):
		t.server.rest(cause, waited)
		return cause
	case cause != nil:
		return cause
	}
	err = fmt.Errorf("%s: %w", t.server, err)
	if waited > time.Second { // such as a name that does not resolve, or a host that drops packets
		t.server.rest(err, waited)
		return err
	}
	return brokenError{err}
}

func (t *transfer) close() {
	t.watchdog.Stop()
	t.cancel(nil)
	if t.body != nil {
		_ = t.body.Close()
	}
}
