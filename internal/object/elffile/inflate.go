package elffile

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/hwprof/hwprof/internal/object/mapped"
)

// An Inflation fills a section's content in the background, so that the start
// can be read before the end is there. nil stands for one that has finished.
type Inflation struct {
	mu    sync.Mutex
	grown sync.Cond
	ready uint64
	err   error
}

const finished = math.MaxUint64

// StartData is Data, but leaves zlib's work to an Inflation. The file must stay
// mapped until Wait has returned.
func (f *File) StartData(name string) (data []byte, in *Inflation, err error) {
	data, deflated, err := f.unpack(f.Section(name))
	if deflated == nil {
		return data, nil, sectionError(name, err)
	}
	in = &Inflation{}
	in.grown.L = &in.mu
	go func() {
		err := mapped.Guard(func() error { return inflate(data, deflated, func(n int) { in.advance(uint64(n), nil) }) })
		in.advance(finished, sectionError(name, err))
	}()
	return data, in, nil
}

func (in *Inflation) advance(ready uint64, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ready, in.err = ready, cmp.Or(in.err, err)
	in.grown.Broadcast()
}

// Await returns when the first n bytes will change no more. Only Wait tells whether they are right.
func (in *Inflation) Await(n uint64) {
	if in == nil {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.ready < n {
		in.grown.Wait()
	}
}

// Wait returns when all bytes are there and their checksum is known.
func (in *Inflation) Wait() error {
	if in == nil {
		return nil
	}
	in.Await(finished)
	return in.err
}

func inflate(data, deflated []byte, progress func(n int)) error {
	const step = 128 << 10
	r, err := zlib.NewReader(bytes.NewReader(deflated))
	for done := 0; err == nil && done < len(data); done += step {
		progress(done)
		_, err = io.ReadFull(r, data[done:min(done+step, len(data))])
	}
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(r, 1)) // the end checks the sum
	}
	return err
}
