package cachelines

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	tick   = 1_000_000
	lineAt = 0x7000_0000
)

// A touch is what a thread is at when its clock ticks.
type touch struct {
	tid, cpu int32
	offset   uint64 // from lineAt
	writes   bool
	process  int
}

// A scene feeds a table with the samples of threads that run side by side.
type scene struct {
	Table
	*rand.Rand
	now       uint64
	processes [2]addrspace.Process
}

func newScene(seed uint64) *scene { return &scene{Rand: rand.New(rand.NewPCG(seed, 1)), now: tick} }

// tick lets one period pass, in which each of the touches is sampled.
func (s *scene) tick(touches ...touch) {
	for i, at := range touches {
		sample := record.Sample{Time: s.now + uint64(i)*1000, TID: at.tid, CPU: at.cpu, Mode: record.ModeUser, Period: tick}
		op := record.Operation{Addr: lineAt + at.offset}
		if at.writes {
			op.Outcome = record.Store
		}
		contest := s.Observe(&sample, &event.Attr{Clock: true, Ops: record.OpMemory}, &op, &s.processes[at.process])
		if contest.Happened() {
			s.Count(contest, 0, Amount{Samples: 1, Period: tick})
		}
	}
	s.now += tick
}

// verdict returns, for example, "false 0/8 8/0": each offset that has a rival, with that rival.
func (s *scene) verdict() (verdict string, samples uint64) {
	var words []string
	for _, part := range s.Finish() {
		samples += part.Samples
		words = append(words, string(part.Sharing))
		if part.Rival != fields.NoRival {
			words = append(words, fmt.Sprintf("%d/%d", part.Offset, part.Rival))
		}
	}
	slices.Sort(words)
	return fmt.Sprint(slices.Compact(words)), samples
}

func writer(thread int, offset uint64) touch {
	return touch{tid: int32(thread + 1), cpu: int32(thread), offset: offset, writes: true}
}

func reader(thread int, offset uint64) touch {
	return touch{tid: int32(thread + 1), cpu: int32(thread), offset: offset}
}

// elsewhere is a thread that runs, in memory of its own.
func elsewhere(thread int) touch { return writer(thread, uint64(thread+1)<<20) }

func TestVerdicts(t *testing.T) {
	const falsely, truly, not = "[0/8 8/0 false]", "[true]", "[]"
	for name, c := range map[string]struct {
		at   func(s *scene, n int) []touch
		want string
	}{
		"a counter each":          {func(*scene, int) []touch { return []touch{writer(0, 0), writer(1, 8)} }, falsely},
		"a reader beside":         {func(*scene, int) []touch { return []touch{writer(0, 0), reader(1, 8)} }, falsely},
		"many readers beside":     {func(*scene, int) []touch { return []touch{writer(0, 0), reader(1, 8), reader(2, 8), reader(3, 8)} }, falsely},
		"a counter for each pair": {func(*scene, int) []touch { return []touch{writer(0, 0), writer(1, 8), writer(2, 0), writer(3, 8)} }, falsely},
		"tasks that change threads": {func(_ *scene, n int) []touch {
			swapped := uint64(n / 15 % 2)
			return []touch{writer(0, 8*swapped), writer(1, 8-8*swapped)}
		}, falsely},
		"a tenth of the time": {func(s *scene, _ int) []touch {
			touches := []touch{elsewhere(0), elsewhere(1)}
			for i := range touches {
				if s.IntN(10) == 0 {
					touches[i].offset = 8 * uint64(i)
				}
			}
			return touches
		}, falsely},

		"one counter":           {func(*scene, int) []touch { return []touch{writer(0, 0), writer(1, 0)} }, truly},
		"a flag that one polls": {func(*scene, int) []touch { return []touch{writer(0, 0), reader(1, 0)} }, truly},
		"a histogram":           {func(s *scene, _ int) []touch { return []touch{writer(0, 8*s.Uint64N(8)), writer(1, 8*s.Uint64N(8))} }, truly},
		"a histogram of bytes":  {func(s *scene, _ int) []touch { return []touch{writer(0, s.Uint64N(64)), writer(1, s.Uint64N(64))} }, truly},
		"a lock and its data": {func(s *scene, _ int) []touch {
			touches := []touch{writer(0, 0), writer(1, 0)}
			if holder := s.IntN(4); holder < 2 {
				touches[holder] = reader(holder, 40)
			}
			return touches
		}, truly},

		"padded":     {func(*scene, int) []touch { return []touch{writer(0, 56), writer(1, 64)} }, not},
		"only read":  {func(*scene, int) []touch { return []touch{reader(0, 0), reader(1, 8), reader(2, 8)} }, not},
		"one thread": {func(s *scene, _ int) []touch { return []touch{writer(0, 8*s.Uint64N(2)), elsewhere(1)} }, not},
		"one CPU":    {func(*scene, int) []touch { return []touch{writer(0, 0), {tid: 2, offset: 8, writes: true}} }, not},
		"two processes": {func(*scene, int) []touch {
			return []touch{writer(0, 0), {tid: 2, cpu: 1, offset: 8, writes: true, process: 1}}
		}, not},
		"written, then read": {func(_ *scene, n int) []touch {
			if n < 500 {
				return []touch{writer(0, 0), elsewhere(1)}
			}
			return []touch{reader(0, 0), reader(1, 8)}
		}, not},
		"short turns, asleep between": {func(_ *scene, n int) []touch { return []touch{writer(n%2, uint64(n%2*8))} }, not},
		"turns, busy between": {func(_ *scene, n int) []touch {
			touches, turn := []touch{elsewhere(0), elsewhere(1)}, n/3%2
			touches[turn].offset = uint64(8 * turn)
			return touches
		}, not},
		"a ring from one to the other": {func(s *scene, _ int) []touch {
			return []touch{writer(0, 8*s.Uint64N(2048)), reader(1, 8*s.Uint64N(2048))}
		}, not},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(8) {
				s := newScene(seed)
				for n := range 2000 {
					s.tick(c.at(s, n)...)
				}
				if got, _ := s.verdict(); got != c.want {
					t.Fatalf("seed %d: %s, want %s", seed, got, c.want)
				}
			}
		})
	}
}

