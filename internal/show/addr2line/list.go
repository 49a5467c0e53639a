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
	pages   [8]page
}

// A page holds the buffers for pageSize addresses.
type page struct {
	frames []symfile.Frame
	text   []byte
}

const pageSize = 256 // addresses

// write lays out a few pages at a time on all CPUs, since that takes as long as finding the answers.
func (l *list) write(addrs []uint64, answers *symfile.Answers) error {
	for first := 0; first < len(addrs); first += len(l.pages) * pageSize {
		count := min(len(l.pages), (len(addrs)-first+pageSize-1)/pageSize)
		err := mapped.Each(count, func(n int) error {
			l.layOut(&l.pages[n], addrs, answers, first+n*pageSize)
			return nil
		})
		for _, p := range l.pages[:count] {
			if err == nil {
				err = l.put(p.text)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// layOut fills a page with the answers for the addresses from an index on.
func (l *list) layOut(p *page, addrs []uint64, answers *symfile.Answers, from int) {
	addrs = addrs[from:min(from+pageSize, len(addrs))]
	// Each answer misses the cache. In a loop that only fetches them, the CPU waits for several at once.
	frames := p.frames[:0]
	var starts [pageSize + 1]int
	for i := range addrs {
		frames = answers.AppendFrames(frames, from+i)
		starts[i+1] = len(frames)
	}
	text := p.text[:0]
	for i, addr := range addrs {
		own := frames[starts[i]:starts[i+1]]
		if l.json {
			text = appendJSON(append(text, ",\n"...), addr, own)
		} else {
			text = appendPlain(text, addr, l.digits, own)
		}
	}
	p.frames, p.text = frames, text
}

func (l *list) put(text []byte) error {
	if l.json && !l.started {
		text = append([]byte(`{"addresses":[`), bytes.TrimPrefix(text, []byte(","))...)
	}
	l.started = true
	_, err := l.out.Write(text)
	return err
}

func (l *list) end() error {
	if !l.json {
		return nil
	}
	return l.put([]byte("\n]}\n"))
}
