//go:build linux

// Package bench measures hwprof beside its peers. Each benchmark runs both in
// turn and reports their ratio: see docs/performance.md.
package bench

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var otherHwprof = flag.String("hwprof", "", "absolute `path` of a hwprof to measure in place of this tree's, such as the last release")

// hwprofPath returns the command that the benchmarks measure.
func hwprofPath(b *testing.B) string {
	b.Helper()
	if *otherHwprof != "" {
		return *otherHwprof
	}
	return testenv.Hwprof(b)
}

// A cost is what a command and its children took.
type cost struct {
	wall, cpu time.Duration
	peakMB    float64
}

// measure runs a command that must succeed. Its standard output is dropped
// unless cmd says otherwise.
func measure(b *testing.B, cmd *exec.Cmd) cost {
	b.Helper()
	// A child's own peak would start from this process's, so GNU time forks it.
	peakFile := filepath.Join(b.TempDir(), "peak")
	cmd.Args = append([]string{"time", "-f", "%M", "-o", peakFile, cmd.Path}, cmd.Args[1:]...)
	cmd.Path = testenv.Tool(b, "time")
	var stderr strings.Builder
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	wall := time.Since(start)
	peak, _ := os.ReadFile(peakFile)
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(peak)), 64)
	if err != nil {
		b.Fatal(err)
	}
	return cost{wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), kilobytes / 1024}
}

// fastest measures a command several times and keeps the quickest run.
func fastest(b *testing.B, runs int, newCommand func() *exec.Cmd) cost {
	b.Helper()
	costs := make([]cost, runs)
	for i := range costs {
		costs[i] = measure(b, newCommand())
	}
	return slices.MinFunc(costs, func(x, y cost) int { return int(x.wall - y.wall) })
}

// compare reports hwprof's cost, the peer's, and their ratios.
func compare(b *testing.B, ours, peer cost) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.wall.Seconds(), "s")
	b.ReportMetric(ours.cpu.Seconds(), "cpu-s")
	b.ReportMetric(peer.wall.Seconds(), "peer-s")
	b.ReportMetric(peer.wall.Seconds()/ours.wall.Seconds(), "x-faster")
	b.ReportMetric(peer.cpu.Seconds()/ours.cpu.Seconds(), "x-less-cpu")
	b.ReportMetric(ours.peakMB, "MB")
	b.ReportMetric(peer.peakMB, "peer-MB")
}
