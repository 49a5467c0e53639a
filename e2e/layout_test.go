//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestLayoutOfASimulation(t *testing.T) {
	testenv.Tool(t, "valgrind")
	t.Parallel()
	r := record(t, "--simulate", testenv.BuildOnce(t, "fields/orders.cc"))
	dir := filepath.Dir(r.path)

	row := decode[report.FieldData](t, hwprof(t, dir, "report", "--by", "field", "--json").stdout).Rows[0]
	if row.Type != "Order" || row.Field != "Order.price" || *row.Offset != 8 || *row.Size != 8 {
		t.Errorf("the first row is %+v, want Order.price", row)
	}
	for _, args := range [][]string{
		{"--layout"}, {"--layout", "Order"}, {"--layout=Order", r.path}, {"--layout", r.path}, {r.path, "--layout", "Order"}, {"--layout", "Order", r.path},
	} {
		out := hwprof(t, dir, append([]string{"report"}, args...)...).stdout
		contains(t, strings.Join(strings.Fields(out), " "), "Order: 256 bytes", "8 of each 256 bytes are used")
	}
	mistyped := finish(t, command(t, dir, "report", "--layout", "Oder"))
	if mistyped.status != 2 || !strings.Contains(mistyped.stderr, "did you mean Order?") {
		t.Errorf("status %d: %s", mistyped.status, mistyped.stderr)
	}
}
