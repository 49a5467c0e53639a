package metric

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/event"
)

func machine(t *testing.T, id string, smt bool) *event.Machine {
	t.Helper()
	m, err := event.ForCPU(id, smt)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

type row struct {
	name  string
	value float64
}

// table returns the counts of 2 seconds, identified on m unless that is nil.
func table(m *event.Machine, rows ...row) *counts.Table {
	t := &counts.Table{Elapsed: 2}
	for _, r := range rows {
		c := counts.Count{Name: r.name, Value: r.value, Measured: !math.IsNaN(r.value)}
		if m != nil {
			id, _ := m.Identify(strings.TrimSuffix(r.name, ".simulated"))
			c.Event, c.Aliases = id.Event, id.Aliases
		}
		t.Counts = append(t.Counts, c)
	}
	return t
}

// one selects a metric by its name or its definition.
func one(t *testing.T, m *event.Machine, metric string) Metric {
	t.Helper()
	choice := Choice{Names: []string{metric}}
	if strings.Contains(metric, "=") {
		choice = Choice{Definitions: []string{metric}}
	}
	chosen, err := Select(m, choice)
	if err != nil || len(chosen) != 1 {
		t.Fatalf("%s: %d metrics, %v", metric, len(chosen), err)
	}
	return chosen[0]
}

func TestKnownAnswers(t *testing.T) {
	const flops = "FP_ARITH_INST_RETIRED."
	for _, c := range []struct {
		cpu, metric, want string
		rows              []row
	}{
		{"sandybridge", "cpi", "0.729", []row{{"CPU_CLK_UNHALTED.THREAD", 3840e6}, {"INST_RETIRED.ANY", 5268e6}}},
		{"k10", "CPI", "1.409", []row{{"INSTRUCTIONS_RETIRED", 2.06153e12}, {"CPU_CLOCKS_UNHALTED", 2.90543e12}}},
		{"k10", "STALL_SHARE", "41.3%", []row{{"DISPATCH_STALLS", 1.2e12}, {"CPU_CLOCKS_UNHALTED", 2.90543e12}}},
		{"haswellx", "L2_MISS_RATIO", "25.0%", []row{{"r02d1", 300}, {"r10d1", 100}}},
		{"haswellx", "L2_MISS_RATIO", "20.0%", []row{{"L1_MISS", 500}, {"MEM_LOAD_UOPS_RETIRED.L2_MISS_PS", 100}}},
		{"haswellx", "L1_MPKI", "2.500", []row{{"r08d1", 5}, {"instructions", 2000}}},
		{"haswellx", "RAW=r08d1 / LOADS", "0.500", []row{{"L1_MISS", 5}, {"MEM_UOPS_RETIRED.ALL_LOADS", 10}}},
		{"amdzen4", "BRANCH_MISS_RATIO", "1.00%", []row{{"ex_ret_brn_misp", 1}, {"ex_ret_brn", 100}}},
		{"amdzen4", "GFLOPS", "1,500 GFLOP/s", []row{{"fp_ret_sse_avx_ops.all", 3e12}}},
		{"skylakex", "GFLOPS", "22.00 GFLOP/s", []row{ // 1+1+2+4+4+8+8+16 lanes
			{flops + "SCALAR_SINGLE", 1e9}, {flops + "SCALAR_DOUBLE", 1e9}, {flops + "128B_PACKED_DOUBLE", 1e9}, {flops + "128B_PACKED_SINGLE", 1e9},
			{flops + "256B_PACKED_DOUBLE", 1e9}, {flops + "256B_PACKED_SINGLE", 1e9}, {flops + "512B_PACKED_DOUBLE", 1e9}, {flops + "512B_PACKED_SINGLE", 1e9},
		}},
		{"skylake", "MEMORY_BANDWIDTH", "3.200 GB/s", []row{{"LONGEST_LAT_CACHE.MISS", 1e8}}},
		{"knc", "BW=64 * HWP_L2MISS / elapsed / 1e9", "32.00", []row{{"HWP_L2MISS", 1e9}}},
		{"", "IPC", "0", []row{{"cycles", 5}, {"instructions", 0}}},
		{"", "IPC", "2e-05", []row{{"cycles", 1e5}, {"instructions", 2}}},

		{"", "CPI", "not measured: it divides by zero", []row{{"cycles", 5}, {"instructions", 0}}},
		{"", "CPI", "not measured: it needs instructions", []row{{"cycles", 5}, {"instructions", math.NaN()}}},
		{"", "X=cycles / cpu_time / #num_dies", "not measured: it needs cpu_time, #num_dies", []row{{"cycles", 5}}},

		// Counts of different work are not mixed, unless the formula names them so.
		{"skylake", "CPI", "2.000", []row{{"cycles:k", 9}, {"cycles:u", 4}, {"instructions:u", 2}}},
		{"skylake", "CPI", "3.000 (kernel)", []row{{"cycles:k", 9}, {"instructions:k", 3}}},
		{"skylake", "CPI", "not measured: it needs cycles", []row{{"cycles:k", 9}, {"instructions", 3}}},
		{"skylake", "K=cycles:k / cycles", "0.250", []row{{"cycles:k", 1}, {"cycles", 4}}},
		{"skylake", "K=cycles:k / cycles", "not measured: it needs cycles", []row{{"cycles:k", 1}}},
		{"skylake", "K=cycles:k", "not measured: it needs cycles:k", []row{{"cycles", 1}}},
		{"skylake", "F=page-faults / cycles", "0.500", []row{{"page-faults", 1}, {"cycles:pp", 2}}},
		{"alderlake", "CPI", "4.000 (cpu_atom)", []row{{"cpu_core/cycles/", 1}, {"cpu_atom/cycles/", 8}, {"cpu_atom/instructions/", 2}}},
		{"skylake", "L1_MISS_RATIO", "10.0% (simulated)", []row{{"L1_MISS.simulated", 1}, {"LOADS.simulated", 10}, {"LOADS", 4}}},
		{"skylake", "L1_MISS_RATIO", "50.0%", []row{{"L1_MISS.simulated", 1}, {"LOADS.simulated", 10}, {"LOADS", 4}, {"L1_MISS", 2}}},
		{"skylake", "L1_MISS_RATIO", "not measured: it needs L1_MISS", []row{{"L1_MISS.simulated", 1}, {"LOADS", 4}}},
		{"skylake", "S=L1_MISS.simulated / cycles", "not measured: it needs L1_MISS.simulated", []row{{"L1_MISS.simulated", 1}, {"cycles", 4}}},
		{"skylake", "S=L1_MISS / elapsed", "not measured: it needs elapsed", []row{{"L1_MISS.simulated", 1}}},
	} {
		m := machine(t, c.cpu, false)
		metric := one(t, m, c.metric)
		value := metric.Eval(table(m, c.rows...))
		got := metric.Format(value)
		if !value.Measured {
			got += ": " + value.Why()
		}
		if got != c.want {
			t.Errorf("%s on %q of %v: got %q, want %q", c.metric, c.cpu, c.rows, got, c.want)
		}
	}
}

func TestRowsGiveTheRatioOfSums(t *testing.T) {
	cpi := one(t, nil, "CPI")
	property.Check(t, func(t *rapid.T) {
		binding := cpi.Bind(table(nil, row{"instructions", 1}, row{"other", 1}, row{"cycles", 1}))
		var cycles, instructions float64
		for range rapid.IntRange(1, 20).Draw(t, "rows") {
			c, i := float64(rapid.Uint32().Draw(t, "cycles")), float64(rapid.Uint32().Draw(t, "instructions"))
			if got, measured := binding.Row([]float64{i, math.NaN(), c}); measured != (i > 0) || measured && got != c/i {
				t.Fatalf("%v / %v = %v, %v", c, i, got, measured)
			}
			cycles, instructions = cycles+c, instructions+i
		}
		if got := cpi.Eval(table(nil, row{"cycles", cycles}, row{"instructions", instructions})); got.Measured && got.Value != cycles/instructions {
			t.Fatalf("%v / %v = %v", cycles, instructions, got)
		}
	})
}

func TestRowDoesNotAllocate(t *testing.T) {
	binding, values := one(t, nil, "L1_MPKI").Bind(table(nil, row{"L1_MISS", 1}, row{"instructions", 1})), []float64{3, 4}
	if n := testing.AllocsPerRun(10, func() { binding.Row(values) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestEveryBuiltinFormulaServesSomeCPU(t *testing.T) {
	used := map[string]bool{}
	for _, cpu := range catalog.CPUs() {
		m := machine(t, cpu.ID, false)
		for _, metric := range Builtin(m) {
			used[metric.Formula] = true
		}
	}
	for _, b := range builtins() {
		for _, source := range b.formulas {
			if !used[source] {
				t.Errorf("no CPU has the events of %s = %s", b.name, source)
			}
		}
	}
}

func TestSelect(t *testing.T) {
	m := machine(t, "skylake", true)
	chosen, err := Select(m, Choice{
		Names:       []string{"pipeline", "cpi"},
		Definitions: []string{"#num_packages = 2", "HALF = TWICE / 4 if #SMT_on else page-faults", "TWICE=cpi * #num_packages"},
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, metric := range chosen {
		got = append(got, metric.Name+"="+metric.Format(metric.Eval(table(m, row{"cycles", 8}, row{"instructions", 2}))))
	}
	if want := []string{"CPI=4.000", "IPC=0.250", "HALF=2.000", "TWICE=8.000"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if events := chosen[2].Events(); !slices.Equal(events, []string{"cycles", "instructions"}) {
		t.Errorf("HALF needs %v", events)
	}
}

func TestSelectRefuses(t *testing.T) {
	for want, choice := range map[string]Choice{
		"did you mean L1_MPKI":                   {Names: []string{"CPI", "L1_MKPI"}},
		"GFLOPS needs events that haswell lacks": {Names: []string{"GFLOPS"}},
		"write NAME=EXPR":                        {Definitions: []string{"cycles:cmask=1 / instructions"}},
		"metric X: column 10: ":                  {Definitions: []string{"X=cycles / / 2"}},
		"write cycles - page-faults":             {Definitions: []string{"X=cycles-page-faults"}},
		"is defined by itself":                   {Definitions: []string{"A=B", "B=C", "C=B"}},
		"name a file in perf's metric JSON":      {Files: []string{"absent.json"}},
	} {
		if _, err := Select(machine(t, "haswell", false), choice); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", choice, err, want)
		}
	}
}
