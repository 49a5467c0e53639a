//go:build linux

package bench

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// A testimony is what the kernel had counted for a thread of budget/threads.c just before its end, in nanoseconds.
type testimony struct{ cpu, delay, life float64 }

func testimonies(b *testing.B, cmd *exec.Cmd) map[int]testimony {
	all := map[int]testimony{}
	for line := range strings.Lines(testenv.Run(b, cmd)) {
		var tid int
		var user, system, delay, life float64
		if _, err := fmt.Sscan(line, &tid, &user, &system, &delay, &life); err != nil {
			b.Fatal(err)
		}
		all[tid] = testimony{user + system, delay, life}
	}
	return all
}

// BenchmarkBudgetSwitching is the CPU time of two threads that do nothing but
// switch, under hwprof over that under perf record -g, which keeps no budget.
func BenchmarkBudgetSwitching(b *testing.B) {
	r, program := newRecorders(b, 1000), []string{testenv.Build(b, "budget/threads.c"), "ping-pong", "2", "200000"}
	cpu := func(cmd *exec.Cmd) (sum float64) {
		for _, thread := range testimonies(b, cmd) {
			sum += thread.cpu
		}
		return sum
	}
	var ratios []float64
	for range 7 {
		ratios = append(ratios, cpu(r.hwprof(program...))/cpu(r.perf(program...)))
	}
	slices.Sort(ratios)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], "of-peer")
}

// BenchmarkBudgetAccuracy is the largest error in any thread's parts, in percent of its lifetime.
func BenchmarkBudgetAccuracy(b *testing.B) {
	exe := testenv.Build(b, "budget/threads.c")
	for _, args := range []string{"spin 8 250", "spin 40 5", "fork 40 5", "nap 8 250", "sleep 4 500", "ping-pong 2 300000"} {
		b.Run(args, func(b *testing.B) {
			r := newRecorders(b, 1000)
			truth := testimonies(b, r.hwprof(append([]string{exe}, strings.Fields(args)...)...))
			p, err := profile.ReadFile(filepath.Join(r.dir, "ours"))
			if err != nil {
				b.Fatal(err)
			}
			var cpu, wait, unknown float64
			for _, got := range p.Runs[0].Budget.Threads {
				want, ok := truth[got.TID]
				if !ok {
					continue
				}
				life := float64(got.Lifetime)
				// A thread that is preempted after it has testified waits for the rest of its life.
				cpu = max(cpu, math.Abs(float64(got.OnCPU)-want.cpu)/life)
				wait = max(wait, math.Abs(float64(got.CPUWait)-want.delay-max(life-want.life, 0))/life)
				unknown = max(unknown, float64(got.Unknown)/life)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*cpu, "cpu-%")
			b.ReportMetric(100*wait, "wait-%")
			b.ReportMetric(100*unknown, "unknown-%")
		})
	}
}
