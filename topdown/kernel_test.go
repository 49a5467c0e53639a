package topdown_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/topdown"
)

// kernelNames gives, for each node, what the kernel calls it for Intel, Arm, Zen 4 and Zen 5.
var kernelNames = map[string]string{
	"retiring":                           "tma_retiring retiring",
	"bad_speculation":                    "tma_bad_speculation bad_speculation",
	"frontend_bound":                     "tma_frontend_bound frontend_bound",
	"backend_bound":                      "tma_backend_bound backend_bound",
	"smt_contention":                     "smt_contention",
	"retiring.light_operations":          "tma_light_operations retiring_fastpath retiring_from_fastpath",
	"retiring.heavy_operations":          "tma_heavy_operations retiring_microcode retiring_from_microcode",
	"bad_speculation.branch_mispredicts": "tma_branch_mispredicts bad_speculation_mispredicts bad_speculation_from_mispredicts",
	"bad_speculation.machine_clears":     "tma_machine_clears bad_speculation_pipeline_restarts bad_speculation_from_pipeline_restarts",
	"frontend_bound.fetch_latency":       "tma_fetch_latency frontend_bound_latency frontend_bound_by_latency",
	"frontend_bound.fetch_bandwidth":     "tma_fetch_bandwidth frontend_bound_bandwidth frontend_bound_by_bandwidth",
	"backend_bound.memory_bound":         "tma_memory_bound backend_bound_memory backend_bound_by_memory",
	"backend_bound.core_bound":           "tma_core_bound backend_bound_cpu backend_bound_by_cpu",
}

func TestAgreesWithTheKernelsFormulas(t *testing.T) {
	arch := testenv.PMUEvents(t)
	noFormulas := []string{
		"graniterapids", "elkhartlake", "snowridgex", "lunarlake", "arrowlake", arrowLakeH, "pantherlake", "novalake", "clearwaterforest",
		"amdzen6", neoverseN3, neoverseV3,
	}
	compared, worst := 0, 0.0
	for _, c := range cpus {
		if c.width == 0 || slices.Contains(noFormulas, c.id) {
			continue
		}
		cores := map[string]cpu{"": c}
		switch c.id {
		case "alderlake":
			cores = map[string]cpu{"cpu_core": c, "cpu_atom": cpuNamed("alderlaken")}
		case "meteorlake":
			cores = map[string]cpu{"cpu_core": c, "cpu_atom": cpuNamed("sierraforest")}
		}
		for unit, core := range cores {
			formulas := readKernelFormulas(t, arch, c.id, unit)
			for _, smt := range []bool{false, true} {
				if smt && core.levels == 1 {
					continue // these cores have one thread
				}
				t.Run(fmt.Sprintf("%s/%s/smt=%v", c.id, unit, smt), func(t *testing.T) {
					n, off := compareWithKernel(t, c.id, core, unit, smt, formulas)
					compared, worst = compared+n, max(worst, off)
				})
			}
		}
	}
	t.Logf("%d shares compared; the largest difference is %.2g points", compared, 100*worst)
}

func compareWithKernel(t *testing.T, id string, core cpu, unit string, smt bool, formulas map[string]string) (compared int, worst float64) {
	_, model := modelOf(t, id, smt)
	sampled, _ := model.Specs(model.Levels)
	counted, _ := model.CountingSpecs(model.Levels)
	for seed := range uint64(10) {
		w := randomWorkload(rand.New(rand.NewPCG(seed, 1)))
		if smt && strings.HasPrefix(id, "amd") {
			w.contention = w.backend() / 4
		}
		kernel := perfEvaluator{t: t, formulas: formulas, counts: w.counts(core, smt), smt: smt, cpu: core}
		specs := [][]string{sampled, counted}[seed%2]
		tree := model.Evaluate(countsFor(t, specs, unit, kernel.counts))
		for node := range tree.All() {
			if node.Level == 0 || node.Level > min(2, core.levels) || node.Unattributed {
				continue
			}
			// With SMT off, the kernel's memory_bound for Haswell has lost its numerator.
			if strings.HasPrefix(id, "haswell") && !smt && strings.HasPrefix(node.Key(), "backend_bound.") {
				continue
			}
			want := kernel.metric(strings.Fields(kernelNames[node.Key()])...)
			if strings.HasPrefix(id, "0x") {
				want /= 100
			}
			off := math.Abs(node.Share - want)
			if !node.Measured || !(off <= 0.005) {
				t.Errorf("seed %d: %s is %.4f (missing %v), and %.4f by the kernel's formula", seed, node.Name, node.Share, node.Missing, want)
			}
			compared, worst = compared+1, max(worst, off)
		}
		if core.levels == 3 {
			compareLevel3(t, tree, &kernel)
		}
	}
	return compared, worst
}

