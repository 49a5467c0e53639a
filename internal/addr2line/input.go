package addr2line

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"
)

const (
	// maxBatch bounds memory, however long the input.
	maxBatch = 1 << 18
	// After this pause the writer may be waiting for its answers.
	pause     = 5 * time.Millisecond
	chunkSize = 256 << 10
	maxWord   = 64
)

// A chunk is the addresses of one read, and the error that follows them.
type chunk struct {
	addrs []uint64
	err   error
}

// batches yields addresses in groups that are as large as the writer allows,
// since a lookup costs by the unit, not by the address.
func batches(in io.Reader) iter.Seq2[[]uint64, error] {
	return func(yield func([]uint64, error) bool) {
		chunks, done := make(chan chunk, 64), make(chan struct{})
		defer close(done)
		go readChunks(in, chunks, done)
		for {
			batch := <-chunks
			for idle := false; batch.err == nil && !idle && len(batch.addrs) < maxBatch; {
				select {
				case next := <-chunks:
					batch = chunk{append(batch.addrs, next.addrs...), next.err}
				case <-time.After(pause):
					idle = len(chunks) == 0
				}
			}
			if !yield(batch.addrs, nil) || errors.Is(batch.err, io.EOF) {
				return
			}
			if batch.err != nil {
				yield(nil, batch.err)
				return
			}
		}
	}
}

func readChunks(in io.Reader, chunks chan<- chunk, done <-chan struct{}) {
	buffer := make([]byte, chunkSize)
	p := parser{line: 1}
	for kept := 0; ; {
		n, readErr := in.Read(buffer[kept:])
		data := buffer[:kept+n]
		whole := bytes.LastIndexAny(data, spaces) + 1
		if readErr != nil || len(data)-whole > maxWord {
			whole = len(data)
		}
		c := p.parse(data[:whole])
		if kept = copy(buffer, data[whole:]); c.err == nil {
			c.err = readErr
		}
		select {
		case chunks <- c:
		case <-done:
			return
		}
		if c.err != nil {
			return
		}
	}
}

const spaces = " \t\r\n"

// A parser reads hex numbers between white space.
type parser struct{ line int }

func (p *parser) parse(data []byte) chunk {
	const byteOrderMark = "\ufeff"
	if p.line == 1 {
		data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	}
	addrs := make([]uint64, 0, len(data)/8)
	for start, end := 0, 0; start < len(data); start = end + 1 {
		for end = start; end < len(data) && !isSpace(data[end]); {
			end++
		}
		if word := data[start:end]; len(word) > 0 {
			addr, ok := parseHex(word)
			if !ok {
				return chunk{addrs, fmt.Errorf("line %d of the input: %.40q is not an address; write each in hex, such as 0x1139", p.line, word)}
			}
			addrs = append(addrs, addr)
		}
		if end < len(data) && data[end] == '\n' {
			p.line++
		}
	}
	return chunk{addrs: addrs}
}

func isSpace(c byte) bool { return c == '\n' || c == ' ' || c == '\t' || c == '\r' }

func parseHex(word []byte) (n uint64, ok bool) {
	if len(word) > maxWord {
		return 0, false
	}
	if len(word) > 2 && word[0] == '0' && word[1]|0x20 == 'x' {
		word = word[2:]
	}
	for _, c := range word {
		digit := c - '0'
		if letter := c | 0x20 - 'a'; letter < 6 {
			digit = letter + 10
		} else if digit > 9 {
			return 0, false
		}
		if n>>60 != 0 {
			return 0, false
		}
		n = n<<4 | uint64(digit)
	}
	return n, true
}
