package run

import (
	"math"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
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
		cpu     *int
		attrs   []record.Count
		want    counts.Count
	}{
		{"a quarter of the time", haswell, "cycles", nil, []record.Count{ran(100, second/4, second)}, counts.Count{Measured: true, Value: 400, Share: 0.25}},
		{"no turn at all", haswell, "cycles", nil, []record.Count{ran(0, 0, second)}, counts.Count{}},
		{"a target that slept", haswell, "cycles", nil, []record.Count{{}}, counts.Count{Measured: true}},
		{"energy comes in 2⁻³² J", haswell, "power/energy-pkg/", nil, []record.Count{whole(3 << 32)}, counts.Count{Measured: true, Value: 3, Unit: "Joules"}},
		{"energy belongs to one CPU", haswell, "power/energy-pkg/", new(1), []record.Count{{}}, counts.Count{Unit: "Joules"}},
		{"two controllers' 64-byte lines", haswell, "uncore_imc/cas_count_read/", nil, []record.Count{whole(1 << 14), whole(1 << 15)},
			counts.Count{Measured: true, Value: 3, Unit: "MiB"}},
		{"core types add up unscaled", hybrid, "cycles", nil, []record.Count{ran(30, second/4, second/4), ran(12, second*3/4, second*3/4)},
			counts.Count{Measured: true, Value: 42}},
		{"the small cores lack it", hybrid, "MEM_LOAD_RETIRED.L1_MISS", nil, []record.Count{ran(30, second/4, second/4)}, counts.Count{Measured: true, Value: 30, LowerBound: true, Elsewhere: 0.75}},
		{"and had all the work", hybrid, "MEM_LOAD_RETIRED.L1_MISS", nil, []record.Count{{}}, counts.Count{LowerBound: true, Elsewhere: 1}},
	} {
		t.Run(test.name, func(t *testing.T) {
			m, err := event.Describe(test.machine)
			if err != nil {
				t.Fatal(err)
			}
			plans, err := Request{Machine: m, Events: []string{test.spec}, Counting: true}.Plans()
			if err != nil {
				t.Fatal(err)
			}
			got, want := newTableMaker(plans[0], m).table(account.Readings{Attrs: test.attrs, CPU: test.cpu, CPUTime: time.Second}, 0).Counts[0], test.want
			if math.Abs(got.Value-want.Value) > 1e-9 || got.Measured != want.Measured || got.Share != want.Share || got.Unit != want.Unit || got.LowerBound != want.LowerBound || got.Elsewhere != want.Elsewhere {
				t.Errorf("got %+v\nwant %+v", got, want)
			}
		})
	}
}

// One run has 1 s on the big cores and 1 s on the small ones, and the other 6 s on the small ones: 7 s of 8.
func TestTimeOnCoresThatLackAnEvent(t *testing.T) {
	m, err := event.Describe(fakemachine.AlderLake())
	if err != nil {
		t.Fatal(err)
	}
	plans, err := Request{Machine: m, Events: []string{"MEM_LOAD_RETIRED.L1_MISS"}, Counting: true}.Plans()
	if err != nil {
		t.Fatal(err)
	}
	l := newTableMaker(plans[0], m)
	mixed := l.table(account.Readings{Attrs: []record.Count{{Value: 30, Running: 1e9, Wanted: 1e9}}, CPUTime: 2 * time.Second}, 0)
	small := l.table(account.Readings{Attrs: []record.Count{{}}, CPUTime: 6 * time.Second}, 0)
	for want, table := range map[string]*counts.Table{"50% of": mixed, "100% of": small, "87.5% of": meanOfRuns([]*counts.Table{mixed, small})} {
		found := result.Of(table, m, nil, nil).Findings
		if len(found) != 1 || !strings.HasPrefix(found[0].Message, want+" the CPU time passed on the atom cores, which lack MEM_LOAD_RETIRED.L1_MISS") {
			t.Errorf("found %v, want %s the time", found, want)
		}
	}
}
