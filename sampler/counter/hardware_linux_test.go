package counter

import (
	"fmt"
	"math"
	"os/exec"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestInstructionsInGuest(t *testing.T) {
	guest := testenv.NewGuest(t)
	guest.Build(t, "selfcount", "selfcount/main.go")
	checkSelfCount(t, guest.Run(t, "./selfcount -long 75000000"), 150e6)
}

func TestInstructionsOnHardware(t *testing.T) {
	testenv.PMU(t)
	// Sixteen events take up to 160 ms to have a turn each, and a real core runs two iterations a cycle.
	checkSelfCount(t, testenv.Run(t, exec.Command(testenv.Build(t, "selfcount/main.go"), "-long", "8000000000")), 16e9)
}

func checkSelfCount(t *testing.T, output string, long float64) {
	t.Helper()
	t.Log(output)
	seen := map[string]int{}
	for line := range strings.Lines(output) {
		var experiment, kind string
		var value, share float64
		_, err := fmt.Sscanf(line, "%s %q %f %f", &experiment, &kind, &value, &share)
		must(t, err)
		seen[experiment+" "+kind]++
		switch {
		case (kind == "not measured") != math.IsNaN(value):
			t.Errorf("only what is not measured is NaN: %s", line)
		case experiment == "alone" && (value < 2e6 || value > 2e6+20_000):
			t.Errorf("want 2,000,000 instructions and the few of Start and Stop: %s", line)
		case experiment == "multiplexed" && (math.Abs(value/long-1) > 0.15 || share > 0.9):
			t.Errorf("want about %.0f instructions, from part of the time: %s", long, line)
		}
	}
	if seen["alone exact"] != 1 || seen["multiplexed scaled"] != 16 || seen["brief not measured"] == 0 {
		t.Errorf("kinds: %v", seen)
	}
}
