package addr2line

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"unsafe"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A layout appends the text for one address.
type layout func(b []byte, addr uint64, frames []symfile.Frame) []byte

// A plainLayout is that of addr2line -a -f -i -C.
type plainLayout struct {
	digits int
	// safe holds strings that need no escapes, by where they are in memory.
	safe [4096]string
}

func (p *plainLayout) append(b []byte, addr uint64, frames []symfile.Frame) []byte {
	b = append(b, "0x"...)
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
		b = append(append(b, p.shown(frame.Function)...), '\n')
		b = append(append(b, p.shown(frame.File)...), ':')
		if frame.Line == 0 {
			b = append(b, '?')
		} else {
			b = strconv.AppendInt(b, int64(frame.Line), 10)
		}
		b = append(b, '\n')
	}
	return b
}

func (p *plainLayout) shown(name string) string {
	name = cmp.Or(name, "??")
	start := unsafe.StringData(name)
	if known := &p.safe[uint64(uintptr(unsafe.Pointer(start)))*0x9e3779b97f4a7c15>>52]; unsafe.StringData(*known) != start || len(*known) != len(name) {
		if !isPrintableASCII(name) {
			return text.Safe(name)
		}
		*known = name
	}
	return name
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

// appendJSON appends an element of a list, with the comma before it.
func appendJSON(b []byte, addr uint64, frames []symfile.Frame) []byte {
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
	encoded, _ := json.Marshal(entry)
	return append(append(b, ",\n"...), encoded...)
}
