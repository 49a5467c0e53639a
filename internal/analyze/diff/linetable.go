package diff

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/align"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
)

// A lineTable sums samples by the places in a build that the frames of one view have.
type lineTable struct {
	placeOf func(tally.Frame) align.Frame
	byFrame tally.ByFrame[int32] // 1 + the index in places
	byPlace map[align.Frame]int
	places  []align.Frame
	width   int
	sums    []stats.Estimate // width for each place
}

func newLineTable(events int, placeOf func(tally.Frame) align.Frame) *lineTable {
	return &lineTable{placeOf: placeOf, byPlace: map[align.Frame]int{}, width: events}
}

// lineOf returns the index of a frame's place. They are numbered as they are met.
func (t *lineTable) lineOf(frame tally.Frame) int {
	known := t.byFrame.At(frame)
	if *known == 0 {
		place := t.placeOf(frame)
		n, ok := t.byPlace[place]
		if !ok {
			n, t.byPlace[place] = len(t.places), len(t.places)
			t.places, t.sums = append(t.places, place), append(t.sums, make([]stats.Estimate, t.width)...)
		}
		*known = int32(1 + n)
	}
	return int(*known - 1)
}

func (t *lineTable) add(line int, events []tally.Event, s *pprof.Sample) {
	for i := range events {
		events[i].AddTo(&t.sums[line*t.width+i], s)
	}
}

func (t *lineTable) lines() []repeatLine {
	lines := make([]repeatLine, len(t.places))
	for i, place := range t.places {
		lines[i] = repeatLine{frame: place, home: place, values: t.sums[i*t.width:][:t.width:t.width]}
	}
	return lines
}
