package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/hwprof/hwprof/internal/base/schema"
)

var english = message.NewPrinter(language.English)

// Count rounds n to a whole number and groups its digits: 1,234,567.
func Count[N ~int | ~int64 | ~uint64 | ~float64](n N) string {
	if N(1)/2 != 0 {
		return english.Sprintf("%.0f", float64(n))
	}
	return english.Sprintf("%d", n)
}

// Plural returns "1 sample" or "1,024 samples".
func Plural[N ~int | ~int64 | ~uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Amount writes a count in full, and a time in milliseconds.
func Amount(value float64, unit string) string {
	if unit != schema.Nanoseconds {
		return Count(value)
	}
	if math.Abs(value) < 1e6 {
		return strconv.FormatFloat(math.Round(value/1e3)/1e3, 'f', -1, 64) + " ms"
	}
	tenths := int64(math.Round(value / 1e5))
	return fmt.Sprintf("%s.%d ms", Count(tenths/10), max(tenths%10, -tenths%10))
}

// Brief writes three digits of a bound, rounded away from the estimate: 55.2k, 3.69ms.
func Brief(value float64, unit string, round func(float64) float64) string {
	return Digits(value, unit, 3, round)
}

// Digits is Brief with any number of digits.
func Digits(value float64, unit string, digits int, round func(float64) float64) string {
	suffixes := []string{"", "k", "M", "G", "T", "P"}
	if unit == schema.Nanoseconds {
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

// Percent writes a share for a table. It never rounds a part that exists to nothing.
func Percent(share float64) string {
	if share > 0 && share < 0.0005 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// Trimmed writes a number with at most that many decimals.
func Trimmed(value float64, decimals int) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', decimals, 64), "0"), ".")
}

// About rounds a figure for prose: 24,036, 199.5 M, 52.7 G.
func About(v float64) string {
	switch {
	case v >= 1e12:
		return fmt.Sprintf("%.2f T", v/1e12)
	case v >= 1e9:
		return fmt.Sprintf("%.1f G", v/1e9)
	case v >= 1e6:
		return fmt.Sprintf("%.1f M", v/1e6)
	}
	return Count(v)
}

// PercentInProse writes a share for a sentence. It never rounds a part to nothing or to all.
func PercentInProse(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "under 0.1%"
	case share >= 0.9995 && share < 1:
		return "over 99.9%"
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

// Change writes a relative change with its sign: +30.0%.
func Change(relative float64) string {
	if math.Abs(relative) >= 10 {
		return "+" + Count(100*relative) + "%"
	}
	if math.Abs(relative) < 0.0005 {
		return "0.0%"
	}
	return fmt.Sprintf("%+.1f%%", 100*relative)
}

// Seconds writes the length of a run.
func Seconds(seconds float64) string {
	if seconds < 0.1 {
		return fmt.Sprintf("%.2f ms", 1000*seconds)
	}
	return fmt.Sprintf("%.3f s", seconds)
}

// Mean writes a mean of runs. It gives a decimal to times, and to the means of small counts.
func Mean(value float64, unit string) string {
	suffix := ""
	if unit == schema.Nanoseconds {
		value, suffix = value/1e6, " ms"
	}
	switch {
	case value > 0 && value < 1:
		return fmt.Sprintf("%.2g%s", value, suffix)
	case value < 1000 && (suffix != "" || value != math.Round(value)):
		return fmt.Sprintf("%.1f%s", value, suffix)
	}
	return Count(value) + suffix
}
