package addr2line

import (
	"io"
	"runtime"
	"sync"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A list writes answers in order. They are laid out on several CPUs, since
// that takes as long as finding them.
type list struct {
	out     io.Writer
	json    bool
	layouts []layout // one for each worker
	started bool
	err     error
}

const (
	maxWorkers = 4
	pageSize   = 256 // addresses
	jsonStart  = `{"addresses":[`
)

func newList(out io.Writer, json bool, digits int) *list {
	l := &list{out: out, json: json}
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		if json {
			l.layouts = append(l.layouts, appendJSON)
		} else {
			l.layouts = append(l.layouts, (&plainLayout{digits: digits}).append)
		}
	}
	return l
}

// write deals out pages in turn. The right to write passes from worker to worker.
func (l *list) write(addrs []uint64, answers *symfile.Answers) error {
	workers := len(l.layouts)
	turns := make([]chan struct{}, workers)
	for i := range turns {
		turns[i] = make(chan struct{}, 1)
	}
	turns[0] <- struct{}{}
	var group sync.WaitGroup
	for worker, layout := range l.layouts {
		group.Go(func() {
			var page []byte
			var frames []symfile.Frame
			for from := worker * pageSize; from < len(addrs); from += workers * pageSize {
				page = page[:0]
				for i := from; i < min(from+pageSize, len(addrs)); i++ {
					frames = answers.AppendFrames(frames[:0], i)
					page = layout(page, addrs[i], frames)
				}
				<-turns[worker]
				l.put(page)
				turns[(worker+1)%workers] <- struct{}{}
			}
		})
	}
	group.Wait()
	return l.err
}

func (l *list) put(page []byte) {
	if l.json && !l.started {
		page = append([]byte(jsonStart), page[min(len(page), len(",")):]...)
	}
	if l.started = true; l.err == nil {
		_, l.err = l.out.Write(page)
	}
}

func (l *list) end() error {
	if l.json {
		l.put(nil)
		l.put([]byte("\n]}\n"))
	}
	return l.err
}
