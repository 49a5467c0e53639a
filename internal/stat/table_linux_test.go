package stat

import (
	"math"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/fakemachine"
	"github.com/hwprof/hwprof/internal/planning"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestReadingsBecomeCounts(t *testing.T) {
	const second = 1e9
	ran := func(value, running, wanted uint64) record.Count {
		return record.Count{Value: value, Running: running, Wanted: wanted}
	}
	whole := func(value uint64) record.Count { return ran(value, second, second) }
	haswell, hybrid := fakemachine.HaswellX(), fakemachine.AlderLake()
	for _, test := range []struct {
		name    string
		machine fstest.MapFS
		spec    string
		cpu     int
		attrs   []record.Count
		want    counts.Count
	}{
		{"a quarter of the time", haswell, "cycles", allCPUs, []record.Count{ran(100, second/4, second)}, counts.Count{Measured: true, Value: 400, Share: 0.25}},
		{"no turn at all", haswell, "cycles", allCPUs, []record.Count{ran(0, 0, second)}, counts.Count{}},
		{"a target that slept", haswell, "cycles", allCPUs, []record.Count{{}}, counts.Count{Measured: true}},
		{"energy comes in 2⁻³² J", haswell, "power/energy-pkg/", allCPUs, []record.Count{whole(3 << 32)}, counts.Count{Measured: true, Value: 3, Unit: "Joules"}},
		{"energy belongs to one CPU", haswell, "power/energy-pkg/", 1, []record.Count{{}}, counts.Count{Unit: "Joules"}},
		{"two controllers' 64-byte lines", haswell, "uncore_imc/cas_count_read/", allCPUs, []record.Count{whole(1 << 14), whole(1 << 15)},
			counts.Count{Measured: true, Value: 3, Unit: "MiB"}},
		{"core types add up unscaled", hybrid, "cycles", allCPUs, []record.Count{ran(30, second/4, second/4), ran(12, second*3/4, second*3/4)},
			counts.Count{Measured: true, Value: 42}},
		{"the small cores lack it", hybrid, "L1_MISS", allCPUs, []record.Count{ran(30, second/4, second/4)}, counts.Count{Measured: true, Value: 30, LowerBound: true}},
		{"and had all the work", hybrid, "L1_MISS", allCPUs, []record.Count{{}}, counts.Count{LowerBound: true}},
	} {
		t.Run(test.name, func(t *testing.T) {
			m, err := event.Describe(test.machine)
			if err != nil {
				t.Fatal(err)
			}
			plans, err := planning.Request{Machine: m, Events: []string{test.spec}, Counting: true}.Plans()
			if err != nil {
				t.Fatal(err)
			}
			got, want := newLayout(plans[0], m).table(reading{attrs: test.attrs, cpuTime: time.Second}, test.cpu).Counts[0], test.want
			if math.Abs(got.Value-want.Value) > 1e-9 || got.Measured != want.Measured || got.Share != want.Share || got.Unit != want.Unit || got.LowerBound != want.LowerBound {
				t.Errorf("got %+v\nwant %+v", got, want)
			}
		})
	}
}
