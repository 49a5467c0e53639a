package counter

import (
	"strings"
	"testing"

	"github.com/hwprof/hwprof/sampler/event"
)

// A Timer starts and stops a benchmark's events together with its clock.
type Timer struct {
	b       *testing.B
	counter *Counter // nil if no event could be opened
}

// Benchmark counts events in the benchmark's goroutine from now until the
// benchmark function returns, and reports each per operation, in a unit such
// as "instructions/op". Call it after the set-up, just before the loop.
//
// An event that this machine cannot measure is logged with the reason and gets
// no figure, so the benchmark runs anywhere. An estimate is logged as one. A
// malformed spec fails the benchmark.
func Benchmark(b *testing.B, specs ...string) *Timer {
	b.Helper()
	return benchmark(b, Open, specs)
}

// BenchmarkProcess is Benchmark for work that runs in other goroutines, as with
// [testing.B.RunParallel]. It counts as [OpenProcess] does.
func BenchmarkProcess(b *testing.B, specs ...string) *Timer {
	b.Helper()
	return benchmark(b, OpenProcess, specs)
}

func benchmark(b *testing.B, open func(...string) (*Counter, error), lists []string) *Timer {
	b.Helper()
	t := &Timer{b: b}
	specs, err := event.Parse(lists...)
	t.check(err)
	if t.counter, err = open(lists...); err != nil {
		var possible []string
		for _, spec := range specs {
			if alone, err := open(spec.String()); err != nil {
				b.Logf("%s is not measured: %v", spec.Name, err)
			} else {
				t.check(alone.Close())
				possible = append(possible, spec.String())
			}
		}
		if len(possible) == 0 && len(specs) > 0 {
			b.ResetTimer()
			return t
		}
		t.counter, err = open(possible...)
		t.check(err)
	}
	b.Cleanup(t.report)
	b.ResetTimer()
	t.check(t.counter.Start())
	return t
}

// StopTimer stops the events and the benchmark's clock. b.StopTimer alone leaves the events running.
func (t *Timer) StopTimer() {
	if t.counter != nil {
		t.check(t.counter.Stop())
	}
	t.b.StopTimer()
}

// StartTimer starts the benchmark's clock and the events again.
func (t *Timer) StartTimer() {
	t.b.StartTimer()
	if t.counter != nil {
		t.check(t.counter.Start())
	}
}

func (t *Timer) report() {
	defer t.counter.Close()
	t.check(t.counter.Stop())
	counts, err := t.counter.Read()
	t.check(err)
	for _, note := range t.counter.Notes() {
		t.b.Log(note)
	}
	for _, c := range counts {
		if c.Kind != Exact {
			t.b.Log(c)
		}
		if c.Kind != NotMeasured && t.b.N > 0 {
			t.b.ReportMetric(c.Value/float64(t.b.N), metricUnit(c))
		}
	}
}

// metricUnit has no spaces, which the format of benchmark results forbids.
func metricUnit(c Count) string {
	words := strings.Fields(c.Name)
	switch c.Unit {
	case "count":
	case "nanoseconds":
		words = append(words, "ns")
	default:
		words = append(words, strings.Fields(c.Unit)...)
	}
	return strings.Join(words, "-") + "/op"
}

func (t *Timer) check(err error) {
	if err != nil {
		t.b.Helper()
		t.b.Fatal(err)
	}
}
