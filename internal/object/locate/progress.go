package locate

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/docker/go-units"
)

// ErrInterrupted is the error for a download that a signal has ended or kept from starting.
var ErrInterrupted = errors.New("the download was interrupted")

// Attend is for a command that a person waits for. Slow downloads are then reported to log, and Ctrl-C, SIGTERM
// or SIGHUP during one gives up all downloads instead of ending the process. Call it before any download.
func (s *Store) Attend(log io.Writer) { s.log = log }

// progress counts the bytes of a download.
type progress struct{ received, size atomic.Int64 }

func (p *progress) start(size int64) {
	p.received.Store(0)
	p.size.Store(size)
}

func (p *progress) Write(b []byte) (int, error) {
	p.received.Add(int64(len(b)))
	return len(b), nil
}

// watch reports on the download and listens for signals, until stop is called.
func (d *download) watch() (stop func()) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if d.store.log != nil && !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	log, pause := d.store.log, 5*time.Second
	if d.settings.progress {
		log, pause = os.Stderr, time.Second/2
		d.report(log)
	}
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-signals:
				d.store.cancel(ErrInterrupted)
			case <-ticker.C:
				if log != nil && d.store.mayReport(pause) {
					d.report(log)
				}
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(done)
		<-stopped
	}
}

// mayReport keeps a pause between lines, however many files are on their way.
func (s *Store) mayReport(pause time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.reported) < pause {
		return false
	}
	s.reported = time.Now()
	return true
}

func (d *download) report(log io.Writer) {
	var hosts []string
	for _, server := range d.settings.servers {
		hosts = append(hosts, server.String())
	}
	state := "waiting for " + strings.Join(hosts, ", ")
	received, size := d.progress.received.Load(), d.progress.size.Load()
	if received > 0 {
		state = units.HumanSize(float64(received))
		if size > 0 {
			state += " of " + units.HumanSize(float64(size))
		}
	}
	if d.store.log != nil {
		state += " (Ctrl-C goes on without downloads)"
	}
	fmt.Fprintf(log, "hwprof: downloading the %s of %s with debuginfod: %s\n", d.kind, d.name, state)
}
