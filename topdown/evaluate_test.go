package topdown_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

func evaluate(model *topdown.Model, byName map[string]float64) *topdown.Node {
	var counts []topdown.Count
	for name, value := range byName {
		counts = append(counts, topdown.Count{Name: name, Value: value})
	}
	return model.Evaluate(counts)
}

func checkShares(t *testing.T, tree *topdown.Node, want map[string]float64, tolerance float64) {
	t.Helper()
	for key, share := range want {
		if node := tree.Find(key); node == nil || !node.Measured || !(math.Abs(node.Share-share) <= tolerance) {
			t.Errorf("%s: got %+v, want a share of %.4f", key, node, share)
		}
	}
}

func TestKnownAnswers(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "cases/topdown.json"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name, CPU      string
		SMT            bool
		Counts, Expect map[string]float64
		Tolerance      float64
	}
	if err := json.Unmarshal(data, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			_, model := modelOf(t, c.CPU, c.SMT)
			checkShares(t, evaluate(model, c.Counts), c.Expect, c.Tolerance)
		})
	}
}

// VTune showed this loop's back end with every child at 0.000.
func TestChildrenWithoutEventsAreNotMeasured(t *testing.T) {
	_, model := modelOf(t, "sandybridge", false)
	tree := evaluate(model, map[string]float64{
		"CPU_CLK_UNHALTED.THREAD": 3840e6, "INST_RETIRED.ANY": 5268e6, "UOPS_RETIRED.RETIRE_SLOTS": 5729.28e6,
		"UOPS_ISSUED.ANY": 5796.8e6, "INT_MISC.RECOVERY_CYCLES": 10e6, "IDQ_UOPS_NOT_DELIVERED.CORE": 168.96e6,
	})
	checkShares(t, tree, map[string]float64{
		"retiring": 0.373, "bad_speculation": 0.007, "frontend_bound": 0.011, "backend_bound": 0.609,
		"backend_bound.unattributed": 0.609, "unattributed": 0,
	}, 0.0005)
	for _, key := range []string{"backend_bound.memory_bound", "backend_bound.core_bound", "backend_bound.memory_bound.dram_bound"} {
		if node := tree.Find(key); node.Measured || !slices.Contains(node.Missing, "CYCLE_ACTIVITY.STALLS_L1D_PENDING") || slices.Contains(node.Missing, "INST_RETIRED.ANY") {
			t.Errorf("%s: measured %v, missing %v", key, node.Measured, node.Missing)
		}
	}
}

func TestRecoversLevel1OnEveryCPU(t *testing.T) {
	forEachModel(t, func(t *testing.T, c cpu, machine *event.Machine, model *topdown.Model) {
		if c.width == 0 || machine.SMT && c.levels == 1 {
			return
		}
		prefix := ""
		if len(machine.CoreTypes()) > 0 {
			prefix = "cpu_core"
		}
		w := randomWorkload(rand.New(rand.NewPCG(7, 7)))
		specs, _ := model.Specs(1)
		tree := model.Evaluate(countsFor(t, specs, prefix, w.counts(c, machine.SMT)))
		checkShares(t, tree, map[string]float64{"retiring": w.retiring, "bad_speculation": w.bad, "frontend_bound": w.frontend, "backend_bound": w.backend()}, 1e-9)
	})
}

func TestHaswellMemoryBoundWithoutSMT(t *testing.T) {
	_, model := modelOf(t, "haswell", false)
	// A low IPC and no fetch latency keep the formula on its plain branches.
	w := workload{cycles: 1e10, retiring: 0.2, bad: 0.05, frontend: 0.05, mispredicts: 1, memory: 0.75}
	specs, _ := model.Specs(2)
	checkShares(t, model.Evaluate(countsFor(t, specs, "", w.counts(cpuNamed("haswell"), false))), w.shares(), 1e-9)
}

