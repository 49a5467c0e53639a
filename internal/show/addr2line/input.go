package addr2line

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"
)

const (
	// maxBatch bounds memory, however long the input.
	maxBatch = 1 << 18
	// A batch ends when the input pauses, since a program that writes it may be waiting for its answers. The more
	// it has written, the less likely that is, so the longer a pause it takes.
	shortestPause, pausePerAddress = time.Millisecond, 10 * time.Microsecond
	longestPause                   = 200 * time.Millisecond
	chunkSize                      = 64 << 10
	maxWord                        = 64
)

// A chunk is the addresses of one read, and the error that follows them.
type chunk struct {
	addrs []uint64
	err   error
}

// batches yields addresses in groups that are as large as the input allows, since each lookup decodes whole
// compilation units, however few addresses it has in them.
func batches(in io.Reader) iter.Seq2[[]uint64, error] {
	return func(yield func([]uint64, error) bool) {
		chunks, done := make(chan chunk, 64), make(chan struct{})
		defer close(done)
		go readChunks(in, chunks, done)
		for {
			batch := gather(chunks)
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

func gather(chunks <-chan chunk) chunk {
	last := <-chunks
	parts, count := [][]uint64{last.addrs}, len(last.addrs)
	for idle := false; last.err == nil && !idle && count < maxBatch; {
		select {
		case last = <-chunks:
			parts, count = append(parts, last.addrs), count+len(last.addrs)
		case <-time.After(min(shortestPause+time.Duration(count)*pausePerAddress, longestPause)):
			idle = len(chunks) == 0
		}
	}
	return chunk{slices.Concat(parts...), last.err}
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
		kept = copy(buffer, data[whole:])
		if c.err == nil {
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
	addrs := make([]uint64, 0, bytes.Count(data, []byte("\n"))+1)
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

// hexDigits has one more than each digit's value, and 0 for other bytes.
var hexDigits = func() (table [256]byte) {
	for i := range byte(16) {
		table["0123456789abcdef"[i]], table["0123456789ABCDEF"[i]] = i+1, i+1
	}
	return table
}()

func parseHex(word []byte) (n uint64, ok bool) {
	if len(word) > maxWord {
		return 0, false
	}
	if len(word) > 2 && word[0] == '0' && word[1]|0x20 == 'x' {
		word = word[2:]
	}
	for _, c := range word {
		digit := hexDigits[c] - 1
		if digit > 15 || n>>60 != 0 {
			return 0, false
		}
		n = n<<4 | uint64(digit)
	}
	return n, true
}
