//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// BenchmarkWait has two threads pass a byte back and forth on one CPU, and time
// themselves alone and under each recorder. The figures are medians over rounds.
// Memory is that of a run ten times as long, beside that of a short one.
func BenchmarkWait(b *testing.B) {
	testenv.Superuser(b)
	r, exe := newRecorders(b, 1000), testenv.Build(b, "waits.c", "-fomit-frame-pointer")
	const trips = 100_000 // of two switches each
	hwprof := func(trips int) *exec.Cmd {
		return exec.Command(hwprofPath(b), "record", "-o", filepath.Join(r.dir, "ours"), "-e", "WAIT", exe, "ping-pong", strconv.Itoa(trips))
	}
	var alone, ours, theirs []float64
	for range 9 {
		bare := exec.Command(exe, "ping-pong", strconv.Itoa(trips))
		args := []string{"record", "-e", "context-switches", "-c", "1", "-g", "--switch-events", "-o", filepath.Join(r.dir, "theirs"), "--"}
		perf := exec.Command(testenv.Tool(b, "perf"), append(args, bare.Args...)...)
		perf.Env = append(os.Environ(), "HOME="+r.dir)
		var took [3]float64
		for i, cmd := range []*exec.Cmd{hwprof(trips), bare, perf} {
			took[i], _ = strconv.ParseFloat(strings.TrimSpace(testenv.Run(b, cmd)), 64)
		}
		alone, ours, theirs = append(alone, took[1]), append(ours, took[0]/took[1]), append(theirs, took[2]/took[1])
	}
	short, long := measure(b, hwprof(2*trips)), measure(b, hwprof(20*trips))
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(2*trips*1e9/median(alone), "switches/s")
	b.ReportMetric(median(ours), "x-as-long")
	b.ReportMetric(median(theirs), "peer-x-as-long")
	b.ReportMetric(short.peakMB, "MB-short")
	b.ReportMetric(long.peakMB, "MB-long")
	b.ReportMetric(float64(r.account().Lost), "lost")
}
