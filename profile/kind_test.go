package profile

import "testing"

func TestClassifyEventsThatStoreNoKind(t *testing.T) {
	const intel, amd, hygon = "GenuineIntel-6-3F", "AuthenticAMD-25-11", "HygonGenuine-24-0"
	one, many := new(uint64(1)), new(uint64(2003))
	for _, test := range []struct {
		run       Run
		event     Event
		kind      EventKind
		mechanism Mechanism
		blame     Blame
	}{
		{Run{CPU: intel}, Event{Hardware: true, SAV: many}, KindSampled, ByCounter, BlameSampled},
		{Run{CPU: intel}, Event{Hardware: true, Precise: 1}, KindSampled, ByPEBS, BlameSampled},
		{Run{CPU: intel}, Event{Hardware: true, Precise: 2, ExactShare: new(1.0)}, KindSampled, ByPEBS, BlameExact},
		{Run{CPU: intel}, Event{Hardware: true, Precise: 2, ExactShare: new(0.1)}, KindSampled, ByPEBS, BlameSampled},
		{Run{CPU: hygon}, Event{Hardware: true, Precise: 2}, KindSampled, ByIBS, BlameExact},
		{Run{CPU: amd}, Event{Hardware: true, Event: "ibs_op"}, KindSampled, ByIBS, BlameExact},
		{Run{}, Event{Event: "cpu-clock", Config: "0x0"}, KindSampled, ByClock, BlameSampled},
		{Run{}, Event{Event: "mem:0x1000/8:w", Config: "0x0"}, KindSampled, ByWatchpoint, BlameSampled},
		{Run{}, Event{Event: "sched:sched_switch", SAV: one}, KindComplete, ByTracepoint, BlameExact},
		{Run{}, Event{Event: "sched:sched_switch", SAV: one, Lost: 1}, KindSampled, ByTracepoint, BlameExact},
		{Run{Findings: []Finding{{Rule: "lost-mappings"}}}, Event{Event: "a:b", SAV: one}, KindSampled, ByTracepoint, BlameExact},
		{Run{}, Event{Config: "0x2", SAV: one, Samples: 2003, Counted: many, CountKind: Exact}, KindComplete, BySoftware, BlameExact},
		{Run{}, Event{Config: "0x2", SAV: one, Samples: 2002, Counted: many, CountKind: Exact}, KindSampled, BySoftware, BlameExact},
		{Run{Source: Simulated}, Event{Event: "D1mr", SAV: one}, KindSimulated, BySimulator, BlameExact},
	} {
		test.run.Events = []Event{test.event}
		test.run.classify()
		got := test.run.Events[0]
		if got.Kind != test.kind || got.Mechanism != test.mechanism || got.Blame != test.blame {
			t.Errorf("%+v is %s, %s, %s; want %s, %s, %s", test.event, got.Kind, got.Mechanism, got.Blame, test.kind, test.mechanism, test.blame)
		}
	}
}
