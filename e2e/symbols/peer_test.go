//go:build linux

package symbols

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// Both profilers watch the same run, so that only sampling error parts them.
func TestTopFunctionsAgreeWithPerf(t *testing.T) {
	testenv.Sampling(t)
	perf := testenv.Tool(t, "perf")
	for name, program := range map[string]func(*testing.T, string) []string{
		"compile": func(t *testing.T, dir string) []string {
			goCommand := func(args ...string) string { return testenv.Run(t, exec.Command("go", args...)) }
			imports := goCommand("list", "-export", "-deps", "-f", "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}", "go/types")
			e2e.Check(t, os.WriteFile(filepath.Join(dir, "importcfg"), []byte(imports), 0o644))
			sources := strings.Fields(goCommand("list", "-f", "{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}", "go/types"))
			return append([]string{strings.TrimSpace(goCommand("tool", "-n", "compile")), "-p", "go/types", "-std", "-importcfg", "importcfg", "-o", "out.a"}, sources...)
		},
		"python3.11d": func(t *testing.T, _ string) []string {
			return []string{testenv.Tool(t, "python3.11d"), "-c", "import json\nfor i in range(60000): json.loads(json.dumps({'a': [i, str(i)]}))"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			// The two share an ordinary user's 516K of locked memory for each CPU.
			e2e.Hwprof(t, dir, append([]string{"record", e2e.Lean, "--ring-size", "128K", "-e", "cpu-clock:sa=500009",
				perf, "record", "-o", "perf.data", "-m", "128K", "-q", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock:u", "-c", "499979", "--"}, program(t, dir)...)...)
			ours := map[string]float64{}
			r := e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), "")
			for _, s := range r.Pprof.Sample {
				// perf names the function that the code was inlined into.
				if leaf := s.Location[0]; len(leaf.Line) > 0 && leaf.Mapping != nil && filepath.Base(leaf.Mapping.File) == name {
					ours[leaf.Line[len(leaf.Line)-1].Function.Name] += float64(s.Value[1])
				}
			}
			report := testenv.Run(t, exec.Command(perf, "report", "-i", filepath.Join(dir, "perf.data"), "--stdio", "-n", "--dsos", name, "--sort", "sym"))
			rows := regexp.MustCompile(`(?m)^ *[\d.]+% +(\d+) +\[\.\] (\S+)`).FindAllStringSubmatch(report, -1)
			if len(rows) < 10 {
				t.Fatalf("perf reports:\n%s", report)
			}
			// perf has a row for each copy of a static function, and for each part that the compiler split off.
			suffix := regexp.MustCompile(`(\.(abi0|cold|isra\.\d+|part\.\d+|constprop\.\d+))+$`)
			theirs := map[string]float64{}
			for _, row := range rows {
				samples, _ := strconv.ParseFloat(row[1], 64)
				theirs[suffix.ReplaceAllString(row[2], "")] += samples
			}
			for _, row := range rows[:10] {
				function := suffix.ReplaceAllString(row[2], "")
				e2e.Near(t, function, ours[function], theirs[function], 4.5*math.Sqrt(theirs[function]+ours[function]))
			}
		})
	}
}
