//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// BenchmarkDiff compares two profiles of distinct stacks, beside pprof
// -diff_base -top -lines, which needs more than 7 GB for a million.
func BenchmarkDiff(b *testing.B) {
	for _, stacks := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(stacks), func(b *testing.B) {
			hwprof, base, next := hwprofPath(b), writeStacks(b, 1, stacks), writeStacks(b, 2, stacks)
			peer := measure(b, exec.Command(pprofTool(b), "-diff_base", base, "-top", "-lines", next))
			diff := func(b *testing.B, flags ...string) {
				compare(b, fastest(b, 2, func() *exec.Cmd { return exec.Command(hwprof, append([]string{"diff", base, next}, flags...)...) }), peer)
			}
			b.Run("text", func(b *testing.B) { diff(b) })
			b.Run("json", func(b *testing.B) { diff(b, "--json") })
			b.Run("pprof", func(b *testing.B) { diff(b, "-o", filepath.Join(b.TempDir(), "difference.pb.gz")) })
		})
	}
}

func pprofTool(b *testing.B) string {
	return strings.TrimSpace(testenv.Run(b, exec.Command("go", "tool", "-n", "pprof")))
}

// BenchmarkMerge sums the profiles of 100 and of 1,000 ranks, beside pprof -proto.
// With rank labels the result grows with the ranks; without, it does not.
func BenchmarkMerge(b *testing.B) {
	hwprof, peer, out := hwprofPath(b), pprofTool(b), filepath.Join(b.TempDir(), "sum.pb.gz")
	for _, job := range []struct {
		name     string
		ranks    int
		labelled bool
	}{{"100", 100, false}, {"1000", 1000, false}, {"100-ranks", 100, true}, {"1000-ranks", 1000, true}} {
		b.Run(job.name, func(b *testing.B) {
			paths := writeRanks(b, job.ranks, job.labelled)
			compare(b,
				fastest(b, 2, func() *exec.Cmd { return exec.Command(hwprof, append([]string{"merge", "-o", out}, paths...)...) }),
				measure(b, exec.Command(peer, append([]string{"-proto", "-output", out + ".peer"}, paths...)...)))
		})
	}
}

// writeRanks writes profiles that each hold about half of the same 2,000 stacks,
// with the fingerprints of their source.
func writeRanks(b *testing.B, ranks int, labelled bool) (paths []string) {
	const sav, stacks, lines = 100003, 2000, 1000
	dir, random := b.TempDir(), rand.New(rand.NewPCG(1, 3))
	p := stacksProgram(b, dir)
	p.Location, p.Function = p.Location[:lines], p.Function[:p.Location[lines-1].Line[0].Function.ID]
	p.SampleType = []*pprof.ValueType{{Type: "cycles", Unit: "count"}, {Type: schema.Samples, Unit: "count"}}
	var all [stacks][]*pprof.Location
	for i := range all {
		for range 8 + random.IntN(9) {
			all[i] = append(all[i], p.Location[random.IntN(lines)])
		}
	}
	named := map[int64]bool{}
	for line := range int64(lines) {
		named[line+1] = true
	}
	sources := source.Fingerprints{p.Function[0].Filename: source.NewFingerprint([]byte(strings.Repeat("sum += table[i];\n", lines)), named)}

	for rank := range ranks {
		labels := map[string][]string{schema.LabelEvent: {"cycles"}, schema.LabelProcess: {"app"}, schema.LabelThread: {"app"}}
		numbers := map[string][]int64{schema.LabelPeriod: {sav}}
		if labelled {
			labels[schema.LabelHost], numbers[schema.LabelRank] = []string{fmt.Sprint("node", rank/64)}, []int64{int64(rank + 1)}
		}
		account := profile.Event{Name: "cycles", Event: "cycles", Unit: "count", SAV: new(uint64(sav)), Scale: 1, CountKind: profile.Exact}
		p.Sample = nil
		for _, stack := range all {
			if samples := random.Int64N(6) - 2; samples > 0 {
				p.Sample = append(p.Sample, &pprof.Sample{Location: stack, Value: []int64{samples * sav, samples}, Label: labels, NumLabel: numbers})
				account.Samples += uint64(samples)
			}
		}
		account.Attributed = account.Samples * sav
		account.Counted = &account.Attributed
		one := &profile.Profile{Pprof: p, Runs: []profile.Run{{ID: fmt.Sprint(rank), Source: profile.Live, Events: []profile.Event{account}}}}
		sources.Store(one)
		paths = append(paths, filepath.Join(dir, fmt.Sprintf("run.%d.pb.gz", rank)))
		if err := one.WriteFile(paths[rank]); err != nil {
			b.Fatal(err)
		}
	}
	return paths
}

// BenchmarkGateFalseAlarms records one program 41 times with cpu-clock and -r 5, and
// compares each recording with the next. Every alarm is false. It takes about a minute.
func BenchmarkGateFalseAlarms(b *testing.B) {
	testenv.Sampling(b)
	const comparisons = 40
	hwprof, app, dir := hwprofPath(b), testenv.Build(b, "diff/spin.c"), b.TempDir()
	gates := []string{"cpu-clock>0%", "cpu-clock>5%"}
	alarms, rowAlarms := make([]float64, len(gates)), 0.0
	for i := range comparisons + 1 {
		record := exec.Command(hwprof, "record", "-e", "cpu-clock", "-r", "5", app)
		record.Dir = dir
		if testenv.Run(b, record); i == 0 {
			continue
		}
		diff := exec.Command(hwprof, "diff", "--json", "--fail-if", gates[0], "--fail-if", gates[1])
		diff.Dir = dir
		out, _ := diff.Output() // a failed gate exits with 1, and any other failure leaves no JSON
		var result struct {
			Gates []struct{ Failed bool }
			Rows  []struct{ Significant bool }
		}
		if err := json.Unmarshal(out, &result); err != nil {
			b.Fatal(err)
		}
		for n, gate := range result.Gates {
			if gate.Failed {
				alarms[n]++
			}
		}
		if result.Rows[0].Significant { // such rows come first
			rowAlarms++
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*alarms[0]/comparisons, "%-alarms-over-0%")
	b.ReportMetric(100*alarms[1]/comparisons, "%-alarms-over-5%")
	b.ReportMetric(100*rowAlarms/comparisons, "%-with-a-marked-row")
}
