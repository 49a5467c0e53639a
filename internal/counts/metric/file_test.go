package metric

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

const sampleFile = `[
  {"EventName": "NOT.A_METRIC", "EventCode": "0x1"},
  {"MetricName": "clocks", "MetricExpr": "cycles / 2 if #SMT_on else cycles"},
  {"MetricName": "ghz", "MetricExpr": "clocks / duration_time", "ScaleUnit": "1e-9GHz", "MetricGroup": "Power;Summary"},
  {"MetricName": "faulting", "MetricExpr": "d_ratio(page\\-faults, clocks)", "ScaleUnit": "100%", "MetricGroup": "Summary"},
  {"MetricName": "in_percent", "MetricExpr": "100 * faulting", "ScaleUnit": "1percent of cycles"}
]`

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "metrics.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFile(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sampleFile)
	m := machine(t, "skylake", true)
	for _, content := range []string{sampleFile, "\ufeff" + strings.ReplaceAll(sampleFile, "\n", "\r\n"), utf16, strings.ReplaceAll(sampleFile, "Metric", "metric")} {
		for names, want := range map[string]string{"": "4,000,000,000; 2.000 GHz; 25.0%; 25.0%", "summary": "2.000 GHz; 25.0%"} {
			chosen, err := Select(m, Choice{Names: strings.Fields(names), Files: []string{writeFile(t, content)}})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, metric := range chosen {
				got = append(got, metric.Format(metric.Eval(table(m, row{"cycles", 8e9}, row{"page-faults", 1e9}))))
			}
			if strings.Join(got, "; ") != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestBadFiles(t *testing.T) {
	for content, want := range map[string]string{
		"":                           "line 1: unexpected end",
		"[]":                         "defines no metric",
		"[\n{},\n]":                  "line 3: invalid character",
		`{"MetricName": "a"}`:        "it should be a list",
		"[\n{\"MetricExpr\": 1}]":    "line 2: MetricExpr cannot be a JSON number",
		`[{}, {"MetricName": "a"}]`:  "entry 2: a metric needs both",
		strings.Repeat("[", 100_000): "exceeded max depth",
		strings.Repeat(" ", 5<<20):   "limit of 4 MiB",
		`[{"MetricName": "a", "MetricExpr": "1 +"}]`:                     "entry 1: metric a: column 4",
		`[{"MetricName": "a", "MetricExpr": "1", "ScaleUnit": "0,5ms"}]`: "decimal point",
	} {
		if _, err := read(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

func TestReadsEveryMetricFileOfTheKernel(t *testing.T) {
	arch := testenv.PMUEvents(t)
	x86, _ := filepath.Glob(filepath.Join(arch, "x86/*/*.json"))
	arm, _ := filepath.Glob(filepath.Join(arch, "arm64/*/*/*.json"))
	metrics := 0
	for _, path := range slices.Concat(x86, arm) {
		if data, _ := os.ReadFile(path); !bytes.Contains(data, []byte(`"MetricExpr"`)) {
			continue
		}
		chosen, err := Select(nil, Choice{Files: []string{path}})
		if err != nil {
			t.Error(err)
		}
		metrics += len(chosen)
	}
	if metrics < 3000 {
		t.Errorf("only %d metrics were read", metrics)
	}
	t.Logf("%d metrics", metrics)
}

func TestKernelMetrics(t *testing.T) {
	arch := testenv.PMUEvents(t)
	arm := []row{{"CPU_CYCLES", 100}, {"STALL_SLOT_FRONTEND", 200}, {"BR_MIS_PRED", 0}}
	for _, c := range []struct {
		cpu, file, name string
		rows            []row
		want            float64
	}{
		{"skylake", "x86/skylake/skl-metrics.json", "tma_frontend_bound", []row{{"cycles", 100}, {"IDQ_UOPS_NOT_DELIVERED.CORE", 40}}, 0.1},
		{"alderlake", "x86/alderlake/adl-metrics.json", "cpu_atom/tma_retiring", []row{
			{"cpu_core/cycles/", 7}, {"cpu_atom/cycles/", 100}, {"cpu_atom/TOPDOWN_RETIRING.ALL/", 100},
		}, 0.2},
		{"0x00000000410fd490", "arm64/arm/neoverse-n2-v2/metrics.json", "frontend_bound", arm, 0.2},
		{"0x00000000410fd493", "arm64/arm/neoverse-n2-v2/metrics.json", "frontend_bound", arm, 0.4},
		{"0x00000000410fd4f0", "arm64/arm/neoverse-n2-v2/metrics.json", "frontend_bound", arm, 0.25},
	} {
		m := machine(t, c.cpu, false)
		chosen, err := Select(m, Choice{Names: []string{c.name}, Files: []string{filepath.Join(arch, c.file)}})
		if err != nil {
			t.Fatal(err)
		}
		got := chosen[0].Eval(table(m, c.rows...))
		if strings.HasPrefix(c.cpu, "0x") { // Arm's formulas give percent
			got.Value /= 100
		}
		if math.Abs(got.Value-c.want) > 1e-12 {
			t.Errorf("%s on %s: got %+v, want %v", c.name, c.cpu, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sampleFile))
	f.Add([]byte(`[{"MetricName": "a", "MetricExpr": "x:k + b", "Unit": "cpu_atom"}, {"MetricName": "b", "MetricExpr": "a"}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		definitions, err := read(bytes.NewReader(data))
		if err != nil {
			return
		}
		metrics, _ := newLibrary(nil, definitions).prepareAll(definitions)
		for _, metric := range metrics {
			value := metric.Eval(table(nil, row{"cycles", 8}, row{"page-faults", 0}))
			if math.IsNaN(value.Value) || math.IsInf(value.Value, 0) || strings.ContainsRune(metric.Format(value)+value.Why(), 0x1b) {
				t.Fatalf("%s: %+v", metric.Formula, value)
			}
		}
	})
}
