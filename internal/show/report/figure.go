package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/stats"
	"github.com/hwprof/hwprof/internal/base/text"
)

const (
	nanoseconds = "nanoseconds"
	notMeasured = "not measured"
	fewMark     = "*"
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
		return figure{estimate: amount(part.Value, e.Unit)}
	case part.Samples == 0 && e.Unit == nanoseconds:
		return figure{estimate: "less than " + brief(high, e.Unit, math.Ceil), samples: "0"}
	case part.Samples == 0:
		return figure{estimate: "fewer than " + brief(high, e.Unit, math.Ceil), samples: "0"}
	}
	return figure{
		estimate: amount(part.Value, e.Unit),
		interval: brief(low, e.Unit, math.Floor) + "–" + brief(high, e.Unit, math.Ceil),
		samples:  text.Count(part.Samples),
		few:      e.Few(part),
	}
}

// compact is describe for narrow columns: "60.0k" and "±9%", with the longer
// arm of the interval, or with its ends where the arms differ much.
func compact(e *tally.Event, part stats.Estimate) figure {
	f := describe(e, part)
	low, high := e.Bounds(part)
	switch {
	case e.Kind != tally.Sampled:
		return f
	case part.Samples == 0:
		return figure{estimate: "<" + brief(high, e.Unit, math.Ceil)}
	}
	down, up := math.Ceil(100*ratio(part.Value-low, part.Value)), math.Ceil(100*ratio(high-part.Value, part.Value))
	f.estimate, f.interval = brief(part.Value, e.Unit, math.Round), "±"+text.Count(max(down, up))+"%"
	if up > 1.5*down && up > down+2 {
		f.interval = rounded(low, e.Unit, 2, math.Floor) + "–" + rounded(high, e.Unit, 2, math.Ceil)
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

// amount writes a count in full, and a time in milliseconds.
func amount(value float64, unit string) string {
	if unit != nanoseconds {
		return text.Count(value)
	}
	if math.Abs(value) < 1e6 {
		return strconv.FormatFloat(math.Round(value/1e3)/1e3, 'f', -1, 64) + " ms"
	}
	tenths := int64(math.Round(value / 1e5))
	return fmt.Sprintf("%s.%d ms", text.Count(tenths/10), max(tenths%10, -tenths%10))
}

// brief writes three digits of a bound, rounded away from the estimate: 55.2k, 3.69ms.
func brief(value float64, unit string, round func(float64) float64) string {
	return rounded(value, unit, 3, round)
}

func rounded(value float64, unit string, digits int, round func(float64) float64) string {
	suffixes := []string{"", "k", "M", "G", "T", "P"}
	if unit == nanoseconds {
		suffixes = []string{"ns", "µs", "ms", "s"}
	}
	step := math.Pow(10, max(math.Floor(math.Log10(value))+1-float64(digits), 0))
	value = round(value/step) * step
	power := 0
	for ; value >= 1000 && power < len(suffixes)-1; power++ {
		value /= 1000
	}
	decimals := 0
	if power > 0 {
		decimals = max(digits-1-int(math.Log10(value)), 0)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64) + suffixes[power]
}

// percent never rounds a part that exists to nothing.
func percent(share float64) string {
	if share > 0 && share < 0.0005 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// ratio is part ÷ whole, and 0 of nothing.
func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// trimmed writes a number with at most that many decimals.
func trimmed(value float64, decimals int) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', decimals, 64), "0"), ".")
}
