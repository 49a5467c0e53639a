//go:build linux

package reports

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/show/report"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestLayoutOfASimulation(t *testing.T) {
	testenv.Tool(t, "valgrind")
	t.Parallel()
	r := e2e.Record(t, "--simulate", testenv.BuildOnce(t, "fields/orders.cc"))
	dir := filepath.Dir(r.Path)

	row := e2e.Decode[report.FieldData](t, e2e.Hwprof(t, dir, "report", "--by", "field", "--json").Stdout).Rows[0]
	if row.Type != "Order" || row.Field != "Order.price" || *row.Offset != 8 || *row.Size != 8 {
		t.Errorf("the first row is %+v, want Order.price", row)
	}
	for _, args := range [][]string{
		{"--layout"}, {"--layout", "Order"}, {"--layout=Order", r.Path}, {"--layout", r.Path}, {r.Path, "--layout", "Order"}, {"--layout", "Order", r.Path},
	} {
		out := e2e.Hwprof(t, dir, append([]string{"report"}, args...)...).Stdout
		e2e.Contains(t, strings.Join(strings.Fields(out), " "), "Order: 256 bytes", "8 of each 256 bytes are used")
	}
	mistyped := e2e.Finish(t, e2e.Command(t, dir, "report", "--layout", "Oder"))
	if mistyped.Status != 2 || !strings.Contains(mistyped.Stderr, "did you mean Order?") {
		t.Errorf("status %d: %s", mistyped.Status, mistyped.Stderr)
	}
}
