//go:build linux

package bench

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// perfDataOf has perf record that many samples, spread evenly over 4,096 stacks.
func perfDataOf(b *testing.B, samples int) string {
	b.Helper()
	testenv.Sampling(b)
	path := filepath.Join(b.TempDir(), "perf.data")
	testenv.Run(b, exec.Command(testenv.Tool(b, "perf"), "record", "--no-bpf-event", "--no-buildid-cache", "-g", "-e", "page-faults:u", "-c", "1",
		"-o", path, testenv.Build(b, "maze.c"), strconv.Itoa(samples)))
	return path
}

func importCost(b *testing.B, runs int, path string) cost {
	b.Helper()
	return fastest(b, runs, func() *exec.Cmd {
		return exec.Command(hwprofPath(b), "import", "--quiet", path, "-o", path+".pb.gz")
	})
}

func BenchmarkImport(b *testing.B) {
	path := perfDataOf(b, 1_000_000)
	for _, peer := range []struct {
		name  string
		flags []string
	}{{"perf-report", nil}, {"perf-report-flat", []string{"-g", "none", "--no-children"}}} {
		b.Run(peer.name, func(b *testing.B) {
			args := append([]string{"report", "--stdio", "--sort", "sym", "-i", path}, peer.flags...)
			compare(b, importCost(b, 3, path), fastest(b, 3, func() *exec.Cmd { return exec.Command("perf", args...) }))
		})
	}
	b.Run("ten-times-the-samples", func(b *testing.B) {
		one, ten := importCost(b, 1, path), importCost(b, 1, perfDataOf(b, 10_000_000))
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(ten.peakMB, "MB")
		b.ReportMetric(ten.peakMB/one.peakMB, "x-memory")
		b.ReportMetric(ten.cpu.Seconds()/one.cpu.Seconds(), "x-cpu")
	})
}
