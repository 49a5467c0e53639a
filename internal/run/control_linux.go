package run

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/text"
)

// A control takes "pause" and "resume" from one FIFO, and may answer on another.
type control struct {
	commands, answers *os.File
	created           []string
	log               io.Writer
}

func openControl(commands, answers string, log io.Writer) (*control, error) {
	c := &control{log: log}
	var err error
	c.commands, err = c.openFIFO(commands)
	if err == nil && answers != "" {
		c.answers, err = c.openFIFO(answers)
	}
	if err == nil && sameFile(commands, answers) {
		err = errors.New("--control and --control-ack name the same FIFO; give each its own")
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// openFIFO opens both ends, so that neither waits for the other side or sees it leave.
func (c *control) openFIFO(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err == nil {
		c.created = append(c.created, path)
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("cannot make the FIFO %s: %w; name one in a directory that you can write to", path, err)
	}
	if err := outfile.CheckPath(path); err != nil { // its owner could pause the recording
		return nil, fmt.Errorf("cannot use the FIFO %s: %w; name one of your own", path, err)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Type() != fs.ModeNamedPipe {
		return nil, fmt.Errorf("%s is not a FIFO; name one, or a path at which hwprof can make one", path)
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open the FIFO %s: %w; name one that you can read and write", path, outfile.Cause(err))
	}
	return f, nil
}

// serve obeys commands until stop is called.
func (c *control) serve(g *pauser) (stop func()) {
	_ = c.commands.SetReadDeadline(time.Time{}) // a FIFO always takes deadlines
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A read that takes all that a FIFO holds ends with a whole write, so the
		// last word needs no newline. Programs written for perf may end it with a NUL.
		for buffer := make([]byte, 64<<10); ; {
			n, err := c.commands.Read(buffer)
			if err != nil {
				return
			}
			for word := range strings.FieldsSeq(strings.ReplaceAll(string(buffer[:n]), "\x00", " ")) {
				c.answer(c.obey(word, g))
			}
		}
	}()
	return func() {
		_ = c.commands.SetReadDeadline(time.Now())
		<-done
	}
}

func (c *control) obey(word string, g *pauser) error {
	switch strings.ToLower(word) {
	case "resume", "enable":
		return g.command(true)
	case "pause", "disable":
		return g.command(false)
	}
	return fmt.Errorf("%.40q is not a control command; write pause or resume", word)
}

func (c *control) answer(err error) {
	line := "ack"
	if err != nil {
		line = "error"
		fmt.Fprintln(c.log, "hwprof:", text.Safe(err.Error()))
	}
	if c.answers != nil {
		// Answers that nobody reads must not hold up the next command.
		_ = c.answers.SetWriteDeadline(time.Now().Add(10 * time.Millisecond))
		fmt.Fprintln(c.answers, line)
	}
}

func (c *control) close() {
	_, _ = c.commands.Close(), c.answers.Close() // Close allows nil
	for _, path := range c.created {
		_ = os.Remove(path)
	}
}