// The kernel gives level 3 as shares of cycles, so only their proportions compare.
func compareLevel3(t *testing.T, tree *topdown.Node, kernel *perfEvaluator) {
	const memory = "backend_bound.memory_bound."
	stores := tree.Find(memory + "store_bound")
	for _, name := range []string{"l1_bound", "l2_bound", "l3_bound", "dram_bound"} {
		if _, known := kernel.formulas["tma_"+name]; !known {
			continue
		}
		got, want := tree.Find(memory+name).Share/stores.Share, kernel.metric("tma_"+name)/kernel.metric("tma_store_bound")
		if !(math.Abs(got/want-1) < 1e-6) {
			t.Errorf("%s is %.4f times store_bound, and %.4f by the kernel's formulas", name, got, want)
		}
	}
}

func readKernelFormulas(t *testing.T, arch, id, unit string) map[string]string {
	files, _ := filepath.Glob(filepath.Join(arch, "x86", id, "*-metrics.json"))
	switch {
	case strings.HasPrefix(id, "amd"):
		files = []string{filepath.Join(arch, "x86", id, "pipeline.json")}
	case id == neoverseV1:
		files = []string{filepath.Join(arch, "arm64/sbsa.json"), filepath.Join(arch, "arm64/arm/neoverse-v1/metrics.json")}
	case strings.HasPrefix(id, "0x"):
		files = []string{filepath.Join(arch, "arm64/arm/neoverse-n2-v2/metrics.json")}
	}
	formulas := map[string]string{}
	for _, file := range files {
		var entries []struct{ MetricName, ArchStdEvent, MetricExpr, Unit string }
		data, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(data, &entries)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range entries {
			if e.MetricExpr != "" && e.Unit == unit {
				formulas[e.MetricName+e.ArchStdEvent] = e.MetricExpr
			}
		}
	}
	return formulas
}

// A perfEvaluator reads perf's formulas by recursive descent. It shares no code with the product.
type perfEvaluator struct {
	t        *testing.T
	formulas map[string]string
	counts   map[string]float64
	smt      bool
	cpu      cpu
	tokens   []string
}

var perfToken = regexp.MustCompile(`(?:\\.|[\w.#@])+|\S`)

// metric evaluates the first of names that the kernel defines.
func (e perfEvaluator) metric(names ...string) float64 {
	for _, name := range names {
		if source, ok := e.formulas[name]; ok {
			e.tokens = append(perfToken.FindAllString(source, -1), "end")
			value := e.conditional()
			e.expect("end")
			return value
		}
	}
	e.t.Fatalf("the kernel defines none of %v", names)
	return 0
}

func (e *perfEvaluator) next() string {
	token := e.tokens[0]
	e.tokens = e.tokens[1:]
	return token
}

func (e *perfEvaluator) expect(token string) {
	if got := e.next(); got != token {
		e.t.Fatalf("got %q in a kernel formula, want %q", got, token)
	}
}

func (e *perfEvaluator) conditional() float64 {
	value := e.binary(0)
	if e.tokens[0] != "if" {
		return value
	}
	e.next()
	condition := e.binary(0)
	e.expect("else")
	if otherwise := e.conditional(); condition == 0 {
		return otherwise
	}
	return value
}

var perfLevels = []string{"|", "^", "<>", "+-", "*/"}

func (e *perfEvaluator) binary(level int) float64 {
	if level == len(perfLevels) {
		return e.primary()
	}
	a := e.binary(level + 1)
	for strings.Contains(perfLevels[level], e.tokens[0]) {
		operator, b := e.next(), e.binary(level+1)
		a = map[string]float64{
			"|": oneIf(a != 0 || b != 0), "^": oneIf((a != 0) != (b != 0)), "<": oneIf(a < b), ">": oneIf(a > b),
			"+": a + b, "-": a - b, "*": a * b, "/": a / b,
		}[operator]
	}
	return a
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (e *perfEvaluator) primary() float64 {
	token := e.next()
	switch token {
	case "(":
		defer e.expect(")")
		return e.conditional()
	case "min", "max", "d_ratio":
		e.expect("(")
		a := e.conditional()
		e.expect(",")
		b := e.conditional()
		e.expect(")")
		return map[string]float64{"min": min(a, b), "max": max(a, b), "d_ratio": a / b}[token]
	case "strcmp_cpuid_str": // the same core, in this revision or a later one
		e.expect("(")
		defer e.expect(")")
		since := strings.TrimPrefix(e.next(), "0x")
		own := e.cpu.id[len(e.cpu.id)-len(since):]
		return oneIf(own[3:7] == since[3:7] && own >= since)
	case "#SMT_on":
		return oneIf(e.smt)
	case "#core_wide":
		return oneIf(!e.smt)
	case "#slots":
		return e.cpu.width
	case "#has_pmem":
		return 0
	}
	if number, err := strconv.ParseFloat(token, 64); err == nil {
		return number
	}
	if _, ok := e.formulas[token]; ok {
		return e.metric(token)
	}
	if _, terms, ok := strings.Cut(token, "@"); ok {
		token = terms
	}
	if count, ok := e.counts[strings.ToUpper(strings.NewReplacer(`\,`, ":", `\`, "", "@", "", "0x", "").Replace(token))]; ok {
		return count
	}
	return math.NaN() // harmless in a branch that is not taken
}
