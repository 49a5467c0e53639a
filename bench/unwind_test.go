//go:build linux

package bench

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// BenchmarkUnwinding samples a sort on every CPU 4,000 times a second, with
// stack copies, until the stacks are known. perf unwinds only when it reads its file.
func BenchmarkUnwinding(b *testing.B) {
	testenv.Sampling(b)
	perf, dir := testenv.Tool(b, "perf"), b.TempDir()
	program := []string{testenv.Build(b, "stacks.c", "-fomit-frame-pointer"), "threads", "1500"}
	out, data := filepath.Join(dir, "out.pb.gz"), filepath.Join(dir, "perf.data")
	ours := measure(b, exec.Command(testenv.Hwprof(b),
		append([]string{"record", "-e", "cpu-clock:sa=250000", "--call-graph", "dwarf", "-o", out}, program...)...))
	peer := measure(b, exec.Command(perf,
		append([]string{"record", "--no-bpf-event", "--no-buildid-cache", "-e", "cpu-clock:u", "-c", "250000", "--call-graph", "dwarf,16384", "-o", data}, program...)...))
	read := measure(b, exec.Command(perf, "script", "--no-inline", "-F", "ip", "-i", data))
	compare(b, ours, cost{peer.wall + read.wall, peer.cpu + read.cpu, max(peer.peakMB, read.peakMB)})

	p, err := profile.ReadFile(out)
	if err != nil {
		b.Fatal(err)
	}
	var cut int64
	for _, s := range p.Pprof.Sample {
		if slices.ContainsFunc(s.Location[len(s.Location)-1].Line, func(l pprof.Line) bool { return l.Function.Name == schema.Truncated }) {
			cut += s.Value[len(s.Value)-1]
		}
	}
	run := p.Runs[0]
	samples, lost := float64(run.Events[0].Samples), float64(run.Events[0].Lost)
	b.ReportMetric(samples/time.Duration(run.CPUTime).Seconds(), "samples/cpu-s")
	b.ReportMetric(samples/time.Duration(run.Elapsed).Seconds()/float64(runtime.NumCPU()), "samples/s/CPU")
	b.ReportMetric(float64((ours.cpu-time.Duration(run.CPUTime)).Microseconds())/samples, "own-µs/sample")
	b.ReportMetric(lost, "lost")
	b.ReportMetric(100*float64(cut)/samples, "%-truncated")
	if lost > 0 {
		b.Errorf("%v of %v samples were lost", lost, samples+lost)
	}
}
