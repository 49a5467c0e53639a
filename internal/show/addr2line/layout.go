package addr2line

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/object/symfile"
)

// appendPlain appends the text for one address, as addr2line -a -f -i -C has it.
func appendPlain(b []byte, addr uint64, digits int, frames []symfile.Frame) []byte {
	b = append(b, "0x"...)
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
		b = append(appendName(b, frame.Function), '\n')
		b = append(appendName(b, frame.File), ':')
		if frame.Line == 0 {
			b = append(b, '?')
		} else {
			b = strconv.AppendInt(b, int64(frame.Line), 10)
		}
		b = append(b, '\n')
	}
	return b
}

func appendName(b []byte, name string) []byte {
	start := len(b)
	b = append(b, cmp.Or(name, "??")...)
	if isPrintableASCII(b[start:]) {
		return b
	}
	return append(b[:start], text.Safe(name)...)
}

// isPrintableASCII tests eight bytes at a time, since C++ and Rust names run to kilobytes. For a byte c, the top
// bit is set in c if it is not ASCII, in c − ' ' if it is a control character, and in c + 1 if it is DEL.
func isPrintableASCII(s []byte) bool {
	const ones = 0x0101010101010101
	var outside uint64
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64(s)
		outside |= word | (word - ' '*ones) | (word + ones)
	}
	for _, c := range s {
		outside |= uint64(c | (c - ' ') | (c + 1))
	}
	return outside&(0x80*ones) == 0
}

// appendJSON appends the object for one address.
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
	return append(b, encoded...)
}
