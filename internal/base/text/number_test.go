package text

import (
	"math"
	"testing"

	"github.com/hwprof/hwprof/internal/base/schema"
)

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{Brief(0, "count", math.Floor), "0"},
		{Brief(368.9, "count", math.Ceil), "369"},
		{Brief(999_001, "count", math.Ceil), "1.00M"},
		{Brief(999_999, "count", math.Floor), "999k"},
		{Brief(3_688_879, schema.Nanoseconds, math.Ceil), "3.69ms"},
		{Brief(4567e9, schema.Nanoseconds, math.Round), "4570s"},
		{Amount(1_234_560_000, schema.Nanoseconds), "1,234.6 ms"},
		{Amount(250_000, schema.Nanoseconds), "0.25 ms"},
		{Percent(0.0001), "<0.1%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