func TestOnlyTheContestedTimeCounts(t *testing.T) {
	s := newScene(0)
	for n := range 1000 {
		if n < 100 {
			s.tick(writer(0, 0), writer(1, 8))
		} else {
			s.tick(writer(0, 0), elsewhere(1))
		}
	}
	if _, samples := s.verdict(); samples < 190 || samples > 205 {
		t.Errorf("%d samples, want about the 200 of the ticks in which both were at the line", samples)
	}
}

func TestAHotLineOutlastsAnyNumberOfColdOnes(t *testing.T) {
	s := newScene(0)
	heapAfter := func(ticks int) uint64 {
		for range ticks {
			cold := 64 * (1 + s.now/tick/4) // each is contested for a moment, by new threads
			first, second := writer(2, cold), writer(3, cold+8)
			first.tid, second.tid = int32(256*cold+3), int32(256*cold+4)
			s.tick(writer(0, 0), writer(1, 8), first, second)
		}
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return m.HeapAlloc
	}
	const ticks = 3 * 4 * maxLines // the table is as full at both ends
	before, after := heapAfter(ticks), heapAfter(9*ticks)
	if after > before+before/4 {
		t.Errorf("the heap grew from %d to %d bytes over ten times the samples", before, after)
	}
	if got, samples := s.verdict(); got != "[0/8 8/0 false]" || samples < 2*10*ticks-10 {
		t.Errorf("%s with %d samples, want all %d of the hot line", got, samples, 2*10*ticks)
	}
}

func TestAHotLineGetsIntoACrowdedTable(t *testing.T) {
	s := newScene(0)
	roaming := func(thread int) touch { return reader(thread, 64*(1+s.Uint64N(2*maxLines))) }
	for !s.crowded {
		both := roaming(2)
		s.tick(both, reader(3, both.offset))
	}
	const ticks = 200
	for range ticks {
		s.tick(writer(0, 0), writer(1, 8), roaming(2), roaming(3))
	}
	got, samples := s.verdict()
	if got != "[0/8 8/0 false]" || samples < 2*ticks-10 {
		t.Errorf("%s with %d samples, want nearly all %d of the hot line", got, samples, 2*ticks)
	}
}

func TestThreadsWithoutEndKeepTheirSamples(t *testing.T) {
	s := newScene(0)
	const threads, ticksEach = 3 * maxPartsByThread, 20
	for n := range threads * ticksEach {
		passing := writer(1, 8)
		passing.tid = int32(256*(n/ticksEach) + 2)
		s.tick(writer(0, 0), passing)
	}
	if s.parts > maxPartsByThread+2 {
		t.Errorf("%d parts", s.parts)
	}
	if got, samples := s.verdict(); got != "[0/8 8/0 false]" || samples < 2*threads*ticksEach*9/10 {
		t.Errorf("%s with %d of %d samples", got, samples, 2*threads*ticksEach)
	}
}

// BenchmarkObserve is what the table adds to each sample of a program with threads.
func BenchmarkObserve(b *testing.B) {
	for name, next := range map[string]func(*scene, int) touch{
		"contested": func(_ *scene, thread int) touch { return writer(thread, 8*uint64(thread)) },
		"scattered": func(s *scene, thread int) touch { return writer(thread, s.Uint64N(1<<30)) },
	} {
		b.Run(name, func(b *testing.B) {
			s := newScene(0)
			for b.Loop() {
				s.tick(next(s, 0), next(s, 1))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(2*b.N), "ns/sample")
		})
	}
}
