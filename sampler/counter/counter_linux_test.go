package counter

import (
	"errors"
	"flag"
	"math"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/event"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func opened(t *testing.T, open func(...string) (*Counter, error), specs ...string) *Counter {
	t.Helper()
	testenv.Sampling(t)
	c, err := open(specs...)
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// fault causes n page faults. It calls between, unless that is nil, after each.
func fault(n int, between func()) {
	page := os.Getpagesize()
	memory, err := unix.Mmap(-1, 0, n*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		panic(err)
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // fails only where there are none
	for i := range n {
		if memory[i*page] = 1; between != nil {
			between()
		}
	}
	_ = unix.Munmap(memory)
}

// wantFaults allows for the few that the runtime adds.
func wantFaults(t *testing.T, c *Counter, n, slack float64) {
	t.Helper()
	counts, err := c.Read()
	must(t, err)
	if got := counts[0]; got.Kind != Exact || got.Share != 1 || !(got.Value >= n && got.Value <= n+slack) {
		t.Errorf("got %+v, want exactly counted %v to %v", got, n, n+slack)
	}
}

func TestCountsOnlyBetweenStartAndStop(t *testing.T) {
	c := opened(t, Open, "page-faults")
	fault(300, nil)
	must(t, c.Start())
	fault(1000, nil)
	must(t, c.Stop())
	fault(300, nil)
	wantFaults(t, c, 1000, 30)

	must(t, c.Start())
	fault(500, nil)
	wantFaults(t, c, 1500, 60)

	must(t, c.Reset())
	fault(200, nil)
	must(t, c.Stop())
	wantFaults(t, c, 200, 30)
}

func TestNeverStartedIsNotMeasured(t *testing.T) {
	counts, err := opened(t, Open, "page-faults,task-clock").Read()
	must(t, err)
	if len(counts) != 2 {
		t.Fatalf("got %v, want two counts", counts)
	}
	for _, c := range counts {
		if c.Kind != NotMeasured || !math.IsNaN(c.Value) || c.Share != 0 {
			t.Errorf("got %+v, want NaN and not measured", c)
		}
	}
}

func TestFollowsOneGoroutineAmongMany(t *testing.T) {
	c := opened(t, Open, "page-faults")
	must(t, c.Start())
	var others sync.WaitGroup
	for range 4 {
		others.Go(func() { fault(1000, runtime.Gosched) })
	}
	fault(200, func() { time.Sleep(10 * time.Microsecond) }) // each wakes on any thread, unless locked
	others.Wait()
	must(t, c.Stop())
	wantFaults(t, c, 200, 100)
}

func TestProcessCountsNewThreads(t *testing.T) {
	c := opened(t, OpenProcess, "page-faults")
	must(t, c.Start())
	var workers, ready sync.WaitGroup
	ready.Add(16)
	for range 16 {
		workers.Go(func() {
			runtime.LockOSThread() // 16 threads at once, which end with their goroutines
			ready.Done()
			ready.Wait()
			fault(2000, nil)
		})
	}
	workers.Wait()
	must(t, c.Stop())
	wantFaults(t, c, 32_000, 1900)
}

func TestRefusesAnotherGoroutine(t *testing.T) {
	c := opened(t, Open, "page-faults")
	result := make(chan error)
	go func() { result <- c.Start() }()
	if err := <-result; !errors.Is(err, errOtherGoroutine) {
		t.Errorf("Start in another goroutine: %v", err)
	}
}

func TestCloseReleasesEverything(t *testing.T) {
	testenv.Sampling(t)
	openFiles := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(entries)
	}
	for _, open := range []func(...string) (*Counter, error){Open, OpenProcess} {
		before := openFiles()
		c, err := open("page-faults,task-clock")
		must(t, err)
		must(t, c.Close())
		if after := openFiles(); after > before {
			t.Errorf("%d files are open, and were %d", after, before)
		}
		_, readErr := c.Read()
		for _, err := range []error{c.Start(), c.Stop(), c.Reset(), c.Close(), readErr} {
			if !errors.Is(err, os.ErrClosed) {
				t.Errorf("after Close: %v", err)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	m, err := event.Describe(fakemachine.NoPMU())
	must(t, err)
	if _, err := open(t.Context(), m, true, []string{"page-faults,instructions"}); !errors.Is(err, event.ErrNoCounters) {
		t.Errorf("instructions without counters: %v", err)
	}
	for want, specs := range map[string][]string{"no event is named": nil, "page-faults": {"page-falts"}, "sa=": {"page-faults:sa=0"}} {
		if _, err := open(t.Context(), m, true, specs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", specs, err, want)
		}
	}
}

// runBenchmark runs f with 20 iterations.
func runBenchmark(t *testing.T, f func(*testing.B)) testing.BenchmarkResult {
	t.Helper()
	testenv.Sampling(t)
	before := flag.Lookup("test.benchtime").Value.String()
	must(t, flag.Set("test.benchtime", "20x"))
	defer func() { must(t, flag.Set("test.benchtime", before)) }()
	return testing.Benchmark(f)
}

func TestBenchmarkReportsPerOperation(t *testing.T) {
	for name, f := range map[string]func(*testing.B){
		"Loop": func(b *testing.B) {
			fault(5000, nil)
			Benchmark(b, "page-faults,task-clock,NO_SUCH_EVENT")
			for b.Loop() {
				fault(500, nil)
			}
		},
		"N, with pauses": func(b *testing.B) {
			timer := Benchmark(b, "page-faults", "task-clock")
			for range b.N {
				timer.StopTimer()
				fault(300, nil)
				timer.StartTimer()
				fault(500, nil)
			}
		},
		"parallel": func(b *testing.B) {
			BenchmarkProcess(b, "page-faults,task-clock")
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					fault(500, nil)
				}
			})
		},
	} {
		extra := runBenchmark(t, f).Extra
		if faults := extra["page-faults/op"]; faults < 500 || faults > 550 || extra["task-clock-ns/op"] <= 0 || len(extra) != 2 {
			t.Errorf("%s: got %v, want 500 faults, a time and nothing else", name, extra)
		}
	}
}

func TestBenchmarkRunsWithoutEventsAndFailsOnBadSyntax(t *testing.T) {
	for spec, iterations := range map[string]int{"NO_SUCH_EVENT": 20, "page-faults:sa=0": 0} {
		result := runBenchmark(t, func(b *testing.B) {
			timer := Benchmark(b, spec)
			for b.Loop() {
				timer.StopTimer()
				timer.StartTimer()
			}
		})
		if result.N != iterations || len(result.Extra) != 0 {
			t.Errorf("%s: %d iterations and %v, want %d and no figure", spec, result.N, result.Extra, iterations)
		}
	}
}
