package text

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := strings.Fields("cycles CYCLES ref-cycles page-faults minor-faults major-faults L1_MISS L2_MISS L2_READ_MISS cs")
	for word, want := range map[string]string{
		"cycels": "cycles", "PAGE_FAULT": "page-faults", "L2_RED_MISS": "L2_READ_MISS", "l3_miss": "L1_MISS L2_MISS",
		"faults": "page-faults minor-faults major-faults", "x": "", "": "", "bandwidth": "", strings.Repeat("cycles", 100): "",
	} {
		if got := strings.Join(Nearest(word, names), " "); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
		}
	}
}

func TestDistance(t *testing.T) {
	for pair, want := range map[[2]string]int{{"kitten", "sitting"}: 3, {"ab", "ba"}: 1, {"", "abc"}: 3, {"abc", "abc"}: 0} {
		if got, back := distance(pair[0], pair[1]), distance(pair[1], pair[0]); got != want || back != want {
			t.Errorf("distance of %q = %d and %d, want %d", pair, got, back, want)
		}
	}
}