func TestSandyBridgeSaysWhatItsLevel3Lacks(t *testing.T) {
	_, model := modelOf(t, "sandybridge", false)
	specs, _ := model.Specs(3)
	w := workload{cycles: 1e10, retiring: 0.2, memory: 0.5}
	memory := model.Evaluate(countsFor(t, specs, "", w.counts(cpuNamed("sandybridge"), false))).Find("backend_bound.memory_bound")
	rest := memory.Find("backend_bound.memory_bound.unattributed")
	// Stalls on an L1 miss are 0.81 of the memory stalls, those on an L2 miss 0.72, and stores 0.1.
	if want := (0.81 - 0.72) / (0.81 + 0.1); math.Abs(rest.Share/memory.Share-want) > 1e-9 || !strings.Contains(memory.Note, "no events for L1 bound") {
		t.Errorf("%.4f is unattributed, want %.4f; note %q", rest.Share/memory.Share, want, memory.Note)
	}
}

func TestOverlappingStallCausesAreScaledAndSaidToBe(t *testing.T) {
	_, model := modelOf(t, "AuthenticAMD-16-2", false)
	tree := evaluate(model, map[string]float64{ // in likwid's names
		"CPU_CLOCKS_UNHALTED": 2.90543e12, "DISPATCH_STALLS": 1.2e12,
		"DISPATCH_STALLS_ROB_FULL": 7e11, "DISPATCH_STALLS_LS_FULL": 6e11, "DISPATCH_STALLS_RES_FULL": 3e11,
	})
	checkShares(t, tree, map[string]float64{"stalled_backend": 0.413, "stalled_backend.reorder_buffer": 0.413 * 7 / 16, "unattributed": 0.587}, 0.0005)
	if note := tree.Find("stalled_backend").Note; tree.Name != "topdown.cycles" || !strings.Contains(note, "55% of all cycles instead of 41%") {
		t.Errorf("root %s, note %q", tree.Name, note)
	}
	if node := tree.Find("not_stalled"); node.Measured || !slices.Equal(node.Missing, []string{"DECODER_EMPTY"}) {
		t.Errorf("not_stalled: %+v", node)
	}
}

func TestLevel1ThatFallsShortIsSaidTo(t *testing.T) {
	_, model := modelOf(t, "sierraforest", false)
	tree := evaluate(model, map[string]float64{
		"cycles": 100, "TOPDOWN_RETIRING.ALL": 150, "TOPDOWN_FE_BOUND.ALL": 50, "TOPDOWN_BE_BOUND.ALL": 100, "TOPDOWN_BAD_SPECULATION.ALL": 0,
	})
	checkShares(t, tree, map[string]float64{"retiring": 0.5, "bad_speculation": 0}, 1e-9)
	if !strings.Contains(tree.Note, "50% of all slots") {
		t.Errorf("note: %q", tree.Note)
	}
}

func TestHybridAddsBothCoreTypes(t *testing.T) {
	_, model := modelOf(t, "alderlake", false)
	specs, _ := model.Specs(2)
	big := countsFor(t, specs, "cpu_core", workload{cycles: 5e9, retiring: 0.5, memory: 0.8}.counts(cpuNamed("alderlake"), false))
	small := countsFor(t, specs, "cpu_atom", workload{cycles: 2e9, retiring: 0.1}.counts(cpuNamed("alderlaken"), false))
	// 30 G slots on the P-cores and 10 G on the E-cores.
	checkShares(t, model.Evaluate(slices.Concat(big, small)), map[string]float64{
		"retiring": 16.0 / 40, "backend_bound": 24.0 / 40,
		"backend_bound.memory_bound": 12.0 / 40, "backend_bound.core_bound": 3.0 / 40, "backend_bound.unattributed": 9.0 / 40,
	}, 1e-9)

	tree := model.Evaluate(small)
	if memory := tree.Find("backend_bound.memory_bound"); memory.Measured || memory.Note == "" || !strings.Contains(tree.Note, "cpu_atom") {
		t.Errorf("on E-cores alone: root note %q, memory_bound %+v", tree.Note, memory)
	}
}

