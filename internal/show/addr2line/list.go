package addr2line

import (
	"bytes"
	"io"

	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A list writes the answers for one batch of addresses after another.
type list struct {
	out     io.Writer
	json    bool
	digits  int // of an address
	started bool
	pages   [8][]byte
}

const pageSize = 256 // addresses

// write lays out a few pages at a time on all CPUs, since that takes as long as finding the answers.
func (l *list) write(addrs []uint64, answers *symfile.Answers) error {
	for first := 0; first < len(addrs); first += len(l.pages) * pageSize {
		count := min(len(l.pages), (len(addrs)-first+pageSize-1)/pageSize)
		err := mapped.Each(count, func(n int) error {
			from := first + n*pageSize
			l.pages[n] = l.appendPage(l.pages[n][:0], addrs, answers, from)
			return nil
		})
		for _, page := range l.pages[:count] {
			if err == nil {
				err = l.put(page)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *list) appendPage(page []byte, addrs []uint64, answers *symfile.Answers, from int) []byte {
	frames := make([]symfile.Frame, 0, 32)
	for i := from; i < min(from+pageSize, len(addrs)); i++ {
		frames = answers.AppendFrames(frames[:0], i)
		if l.json {
			page = appendJSON(append(page, ",\n"...), addrs[i], frames)
		} else {
			page = appendPlain(page, addrs[i], l.digits, frames)
		}
	}
	return page
}

func (l *list) put(page []byte) error {
	if l.json && !l.started {
		page = append([]byte(`{"addresses":[`), bytes.TrimPrefix(page, []byte(","))...)
	}
	l.started = true
	_, err := l.out.Write(page)
	return err
}

func (l *list) end() error {
	if !l.json {
		return nil
	}
	return l.put([]byte("\n]}\n"))
}
