package run

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/machine/process"
)

const (
	statusAfter = 2 * time.Second
	statusEvery = 500 * time.Millisecond
)

// A statusLine shows the progress of a long run. The program shares the
// terminal, so the status stands at the right edge and leaves the cursor where it was.
type statusLine struct {
	terminal    *os.File // nil where there is none
	start, next time.Time
	width       int // of what is on the screen
}

func newStatusLine(log io.Writer) *statusLine {
	s := &statusLine{}
	if f, ok := log.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		s.terminal = f
	}
	return s
}

// restart begins a run.
func (s *statusLine) restart() {
	s.start = time.Now()
	s.next = s.start.Add(statusAfter)
}

// wait is the time until the next update.
func (s *statusLine) wait() time.Duration {
	if s.terminal == nil {
		return never
	}
	return time.Until(s.next)
}

func (s *statusLine) show(samples uint64, on bool) {
	if s.wait() > 0 {
		return
	}
	s.next = time.Now().Add(statusEvery)
	line := fmt.Sprintf(" hwprof: %v, %s", time.Since(s.start).Truncate(time.Second), text.Plural(samples, "sample"))
	if !on {
		line += ", paused"
	}
	s.draw(line)
}

func (s *statusLine) clear() {
	if s.width > 0 {
		s.draw("")
	}
}

func (s *statusLine) draw(line string) {
	if !process.InForeground() {
		return
	}
	// Save the cursor, go to the right edge and back, write, and restore it.
	width := max(s.width, len(line))
	fmt.Fprintf(s.terminal, "\x1b7\x1b[999C\x1b[%dD%*s\x1b8", width, width, line)
	s.width = len(line)
}
