//go:build amd64 || arm64

package doctor

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
)

func TestVerdicts(t *testing.T) {
	s := subject{name: "L1_MISS", expected: 1000, within: tolerance{0.9, 1.1}, period: 7}
	counted := uint64(1000)
	for _, c := range []struct {
		m       measurement
		sampled bool
		want    Verdict
		says    string
	}{
		{measurement{value: 900}, false, Passed, ""},
		{measurement{value: 1100}, false, Passed, ""},
		{measurement{value: 899}, false, Wrong, "0.899 times"},
		{measurement{value: 2000}, false, Wrong, "counts 2 times the 1,000"},
		{measurement{value: 2000, standIn: "lines refilled"}, false, Wrong, "measured as lines refilled"},
		{measurement{}, false, Nothing, "counts nothing"},
		{measurement{value: 896, inLoop: 1}, true, Passed, ""},
		{measurement{value: 1000, inLoop: 0.5}, true, Wrong, "only 50% of its samples"},
		{measurement{}, true, Nothing, "no samples"},
		{refusal(errors.New("L1_MISS:sa=7: no such counter")), true, Unavailable, "no such counter"},
		{measurementOf(profile.Event{Counted: &counted, Scale: 1}, false), false, Passed, ""},
		{measurementOf(profile.Event{Counted: &counted, Scale: 1, Attributed: 100}, true), true, Wrong, "0.1 times"},
		{measurementOf(profile.Event{NeverRan: true}, false), false, Inconclusive, "no counter"},
		{measurementOf(profile.Event{Counted: &counted, Scale: 2}, false), false, Inconclusive, "no counter"},
		{measurementOf(profile.Event{Attributed: 100, Throttled: 1}, true), true, Inconclusive, "throttled"},
		{measurementOf(profile.Event{Attributed: 100, Lost: 1}, true), true, Inconclusive, "lost"},
	} {
		got := s.judge(c.m, c.sampled)
		measured := c.want != Unavailable && c.want != Inconclusive
		if got.Verdict != c.want || !strings.Contains(got.Reason, c.says) || (got.Value != nil) != measured {
			t.Errorf("%+v: got %+v, want %s and %q", c.m, got, c.want, c.says)
		}
		report := Report{Trials: []Trial{{Sampling: got}}}
		if report.Failed() != (c.want == Wrong || c.want == Nothing) {
			t.Errorf("%s: failed is %v", c.want, report.Failed())
		}
	}
}

func describe(t *testing.T, tree fstest.MapFS) *event.Machine {
	t.Helper()
	m, err := event.Describe(tree)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEverySubjectCanBePlanned(t *testing.T) {
	for _, c := range []struct {
		tree    fstest.MapFS
		lacking []string
	}{
		{fakemachine.HaswellX(), nil}, {fakemachine.SapphireRapids(), nil}, {fakemachine.AlderLake(), nil},
		{fakemachine.Zen4(true), []string{"L1_HIT"}}, {fakemachine.Arm64(), []string{"L1_HIT"}},
	} {
		m := describe(t, c.tree)
		var lacking []string
		for _, s := range subjects(m, c.tree[devices+"ibs_op/type"] != nil) {
			specs := []event.Spec{s.spec(0x1000)}
			plan, err := m.Plan(specs)
			if err != nil {
				lacking = append(lacking, s.name)
				continue
			}
			if samples := s.expected / plan.Attrs[0].Period; samples < 190 || samples > 220 || strings.HasPrefix(plan.Attrs[0].PMU, "ibs") != s.ibs {
				t.Errorf("%s on %s: %d samples from %s", s.name, m.Name, samples, plan.Attrs[0].PMU)
			}
			if _, err := m.PlanCounting(specs); err != nil && !s.ibs {
				t.Errorf("%s: %v", m.Name, err)
			}
		}
		if !slices.Equal(lacking, c.lacking) {
			t.Errorf("%s lacks %v, want %v", m.Name, lacking, c.lacking)
		}
	}
}

func TestChoosesEventsInAnySpelling(t *testing.T) {
	m := describe(t, fakemachine.HaswellX())
	for name, want := range map[string]string{
		"l1_miss": "L1_MISS", "r08d1": "L1_MISS", "MEM_LOAD_UOPS_RETIRED.L1_MISS_PS": "L1_MISS", "faults": "page-faults", "cpu-cycles": "cycles",
		"cycles:k": "", "bus-cycles": "", "": "",
	} {
		chosen, err := choose(subjects(m, false), []string{name}, m)
		if want == "" && (err == nil || !strings.Contains(err.Error(), "choose among cpu-clock, ")) || want != "" && (err != nil || chosen[0].name != want) {
			t.Errorf("%q: got %v, %v; want %q", name, chosen, err, want)
		}
	}
}
