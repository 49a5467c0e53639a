//go:build amd64 || arm64

package doctor

import (
	"strings"
	"testing"
)

func TestPlacementVerdicts(t *testing.T) {
	for _, c := range []struct {
		arch   string
		landed landings
		status Status
		says   string
	}{
		{"amd64", landings{1, 95, 100}, OK, "1% on a load that waits, 95% on the next"},
		{"amd64", landings{95, 1, 100}, Note, "--blame sampled"},
		{"amd64", landings{10, 40, 100}, Note, "scatter"},
		{"amd64", landings{0, 3, 3}, Note, "only 3 samples"},
		{"arm64", landings{95, 1, 100}, OK, "name the instruction that waits"},
		{"arm64", landings{1, 95, 100}, Note, "stay there"},
	} {
		got := c.landed.judge(c.arch)
		if got.Status != c.status || !strings.Contains(got.Found+got.Effect+got.Fix, c.says) {
			t.Errorf("%+v on %s: %+v, want %s and %q", c.landed, c.arch, got, c.status, c.says)
		}
	}
}
