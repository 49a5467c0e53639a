package addr2line

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/hwprof/hwprof/internal/text"
	"github.com/hwprof/hwprof/symbolize"
)

// A printer leaves errors to the Flush of its writer.
type printer interface {
	print(addr uint64, frames []symbolize.Frame)
	end()
}

// A plainPrinter has the layout of addr2line -a -f -i -C.
type plainPrinter struct {
	out    *bufio.Writer
	digits int
	line   []byte
}

func (p *plainPrinter) print(addr uint64, frames []symbolize.Frame) {
	b := append(p.line[:0], "0x"...)
	digits := p.digits
	if addr>>32 != 0 {
		digits = 16
	}
	for shift := 4 * (digits - 1); shift >= 0; shift -= 4 {
		b = append(b, "0123456789abcdef"[addr>>shift&15])
	}
	b = append(b, '\n')
	if len(frames) == 0 {
		b = append(b, "??\n??:0\n"...)
	}
	for i := range frames {
		frame := &frames[i]
		b = append(append(b, shown(frame.Function)...), '\n')
		b = append(append(b, shown(frame.File)...), ':')
		if frame.Line == 0 {
			b = append(b, '?')
		} else {
			b = strconv.AppendInt(b, int64(frame.Line), 10)
		}
		b = append(b, '\n')
	}
	p.line = b
	_, _ = p.out.Write(b)
}

func (*plainPrinter) end() {}

func shown(name string) string {
	if !isPrintableASCII(name) {
		return text.Safe(name)
	}
	return cmp.Or(name, "??")
}

// isPrintableASCII tests eight bytes at a time: C++ names run to kilobytes.
func isPrintableASCII(s string) bool {
	const ones = 0x0101010101010101
	var outside uint64
	for ; len(s) >= 8; s = s[8:] {
		w := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		outside |= w | (w - ' '*ones) | (w + ones)
	}
	for i := range len(s) {
		outside |= uint64(s[i] | (s[i] - ' ') | (s[i] + 1))
	}
	return outside&(0x80*ones) == 0
}

// A jsonPrinter writes one document, with a line for each address.
type jsonPrinter struct {
	out     *bufio.Writer
	started bool
}

const jsonStart = `{"addresses":[`

func (p *jsonPrinter) print(addr uint64, frames []symbolize.Frame) {
	type jsonFrame struct {
		Function   string `json:"function"`
		SystemName string `json:"system_name"`
		File       string `json:"file,omitempty"`
		Line       int    `json:"line,omitempty"`
		StartLine  int    `json:"start_line,omitempty"`
	}
	entry := struct {
		Address string      `json:"address"`
		Frames  []jsonFrame `json:"frames"`
	}{fmt.Sprintf("%#x", addr), make([]jsonFrame, len(frames))}
	for i, frame := range frames {
		entry.Frames[i] = jsonFrame(frame)
	}
	separator := ","
	if !p.started {
		separator, p.started = jsonStart+"\n ", true
	}
	_, _ = p.out.WriteString(separator)
	encoder := json.NewEncoder(p.out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(entry)
}

func (p *jsonPrinter) end() {
	if !p.started {
		_, _ = p.out.WriteString(jsonStart)
	}
	_, _ = p.out.WriteString("]}\n")
}
