package topdown_test

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

func forEachModel(t *testing.T, test func(t *testing.T, c cpu, machine *event.Machine, model *topdown.Model)) {
	for _, c := range cpus {
		for _, smt := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/smt=%v", c.id, smt), func(t *testing.T) {
				machine, model := modelOf(t, c.id, smt)
				test(t, c, machine, model)
			})
		}
	}
}

func TestEveryLevelPlansAndMeasuresItsNodes(t *testing.T) {
	forEachModel(t, func(t *testing.T, c cpu, machine *event.Machine, model *topdown.Model) {
		if model.Levels != c.levels || (model.Unit == "cycles") != (c.width == 0) || strings.Contains(model.Title, "stall breakdown") != (c.width == 0) {
			t.Fatalf("%s has %d levels, in %s", model.Title, model.Levels, model.Unit)
		}
		for level := 1; level <= model.Levels; level++ {
			sampling := planOf(t, machine, model, level)
			checkFits(t, machine, sampling)
			passes, err := run.Request{Machine: machine, Topdown: level, Passes: true}.Plans()
			if err != nil || slices.ContainsFunc(passes, takesTurns) || (len(passes) > 1) != takesTurns(sampling) {
				t.Errorf("level %d in %d passes: %v", level, len(passes), err)
			}

			texts, _ := model.CountingSpecs(level)
			specs, err := event.Parse(texts...)
			if err != nil {
				t.Fatal(err)
			}
			counting, err := machine.PlanCounting(specs)
			if err != nil {
				t.Fatal(err)
			}
			for _, plan := range []*event.Plan{sampling, counting} {
				var counts []topdown.Count
				for _, e := range plan.Events {
					counts = append(counts, topdown.Count{Name: e.Name, Event: e.Event, Value: 1e9})
				}
				for node := range model.Evaluate(counts).All() {
					if node.Level <= level && len(node.Missing) > 0 {
						t.Errorf("at level %d, %s misses %v", level, node.Name, node.Missing)
					}
				}
			}
		}
	})
}

func takesTurns(plan *event.Plan) bool {
	return slices.ContainsFunc(plan.Notes, func(n event.Note) bool { return n.Rule == "counters" })
}

// checkFits demands that every attr can be sampled by any user.
func checkFits(t *testing.T, machine *event.Machine, plan *event.Plan) {
	t.Helper()
	var periods []string
	for _, attr := range plan.Attrs {
		key := fmt.Sprint(attr.PMU, attr.Period)
		if !attr.Hardware || attr.Follows || attr.Kernel || strings.HasPrefix(attr.PMU, "ibs") {
			t.Errorf("%s is not sampled alone, in user space, on a core counter: %+v", attr.Name, attr)
		}
		if !big.NewInt(int64(attr.Period)).ProbablyPrime(0) || slices.Contains(periods, key) {
			t.Errorf("%s has period %d, which is not a prime of its own", attr.Name, attr.Period)
		}
		const anyThread, firstMetricEvent = 1 << 21, 0x8000
		if machine.Arch == "amd64" && attr.Config&anyThread != 0 || attr.Config&^0x700 == firstMetricEvent {
			t.Errorf("%s needs privilege or cannot be sampled", attr.Name)
		}
		periods = append(periods, key)
	}
}

func TestLevel1NeedsNoMultiplexing(t *testing.T) {
	forEachModel(t, func(t *testing.T, c cpu, machine *event.Machine, model *topdown.Model) {
		// With SMT, the four-wide cores need six events on four counters; Zen 2 and 3 have seven causes of stalls.
		want := machine.SMT && c.width == 4 && c.levels == 3 || c.id == "amdzen2" || c.id == "amdzen3"
		machine.Watchdog = false
		plan := planOf(t, machine, model, 1)
		if said := takesTurns(plan); said != want {
			t.Errorf("multiplexed: %v, want %v; notes: %v", said, want, plan.Notes)
		}
	})
}

func TestSamplesStayBelowTheRateCap(t *testing.T) {
	// One second at 6 GHz of each kind of code, with every event on a counter all the time.
	extremes := []workload{
		{retiring: 0.97, bad: 0.01, frontend: 0.01, heavy: 0.9, alone: 1},
		{retiring: 0.1, bad: 0.8, frontend: 0.05, mispredicts: 1, alone: 1},
		{retiring: 0.05, frontend: 0.9, latency: 1, alone: 1},
		{retiring: 0.05, memory: 0.9, alone: 1},
	}
	forEachModel(t, func(t *testing.T, c cpu, machine *event.Machine, model *topdown.Model) {
		for _, machine.MaxSampleRate = range []int{100_000, 2_000} {
			plan := planOf(t, machine, model, model.Levels)
			for _, w := range extremes {
				w.cycles = 6e9
				counts, rate := w.counts(c, machine.SMT), 0.0
				for _, attr := range plan.Attrs {
					count, ok := counts[bareName(attr.Name)]
					if !ok || c.width == 0 {
						count = w.cycles
					}
					if attr.CoreType != "atom" && attr.CoreType != "lowpower" {
						rate += count / float64(attr.Period)
					}
				}
				if rate > float64(machine.MaxSampleRate)/2 {
					t.Errorf("%.0f samples a second against a cap of %d", rate, machine.MaxSampleRate)
				}
			}
		}
	})
}

func TestEveryCPUOfTheCatalogHasAModelOrAWayOut(t *testing.T) {
	older := strings.Fields("bonnell goldmont goldmontplus knightslanding knc nehalemep nehalemex silvermont westmereep-dp westmereep-sp westmereex")
	for _, c := range catalog.CPUs() {
		machine, err := event.ForCPU(c.ID, false)
		if err != nil {
			t.Fatal(err)
		}
		_, err = topdown.For(machine)
		if err != nil && (!errors.Is(err, topdown.ErrNoModel) || !strings.Contains(err.Error(), "record -e cycles,instructions")) {
			t.Errorf("%s: %v", c.Name, err)
		}
		if strings.HasPrefix(c.ID, "GenuineIntel") && (err != nil) != slices.Contains(older, c.Name) {
			t.Errorf("%s: error %v", c.Name, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	_, smallCores := modelOf(t, "sierraforest", false)
	if _, err := smallCores.Specs(2); err == nil || !strings.Contains(err.Error(), "no events for level 2 on sierraforest; use --topdown=1") {
		t.Errorf("level 2 on Sierra Forest: %v", err)
	}
	if _, err := smallCores.CountingSpecs(0); err == nil {
		t.Error("level 0 was accepted")
	}

	virtual, err := event.Describe(fstest.MapFS{
		"proc/cpuinfo":                  {Data: []byte("processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 94\nstepping\t: 3\n")},
		"sys/devices/system/cpu/online": {Data: []byte("0-1\n")},
	})
	if err != nil {
		t.Fatal(err)
	}
	model, err := topdown.For(virtual)
	if err != nil {
		t.Fatalf("a table of counts needs no counters: %v", err)
	}
	if _, err := model.Specs(1); !errors.Is(err, event.ErrNoCounters) || !strings.Contains(err.Error(), "--simulate") {
		t.Errorf("without counters: %v", err)
	}
}
