package addr2line

import (
	"bufio"
	"io"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A list writes the answers for one batch of addresses after another.
type list struct {
	out    *bufio.Writer
	json   bool
	digits int // of an address
	// separator goes before the next element of the JSON list.
	separator string
}

func newList(out io.Writer, json bool, digits int) *list {
	l := &list{out: bufio.NewWriterSize(out, 64<<10), json: json, digits: digits, separator: "\n"}
	if json {
		_, _ = l.out.WriteString(`{"addresses":[`) // Flush reports the errors of writes
	}
	return l
}

// write flushes, since a program at the other end may be waiting for these answers.
func (l *list) write(addrs []uint64, answers *symfile.Answers) error {
	var frames []symfile.Frame
	var entry []byte
	for i, addr := range addrs {
		frames = answers.AppendFrames(frames[:0], i)
		if l.json {
			entry = appendJSON(append(entry[:0], l.separator...), addr, frames)
			l.separator = ",\n"
		} else {
			entry = appendPlain(entry[:0], addr, l.digits, frames)
		}
		_, _ = l.out.Write(entry)
	}
	return l.out.Flush()
}

func (l *list) end() error {
	if l.json {
		_, _ = l.out.WriteString("\n]}\n")
	}
	return l.out.Flush()
}
