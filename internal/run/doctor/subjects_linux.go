//go:build amd64 || arm64

package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/run/doctor/workload"
	"github.com/hwprof/hwprof/sampler/event"
)

// A subject is an event whose count on a workload is known.
type subject struct {
	name     string
	workload workload.Name
	expected uint64
	within   tolerance
	// period gives about 200 samples: few enough for a lowered cap on the sample rate.
	period uint64
	ibs    bool // it exists only as samples, with its period in ops
}

// A tolerance bounds a true figure, as multiples of the expected one.
type tolerance struct{ low, high float64 }

var (
	exact = tolerance{0.98, 1.02}
	// Interrupts and a busy sibling thread add to a time, and a busy hypervisor delays timers.
	timed = tolerance{0.9, 1.5}
	// Prefetchers, page walks and wrong paths take a part in misses.
	rough = tolerance{0.7, 1.5}
)

// watchpoint stands for one on the worker's variable, whose address is known later.
const watchpoint = "watchpoint"

func subjects(m *event.Machine, ibs bool) []subject {
	miss := func(name string) subject {
		return subject{name: name, workload: workload.Chase, expected: workload.ChaseRounds, within: rough, period: 4001}
	}
	each := func(name string, times, period uint64) subject {
		return subject{name: name, workload: workload.Access, expected: times * workload.AccessRounds, within: exact, period: period}
	}
	cycles := subject{name: "cycles", workload: workload.Chain, expected: 100 * workload.ChainRounds, within: timed, period: 500_009}
	mispredicts := subject{name: "BRANCH_MISS", workload: workload.Guess, expected: workload.GuessRounds / 2, within: rough, period: 20_011}
	all := []subject{
		{name: "cpu-clock", workload: workload.Spin, expected: uint64(workload.SpinTime), within: timed, period: 1_000_003},
		{name: "page-faults", workload: workload.Fault, expected: workload.FaultPages, within: exact, period: 19},
		{name: watchpoint, workload: workload.Write, expected: workload.Writes, within: exact, period: 19},
		cycles,
		{name: "instructions", workload: workload.Chain, expected: 102 * workload.ChainRounds, within: exact, period: 500_009},
		each("BRANCHES", 1, 200_003), mispredicts,
		each("LOADS", 3, 600_011), each("STORES", 2, 400_009), each("L1_HIT", 3, 600_011),
		miss("L1_MISS"), miss("L2_MISS"), miss("L3_MISS"), miss("DTLB_MISS"),
	}
	if m.Arch == "arm64" {
		// L1D_CACHE_REFILL and BR_MIS_PRED. As raw codes they open whether the core has them or not.
		mispredicts.name = "r10"
		all = append(all, miss("r03"), mispredicts)
	}
	if ibs {
		for _, s := range []subject{cycles, miss("L1_MISS"), miss("L3_MISS"), miss("DTLB_MISS")} {
			s.name, s.ibs = s.name+":p", true
			all = append(all, s)
		}
	}
	return all
}

// choose returns the subjects that the names stand for, in any spelling.
func choose(all []subject, names []string, m *event.Machine) ([]subject, error) {
	if len(names) == 0 {
		return all, nil
	}
	var chosen []subject
	for _, name := range names {
		i := slices.IndexFunc(all, func(s subject) bool { return strings.EqualFold(name, s.name) })
		id, err := m.Identify(name)
		if i < 0 && err == nil && !strings.Contains(name, ":") {
			i = slices.IndexFunc(all, func(s subject) bool {
				own, _ := m.Identify(s.name)
				return own.Event == id.Event
			})
		}
		if i < 0 {
			var known []string
			for _, s := range all {
				known = append(known, s.name)
			}
			return nil, fmt.Errorf("no workload has a known count of %q; choose among %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// spec says how to measure the subject, given the address for a watchpoint.
func (s subject) spec(watched uint64) event.Spec {
	switch {
	case s.ibs:
		return event.Spec{Name: strings.TrimSuffix(s.name, ":p"), Precise: 1, Ops: s.period}
	case s.name == watchpoint:
		return event.Spec{Name: fmt.Sprintf("mem:%#x/8:w", watched), Label: watchpoint, Period: s.period}
	}
	return event.Spec{Name: s.name, Period: s.period}
}
