package fieldcost

import (
	"regexp"
	"strconv"

	"github.com/hwprof/hwprof/profile"
)

const usualLine = 64

var simulatedLine = regexp.MustCompile(`^L1=\w+:\d+:(32|64|128|256|512|1024|2048|4096)\b`)

// LineSize returns the bytes in a cache line of the machine that was recorded or simulated.
func LineSize(runs []profile.Run) int64 {
	if len(runs) == 0 {
		return usualLine
	}
	m := simulatedLine.FindStringSubmatch(runs[0].Caches)
	if m != nil {
		size, _ := strconv.ParseInt(m[1], 10, 64) // the pattern has only numbers
		return size
	}
	const apple, fujitsuA64FX = 0x61, 0x46_0_0_001
	midr, err := strconv.ParseUint(runs[0].CPU, 0, 64)
	switch {
	case err != nil:
		return usualLine
	case midr>>24 == apple:
		return 128
	case midr>>4&0xff00fff == fujitsuA64FX:
		return 256
	}
	return usualLine
}

// A span is a range of bytes in an object.
type span struct{ start, end int64 }

// spansOf returns the bytes of some members, which are in the order of offsets. Those that overlap count once.
func spansOf(members []Member) (spans []span, bytes int64) {
	var end int64
	for _, m := range members {
		start := max(m.Offset, end)
		if m.End() > start {
			end = m.End()
			spans, bytes = append(spans, span{start, end}), bytes+end-start
		}
	}
	return spans, bytes
}

// linesUnder returns the least and the most cache lines that hold the spans of
// some consecutive objects, over every start that the type's alignment allows.
func (t *Struct) linesUnder(spans []span, objects, line int64) (least, most int64) {
	for start := int64(0); start < line; start += max(t.Align, 1) {
		var lines, next int64 // next is the first line not yet counted
		for object := range objects {
			base := start + object*t.Size
			for _, s := range spans {
				first, last := max((base+s.start)/line, next), (base+s.end-1)/line
				lines, next = lines+max(last-first+1, 0), max(next, last+1)
			}
		}
		if start == 0 {
			least = lines
		}
		least, most = min(least, lines), max(most, lines)
	}
	return least, most
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }
