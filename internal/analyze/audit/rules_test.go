package audit

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/counts/foreign"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

func machine(t testing.TB, cpu string) *event.Machine {
	t.Helper()
	m, err := event.ForCPU(cpu, false)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// expect compares findings with a list such as "error subset, note skid", and looks for phrases in them.
func expect(t *testing.T, findings []profile.Finding, want string, phrases ...string) {
	t.Helper()
	var got []string
	var messages string
	for _, f := range findings {
		got, messages = append(got, string(f.Severity)+" "+f.Rule), messages+f.Message+"\n"
		if !finding.From(Rules...)(f) {
			t.Errorf("%s is not among the Rules", f.Rule)
		}
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("found %q, want %q:\n%s", got, want, messages)
	}
	for _, phrase := range phrases {
		if !strings.Contains(messages, phrase) {
			t.Errorf("no %q in:\n%s", phrase, messages)
		}
	}
}

func TestRulesOnTables(t *testing.T) {
	for _, test := range []struct {
		name, cpu, table, want string
		phrases                []string
	}{
		{"a part above its whole", "skylake", "1000000 branches\n1500000 branch-misses", "error subset", []string{"-e branch-misses,branches"}},
		{"only the nearest whole is named", "skylake", "1e6 MEM_INST_RETIRED.ALL_LOADS\n5e5 r08d1\n9e6 r10d1", "error subset", []string{"above r08d1"}},
		{"parts that exceed their whole together", "skylake", "1e6 MEM_INST_RETIRED.ALL_LOADS\n7e5 r01d1\n7e5 r08d1", "error subset", []string{"r01d1 + r08d1"}},
		{"stalls above cycles", "skylake", "1e6 cycles\n2e6 CYCLE_ACTIVITY.STALLS_TOTAL", "error subset", nil},
		{"a threshold makes another event", "skylake", "1e6 UOPS_ISSUED.ANY:cmask=3\n2e6 UOPS_RETIRED.RETIRE_SLOTS", "", nil},
		{"other privilege levels", "skylake", "1000000 branches:u\n1500000 branch-misses:k", "", nil},
		{"the same privilege level", "skylake", "1000000 branches:k\n1500000 cpu/branch-misses/k\n9e9 branches:u", "error subset", nil},
		{"other core types", "alderlake", "1e6 cpu_atom/cycles/\n9e8 cpu_core/instructions/", "", nil},
		{"the same core type", "alderlake", "1e6 cpu_atom/cycles/\n9e8 cpu_atom/instructions/", "error implausible", nil},
		{"tracked loads join no other count", "ivytown", "1e3 MEM_UOPS_RETIRED.ALL_LOADS\n1e6 MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4", "", nil},
		{"portable names", "", "LOADS 1e6\nL1_MISS 3e6", "error subset", nil},
		{"speculative refills may exceed loads", "neoverse-n1", "LOADS 1e6\nL1_MISS 3e6", "", nil},
		{"a small gap in an identity", "skylake", "1.3e6 r08d1\n5e5 r02d1\n5e5 r10d1", "warning identity", nil},
		{"an identity that holds", "skylake", "1.05e6 r08d1\n5e5 r02d1\n5e5 r10d1", "", nil},
		{"fused instructions", "haswell", "1e9 cycles\n5e9 instructions", "", nil},
		{"too wide for this core", "haswell", "1e9 cycles\n7e9 instructions", "error implausible", []string{"4-wide"}},
		{"but not for another", "amdzen5", "1e9 cycles\n7e9 instructions", "", nil},
		{"turbo", "", "4e9 cycles\n1e9 ref-cycles", "", nil},
		{"no clock is that fast", "", "9e9 cycles\n1e9 ref-cycles", "error implausible", []string{"900% of reference"}},
		{"more than the time allows", "", "1000 msec task-clock\n5e10 cycles", "error implausible", []string{"50.0 G a second"}},
		{"a short multiplexed run", "", "5 cycles (20.00%)\n0.004 seconds time elapsed", "warning multiplexed", []string{"20% of the time", "--passes"}},
		{"not counted", "", "<not counted> cycles\n<not supported> branches", "warning never-ran, warning never-ran", []string{"--passes -e cycles", "hwprof doctor"}},
		{"cores that were not used", "", "<not counted> cpu_atom/cycles/\n5 cpu_core/cycles/", "note never-ran", []string{"did not run on those cores"}},
		{"perf's scaling of core types", "", "9e9 cpu_atom/cycles/ (60.00%)\n9e9 cpu_core/cycles/ (40.00%)", "warning multiplexed", []string{"do not add", "-e cycles COMMAND"}},
		{"a negative difference", "", "cycles 1.84E+19", "error implausible", []string{"overflowed"}},
		{"the shortest period of any counter", "ivytown", "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_64  6009  3  2003", "warning few-samples", []string{":sa=2 "}},
		{"Haswell's is 32", "haswell", "L1_MISS  6009  3  2003", "warning few-samples", []string{":sa=47 "}},
		{"zero where that is normal", "", "0 major-faults\n0 sched:sched_wakeup", "", nil},
		{"zero by scope", "", "0 cs:u", "warning always-zero", []string{"only user space"}},
		{"samples above the count", "", "cycles  1e6  5000  1009", "error exact-count", nil},
		{"an unknown event", "knc", "L2_RED_MISS 5\nBRANCHES 5", "note unchecked", []string{"L2_RED_MISS (did you mean L2_READ_MISS"}},
		{"an unknown event is a part of nothing", "", "1e6 cycles\n3e6 UOPS_RETIRED", "note unchecked", nil},
		{"nor a total of stalls", "amdzen2", "5 MY.EVENT\n1e6 de_dis_dispatch_token_stalls1.load_queue_token_stall", "note unchecked", nil},
		{"a share is not rounded to nothing", "", "5000000 cycles (0.01%)", "warning multiplexed", []string{"under 0.1% of the time"}},
		{"a raw code without its CPU", "", "5 r08d1", "note unchecked", []string{"--cpu"}},
		{"an average is no sum", "", "cycles 3e9\ninstructions 2e9\nCPI STAT 1.51", "", nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			table, err := foreign.Read(strings.NewReader(test.table))
			if err != nil {
				t.Fatal(err)
			}
			m := machine(t, test.cpu)
			table.Identify(m)
			expect(t, Check(table, m), test.want, test.phrases...)
		})
	}
}

// account returns what a recording says of an event with an exact count.
func account(name string, sav, samples, counted uint64) profile.Event {
	e := profile.Event{Name: name, Event: name, Unit: "count", Scope: "u", SAV: &sav, Samples: samples, Scale: 1, Attributed: sav * samples, Counted: &counted}
	e.Unattributed.BelowSAV = counted - min(counted, e.Attributed)
	return e
}

func with(e profile.Event, change func(*profile.Event)) profile.Event {
	change(&e)
	return e
}

func TestRulesOnRecordings(t *testing.T) {
	clock := with(account("cpu-clock", 1_000_003, 1000, 1_000_500_000), func(e *profile.Event) { e.Unit = counts.Nanoseconds })
	misses := with(account("L1_MISS", 2003, 5000, 10_015_500), func(e *profile.Event) {
		e.Event, e.Hardware, e.Precise = "MEM_LOAD_RETIRED.L1_MISS", true, 2
	})
	for _, test := range []struct {
		name    string
		event   profile.Event
		want    string
		phrases []string
	}{
		{"a healthy clock", clock, "", nil},
		{"healthy faults at a round SAV", account("page-faults", 100, 1000, 100_023), "", nil},
		{"healthy misses", misses, "", nil},
		{"every event sampled", account("page-faults", 1, 3, 3), "", nil},
		{"nothing happened", account("major-faults", 7, 0, 0), "", nil},
		{"many short threads", account("page-faults", 1000, 0, 10_400), "warning few-samples",
			[]string{"100% of its count stayed [below SAV]", "hwprof record -e page-faults:sa=1 ./app 'a b'"}},
		{"few samples", account("page-faults", 1_000_003, 10, 10_000_100), "warning few-samples", []string{"about 9,900 samples", "page-faults:sa=1009 "}},
		{"a label is no spec", with(account("mine", 1000, 2, 2000), func(e *profile.Event) { e.Event = "page-faults" }), "warning few-samples", []string{"-e page-faults:sa=1 "}},
		{"half stays below the SAV", account("page-faults", 1000, 500, 1_000_000), "warning exact-count", []string{"explain 50%", "sa=101 "}},
		{"a gap that few samples cannot excuse", account("page-faults", 150, 50, 10_053), "warning exact-count", []string{"explain 74.6%"}},
		{"a gap that one thread cannot leave", with(misses, func(e *profile.Event) { e.Samples, e.Attributed = 2500, 5_007_500 }),
			"warning exact-count", []string{"interrupts were missed"}},
		{"hardly out of the kernel", with(clock, func(e *profile.Event) { e.Samples, e.Attributed, e.Unattributed.KernelTime = 1, 1e6, 9.99e8 }),
			"warning few-samples", []string{"-e cpu-clock:u:k"}},
		{"samples above the count", account("page-faults", 1000, 2000, 1_000_000), "error exact-count", nil},
		{"a program that ends at once", with(clock, func(e *profile.Event) { e.Samples, e.Attributed, e.Counted = 0, 0, new(uint64(90_000)) }),
			"warning few-samples", []string{"too short"}},
		{"life in system calls", with(clock, func(e *profile.Event) { e.Samples, e.Attributed, e.Unattributed.KernelTime = 100, 1e8, 9e8 }),
			"note exact-count", []string{"90% of cpu-clock is [kernel time]"}},
		{"lost", with(misses, func(e *profile.Event) {
			e.Samples, e.Attributed, e.Lost, e.Unattributed.Lost = 2500, 5_007_500, 2500, 5_007_500
		}),
			"warning lost", []string{"2,500 samples (50%)", "--ring-size", "L1_MISS:sa=8017 "}},
		{"lost in rings that locked memory cut", with(misses, func(e *profile.Event) {
			e.Samples, e.Attributed, e.Lost, e.Unattributed.Lost, e.RingLimit = 2500, 5_007_500, 2500, 5_007_500, 256<<10
		}),
			"warning lost", []string{"locked memory cut the rings to 256K", "ulimit -l"}},
		{"a fast clock, lost beside an empty ring", with(clock, func(e *profile.Event) {
			e.SAV, e.Samples, e.Attributed, e.Lost, e.LostOutsideRing = new(uint64(10_000)), 15_000, 1.5e8, 80_000, 80_000
			e.Unattributed = profile.Unattributed{Lost: 8e8, SkippedTicks: 5e7}
		}),
			"warning lost", []string{"while the ring had room", "larger SAV", "cpu-clock:sa=100003 "}},
		{"a late timer", with(clock, func(e *profile.Event) {
			e.Samples, e.Attributed, e.Unattributed = 700, 7e8, profile.Unattributed{SkippedTicks: 3e8}
		}),
			"note skipped-ticks", []string{"30% of cpu-clock is [skipped ticks]"}},
		{"throttled", with(misses, func(e *profile.Event) { e.Throttled = 3 }), "warning throttled", []string{"3 times", "lower bound", "sa=8017 "}},
		{"multiplexed", with(misses, func(e *profile.Event) { e.Scale = 2 }), "note multiplexed", []string{"50% of the time"}},
		{"never ran", with(misses, func(e *profile.Event) { e.NeverRan, e.Samples, e.Counted = true, 0, nil }), "warning never-ran", []string{"not 0"}},
		{"a round SAV", with(misses, func(e *profile.Event) { e.SAV = new(uint64(2000)) }), "note resonance", []string{"L1_MISS:sa=2003"}},
		{"imprecise", with(misses, func(e *profile.Event) { e.Precise = 0 }), "note skid", []string{"trust functions"}},
		{"imprecise and moved", with(misses, func(e *profile.Event) { e.Precise, e.Blame, e.Unmoved = 0, profile.BlameStalled, new(0.1) }),
			"note skid", []string{"moved back"}},
		{"imprecise in code that cannot be read", with(misses, func(e *profile.Event) { e.Precise, e.Blame, e.Unmoved = 0, profile.BlameStalled, new(0.9) }),
			"note skid", []string{"trust functions"}},
		{"precise in name only", with(misses, func(e *profile.Event) { e.ExactShare = new(0.0) }), "note skid", nil},
		{"zero", with(misses, func(e *profile.Event) { e.Samples, e.Attributed, e.Counted, e.Config = 0, 0, new(uint64(0)), "0x8d1" }),
			"warning always-zero", []string{"0x8d1 (event 0xD1, umask 0x08)"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := machine(t, "skylake")
			run := profile.Run{Command: []string{"./app", "a b"}, CPUTime: 2e9, Threads: 1, CPUs: 2, Events: []profile.Event{test.event}}
			expect(t, Check(counts.FromRuns([]profile.Run{run}, m), m), test.want, test.phrases...)
		})
	}
}

func TestAdviceKeepsTheOtherEvents(t *testing.T) {
	check := func(cpu string, events ...profile.Event) []profile.Finding {
		m := machine(t, cpu)
		return Check(counts.FromRuns([]profile.Run{{Command: []string{"./app"}, CPUTime: 2e9, Events: events}}, m), m)
	}
	few := func(name string) profile.Event { return account(name, 1_000_003, 10, 10_000_100) }
	expect(t, check("", few("page-faults"), account("major-faults", 7, 1000, 7000)), "warning few-samples",
		"-e page-faults:sa=1009,major-faults:sa=7 ./app")
	expect(t, check("", few("page-faults"), few("minor-faults"), account("major-faults", 7, 0, 3)), "warning few-samples",
		"major-faults (0)", "-e page-faults:sa=1009,minor-faults:sa=1009,major-faults:sa=7 ./app")

	expect(t, check("", few("page-faults"), few("minor-faults")), "warning few-samples, warning few-samples", "-e page-faults:sa=1009,minor-faults:sa=1009 ./app")

	// 300,000 ops are a sample every 100 µs at three ops a nanosecond.
	ibs := with(account("DTLB_MISS", 4_000_000, 5, 0), func(e *profile.Event) {
		e.Counted, e.Hardware, e.Precise, e.Mechanism = nil, true, 2, profile.ByIBS
	})
	expect(t, check("amdzen4", ibs), "warning few-samples", "-e DTLB_MISS:p:ops=300000 ./app")
	// Code that waits for memory runs 20 samples × 4,000,000 ops in those two seconds, which allows one in 4,000.
	slow := with(ibs, func(e *profile.Event) { e.StreamSamples = 20 })
	expect(t, check("amdzen4", slow), "warning few-samples", "-e DTLB_MISS:p:ops=4000 ./app")
}

func TestAdviceKeepsTopdown(t *testing.T) {
	run := profile.Run{Command: []string{"./app"}, CPUTime: 2e9}
	for name, samples := range map[string]uint64{
		"CPU_CLK_UNHALTED.THREAD": 1000, "UOPS_RETIRED.RETIRE_SLOTS": 1500, "UOPS_ISSUED.ANY": 1600,
		"INT_MISC.RECOVERY_CYCLES": 50, "IDQ_UOPS_NOT_DELIVERED.CORE": 100, "L1_MISS": 100,
	} {
		run.Events = append(run.Events, with(account(name, 1009, samples, 1009*samples), func(e *profile.Event) { e.Hardware, e.Precise, e.Scale = true, 2, 2 }))
	}
	m := machine(t, "ivytown")
	expect(t, Check(counts.FromRuns([]profile.Run{run}, m), m), "note multiplexed, note topdown-gap", "record --passes --topdown=1 -e L1_MISS:sa=1009 ./app")
}

func TestOnlyEqualWorkIsCompared(t *testing.T) {
	m := machine(t, "")
	all, minor := account("page-faults", 101, 1000, 101_000), account("minor-faults", 101, 1000, 101_000)
	check := func(runs ...[]profile.Event) []profile.Finding {
		merged := make([]profile.Run, len(runs))
		for i, events := range runs {
			merged[i].Events = events
		}
		return Check(counts.FromRuns(merged, m), m)
	}
	twice := account("minor-faults", 101, 2000, 202_000)
	expect(t, check([]profile.Event{all, minor}, []profile.Event{minor}), "")
	expect(t, check([]profile.Event{all}, []profile.Event{twice}), "error subset")
	expect(t, check([]profile.Event{with(all, func(e *profile.Event) { e.Throttled = 1 }), twice}), "warning throttled")
	expect(t, check([]profile.Event{with(all, func(e *profile.Event) { e.CountKind = profile.LowerBound }), twice}), "")
}

// A misspelt name would switch its relation off without a sound.
func TestEveryRelationNamesRealEvents(t *testing.T) {
	var machines []*event.Machine
	for cpu := range strings.FieldsSeq("sandybridge ivytown haswellx skylakex sapphirerapids sierraforest snowridgex amdzen2 amdzen4 k10 neoverse-v1") {
		machines = append(machines, machine(t, cpu))
	}
	var terms []string
	for _, c := range nested {
		terms = append(terms, c.events...)
	}
	for _, id := range sums {
		terms = append(append(terms, id.whole), id.parts...)
	}
	names := strings.Split(strings.Join(terms, "|"), "|")
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		known := func(m *event.Machine) bool { _, err := m.Identify(name); return err == nil }
		if name != "" && !slices.ContainsFunc(machines, known) {
			t.Errorf("no CPU has %s", name)
		}
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	page, err := os.ReadFile(testenv.Root("docs", "numbers.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range Rules {
		if !strings.Contains(string(page), "\n| `"+rule.ID()+"` |") {
			t.Errorf("docs/numbers.md has no row for %s", rule)
		}
	}
}
