package event

import (
	"testing"

	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
)

func TestSoftwareEventsLeaveTheCatalogPacked(t *testing.T) {
	m, err := Describe(fakemachine.WithTracepoints(fakemachine.HaswellX()))
	if err != nil {
		t.Fatal(err)
	}
	unpacked, table := false, m.cores[0].table
	m.cores[0].table = func() *catalog.Table {
		unpacked = true
		return table()
	}
	for _, list := range []string{"cpu-clock,page-faults:sa=100,cs,mem:0x10", "cycles"} {
		specs, _ := m.Parse(list)
		if _, err := m.Plan(specs); err != nil || unpacked != (list == "cycles") {
			t.Errorf("%s: unpacked = %t, error %v", list, unpacked, err)
		}
	}
}
