package addr2line

import (
	"cmp"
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
		b = append(append(b, shown(frame.Function)...), '\n')
		b = append(append(b, shown(frame.File)...), ':')
		if frame.Line == 0 {
			b = append(b, '?')
		} else {
			b = strconv.AppendInt(b, int64(frame.Line), 10)
		}
		b = append(b, '\n')
	}
	return b
}

func shown(name string) string {
	for i := range len(name) {
		if name[i] < ' ' || name[i] > '~' {
			return text.Safe(name)
		}
	}
	return cmp.Or(name, "??")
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