func TestCountsOfOtherWorkAreNotMixedIn(t *testing.T) {
	_, model := modelOf(t, "skylake", false)
	for _, other := range []string{"UOPS_RETIRED.RETIRE_SLOTS:k", "UOPS_RETIRED.RETIRE_SLOTS.simulated", "UOPS_RETIRED.RETIRE_SLOTS:cmask=1"} {
		if evaluate(model, map[string]float64{"cycles": 100, other: 100}).Find("retiring").Measured {
			t.Errorf("%s was taken for the retired slots", other)
		}
	}
	checkShares(t, evaluate(model, map[string]float64{"cycles:u": 100, "r02c2:u": 100}), map[string]float64{"retiring": 0.25}, 0)
}

func TestEveryNodeExplainsItself(t *testing.T) {
	forEachModel(t, func(t *testing.T, _ cpu, _ *event.Machine, model *topdown.Model) {
		for node := range model.Evaluate(nil).All() {
			if node.Measured || len(node.Missing) == 0 || node.About == "" || node.Formula == "" || node.Level > 0 && node.Advice == "" {
				t.Errorf("%+v", node)
			}
			for _, spec := range node.Events {
				if !strings.Contains(strings.ToUpper(node.Formula), bareName(spec)) {
					t.Errorf("the formula of %s does not show %s:\n%s", node.Name, spec, node.Formula)
				}
			}
		}
	})
	_, model := modelOf(t, "skylake", false)
	const want = "UOPS_RETIRED.RETIRE_SLOTS / total_slots\nwhere total_slots = 4 * CPU_CLK_UNHALTED.THREAD"
	if got := model.Evaluate(nil).Find("topdown.retiring").Formula; got != want {
		t.Errorf("got %q", got)
	}
}

// anyModel draws a model and the names of all its inputs.
func anyModel(t *testing.T) *rapid.Generator[modelWithInputs] {
	var all []modelWithInputs
	for _, c := range cpus {
		for _, smt := range []bool{false, true} {
			_, model := modelOf(t, c.id, smt)
			m := modelWithInputs{Model: model}
			sampled, _ := model.Specs(model.Levels)
			counted, _ := model.CountingSpecs(model.Levels)
			for _, spec := range append(sampled, counted...) {
				if name, _, _ := strings.Cut(spec, ":sa="); !slices.Contains(m.inputs, name) {
					m.inputs = append(m.inputs, name)
				}
			}
			all = append(all, m)
		}
	}
	return rapid.Custom(func(t *rapid.T) modelWithInputs { return all[rapid.IntRange(0, len(all)-1).Draw(t, "cpu")] })
}

type modelWithInputs struct {
	*topdown.Model
	inputs []string
}

func TestTreeAddsUpForAnyCounts(t *testing.T) {
	models := anyModel(t)
	anyCount := rapid.OneOf(rapid.Float64Range(1e8, 1e10), rapid.Float64Range(0, 10), rapid.Float64(), rapid.SampledFrom([]float64{0, 1 << 63, math.NaN(), math.Inf(1)}))
	property.Check(t, func(t *rapid.T) {
		m := models.Draw(t, "model")
		var counts []topdown.Count
		for _, name := range m.inputs {
			if rapid.IntRange(0, 30).Draw(t, "present") != 17 {
				counts = append(counts, topdown.Count{Name: name, Event: name, Value: anyCount.Draw(t, name)})
			}
		}
		checkTree(t, m.Evaluate(counts))
	})
}

func checkTree(t rapid.TB, tree *topdown.Node) {
	for node := range tree.All() {
		if !(node.Value >= 0 && node.Share >= 0 && node.Share <= 1) || math.IsInf(node.Value, 0) {
			t.Fatalf("%s is %v, a share of %v", node.Name, node.Value, node.Share)
		}
		if !node.Measured && (node.Value != 0 || node.Level == 0 && len(node.Missing) == 0 && node.Note == "") {
			t.Fatalf("%s is not measured: %+v", node.Name, node)
		}
		sum := 0.0
		for _, child := range node.Children {
			sum += child.Share
		}
		if len(node.Children) > 0 && math.Abs(sum-node.Share) > 1e-8 {
			t.Fatalf("the children of %s add up to %v of %v", node.Name, sum, node.Share)
		}
	}
}
