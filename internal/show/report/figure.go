package report

import (
	"math"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
)

const (
	notMeasured = "not measured"
	fewMark     = "*"
	// restoredMark stands before an estimate that holds events which throttling hid.
	restoredMark = "~"
)

// A figure is one part of one event, in words. Text and page share it.
type figure struct {
	estimate string // or "fewer than N", or "not measured"
	interval string
	samples  string
	few      bool
}

func describe(e *tally.Event, part stats.Estimate) figure {
	low, high := e.Bounds(part)
	switch {
	case e.Kind == tally.NotMeasured:
		return figure{estimate: notMeasured}
	case e.Kind == tally.Plain && part.Value == 0:
		return figure{estimate: "-"}
	case e.Kind != tally.Sampled:
		return figure{estimate: text.Amount(part.Value, e.Unit)}
	case math.IsInf(high, 1) && part.Samples == 0:
		return figure{estimate: "unknown", samples: "0"}
	case part.Samples == 0 && e.Unit == schema.Nanoseconds:
		return figure{estimate: "less than " + text.Brief(high, e.Unit, math.Ceil), samples: "0"}
	case part.Samples == 0:
		return figure{estimate: "fewer than " + text.Brief(high, e.Unit, math.Ceil), samples: "0"}
	}
	upperEnd := " or more"
	if !math.IsInf(high, 1) {
		upperEnd = "–" + text.Brief(high, e.Unit, math.Ceil)
	}
	return figure{
		estimate: markOf(part) + text.Amount(part.Value, e.Unit),
		interval: text.Brief(low, e.Unit, math.Floor) + upperEnd,
		samples:  text.Count(part.Samples),
		few:      e.Few(part),
	}
}

func markOf(part stats.Estimate) string {
	if part.Restored > noticeable*part.Value {
		return restoredMark
	}
	return ""
}

// compact is describe for narrow columns: "60.0k" and "±9%", with the longer
// arm of the interval, or with its ends where the arms differ much.
func compact(e *tally.Event, part stats.Estimate) figure {
	f := describe(e, part)
	low, high := e.Bounds(part)
	switch {
	case e.Kind != tally.Sampled:
		return f
	case math.IsInf(high, 1) && part.Samples == 0:
		return figure{estimate: "?"}
	case math.IsInf(high, 1):
		f.estimate, f.interval = text.Brief(part.Value, e.Unit, math.Round), "or more"
		return f
	case part.Samples == 0:
		return figure{estimate: "<" + text.Brief(high, e.Unit, math.Ceil)}
	}
	down, up := math.Ceil(100*ratio(part.Value-low, part.Value)), math.Ceil(100*ratio(high-part.Value, part.Value))
	f.estimate, f.interval = markOf(part)+text.Brief(part.Value, e.Unit, math.Round), "±"+text.Count(max(down, up))+"%"
	if up > 1.5*down && up > down+2 {
		f.interval = text.Digits(low, e.Unit, 2, math.Floor) + "–" + text.Digits(high, e.Unit, 2, math.Ceil)
	}
	return f
}

// markedSamples is the count of samples with room for the mark after it.
func (f figure) markedSamples() string {
	switch {
	case f.samples == "":
		return ""
	case f.few:
		return f.samples + fewMark
	}
	return f.samples + " "
}

// ratio is part ÷ whole, and 0 of nothing.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
