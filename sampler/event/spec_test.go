package event_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/event"
)

func TestParse(t *testing.T) {
	type specs = []event.Spec
	for list, want := range map[string]specs{
		"L1_MISS:sa=2000":                        {{Name: "L1_MISS", Period: 2000}},
		" a : SA = 5 , b:Freq=9 ,":               {{Name: "a", Period: 5}, {Name: "b", Freq: 9}},
		"\ufeffa\r\n\r\nb\u00a0":                 {{Name: "a"}, {Name: "b"}},
		"a:sa=1,000,003,b:sa=2,000:u":            {{Name: "a", Period: 1000003}, {Name: "b", Period: 2000, User: true}},
		"a:sa=1,9p:9p_client_req":                {{Name: "a", Period: 1}, {Name: "9p:9p_client_req"}},
		"a:UPP,b:k:p,c:u:k":                      {{Name: "a", User: true, Precise: 2}, {Name: "b", Kernel: true, Precise: 1}, {Name: "c", User: true, Kernel: true}},
		"a:cmask=0x2:inv:edge:name=A/b":          {{Name: "a", CounterMask: 2, Invert: true, Edge: true, Label: "A/b"}},
		"a:ops=4096:ldlat=64":                    {{Name: "a", Ops: 4096, Threshold: 64}},
		"mem:0x10/8:w:sa=3,mem:0x20:k":           {{Name: "mem:0x10/8:w", Period: 3}, {Name: "mem:0x20", Kernel: true}},
		"sched:sched_switch:sa=1,a":              {{Name: "sched:sched_switch", Period: 1}, {Name: "a"}},
		"cpu/event=1, umask=2/:sa=7,b":           {{Name: "cpu/event=1,umask=2/", Period: 7}, {Name: "b"}},
		"g{cpu/a,inv/k,b}:u,c":                   {{Name: "cpu/a,inv/", User: true, Kernel: true}, {Name: "b", User: true}, {Name: "c"}},
		"faults/period=100/u,a:c/freq=9,time=1/": {{Name: "faults", Period: 100, User: true}, {Name: "a:c", Freq: 9}},
		"mem:0x10/8:w/period=3,name=x/u,b":       {{Name: "mem:0x10/8:w", Period: 3, Label: "x", User: true}, {Name: "b"}},
		"mem:a::b/4:w:sa=1,mem:a.org/b.c":        {{Name: "mem:a::b/4:w", Period: 1}, {Name: "mem:a.org/b.c"}},
		"cpu_core/cycles:u/,tsc [msr]":           {{Name: "cpu_core/cycles/", User: true}, {Name: "msr/tsc/"}},
		"cpu/r1,name='a:b,c/d'/,b":               {{Name: "cpu/r1/", Label: "a:b,c/d"}, {Name: "b"}},
		"a:uhPDWeSbX,b:GHI":                      {{Name: "a", User: true, MaxPrecise: true}, {Name: "b", Guest: true, Host: true, NonIdle: true}},
		"software/r2/,software/r0x3/":            {{Name: "page-faults"}, {Name: "context-switches"}},
		"software/cs/,software/config=2/,1:5":    {{Name: "cs"}, {Name: "page-faults"}, {Name: "minor-faults"}},
		"4:0x1d1,l1d-write-miss,LLC-misses":      {{Name: "r1d1"}, {Name: "L1-dcache-store-misses"}, {Name: "LLC-load-misses"}},
		"l1d,LLC:u,branches":                     {{Name: "L1-dcache-load"}, {Name: "LLC-load", User: true}, {Name: "branches"}},
		"cpu/r1,period=9,name=x/pp,b":            {{Name: "cpu/r1/", Period: 9, Label: "x", Precise: 2}, {Name: "b"}},
	} {
		if got := parse(t, list); !slices.Equal(got, want) {
			t.Errorf("%q\n got %+v\nwant %+v", list, got, want)
		}
	}
}

func TestPerfsTermsAfterAnEvent(t *testing.T) {
	m := describe(t, fakemachine.HaswellX())
	equal(t, "a bare config2", count(t, m, "cycles/config2/").Attrs[0].Config2, 1)
	for _, spec := range []string{"cycles/cpu=1/", "page-faults/cpu=1/"} {
		equal(t, spec, fmt.Sprint(count(t, m, spec).Attrs[0].CPUs), "[1]")
	}
}

func TestNumbersAsPeopleWriteThem(t *testing.T) {
	for _, n := range strings.Fields("2500000 2,500,000 2_500_000 2.5e6 25E5 2.5e+06 2500k 2.5M 0x2625a0 02500000") {
		equal(t, n, parse(t, "a:sa="+n)[0].Period, 2_500_000)
	}
	equal(t, "2^63-1", parse(t, "a:sa=9223372036854775807")[0].Period, 1<<63-1)
}

func TestMalformedSpecs(t *testing.T) {
	for list, want := range map[string]string{
		"": "empty", " , ": "empty", ":sa=1": "name is missing", "a:": "no modifier", "a:sa": "whole number",
		"a:sa=0": "1 or more", "a:sa=abc": "whole number", "a:sa=-1": "whole number", "a:sa=1.5": "whole number",
		"a:sa=2.000": "whole number", "a:sa=1,5": "whole number", "a:sa=1 000": "whole number", "a:sa=1.25e1": "whole number",
		"a:sa=9223372036854775808": "too large", "a:sa=1e30": "too large", "a:sa=0x10000000000000000": "too large",
		"a:sa=1:sa=2": "twice", "a:sa=1:freq=2": "keep one", "a:sa=16:ops=16": "keep one", "a:pppp": "ppp", "a:cmask=256": "255",
		"a:sa=1:bogus": "unknown modifier", "a:name=": "needs a text", "a:name=7": "number", "a:name=\x1b[2J": "printable",
		"a b": "commas", "a,sa=5": "after a colon", "cpu/event=1": "closing slash", "{a,b": "braces", "{a}b": "braces",
		"a:h": "always be 0", "a:R": "retire latency", "a/no-inherit/": "follows threads", "a:name='b": "quotes",
		strings.Repeat("a", 2000): "at most 1024 bytes", strings.Repeat("a,", 2000): "more than 1024",
	} {
		_, err := event.Parse(list)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", list, err, want)
		}
	}
}

func TestAllErrorsInOneGo(t *testing.T) {
	refused(t, cpu(t, "haswellx"), "cycles:sa=0,L1_MIS,page-faults:sa=abc,cycels:sa=x",
		"cycles:sa=0: ", "page-faults:sa=abc: ", "did you mean L1_MISS", "did you mean CYCLES")
}

func TestSpecSurvivesItsOwnText(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		want := event.Spec{
			Name:  rapid.SampledFrom([]string{"cycles", "A.B_C", "r08d1", "cpu/event=1,inv/", "mem:0x8/8:rw", "mem:0x8", "sched:sched_switch"}).Draw(t, "name"),
			Label: rapid.StringMatching(`([a-zé][a-z0-9=/.,:{]{0,8})?`).Draw(t, "label"), Precise: rapid.IntRange(0, 3).Draw(t, "p"),
			User: rapid.Bool().Draw(t, "u"), Kernel: rapid.Bool().Draw(t, "k"), Invert: rapid.Bool().Draw(t, "inv"), Edge: rapid.Bool().Draw(t, "edge"),
			CounterMask: rapid.Uint64Max(255).Draw(t, "cmask"), Threshold: rapid.Uint64Max(999).Draw(t, "ldlat"),
		}
		rate := rapid.SampledFrom([]*uint64{&want.Period, &want.Freq, &want.Ops}).Draw(t, "rate")
		*rate = rapid.Uint64Max(1<<63-1).Draw(t, "n")
		got, err := event.Parse(fmt.Sprint(want, ",", want))
		if err != nil || !slices.Equal(got, []event.Spec{want, want}) {
			t.Fatalf("%s gave %+v, %v", want, got, err)
		}
	})
}

// FuzzSpec checks that no text panics, and that a period is never changed.
func TestErrorsStopAtFifty(t *testing.T) {
	refused(t, cpu(t, "knc"), strings.Repeat("NO_SUCH,", 1000), "950 more events not checked")
}

// FuzzParse checks that what is accepted reads back the same from its own text.
func FuzzParse(f *testing.F) {
	f.Add("L1_MISS:sa=2,000:ukp,cpu/event=0xd1,name=x/pp,mem:0x10/8:w:freq=1e3,a:b:cmask=1:inv")
	f.Fuzz(func(t *testing.T, list string) {
		specs, _ := event.Parse(list)
		for _, spec := range specs {
			if again, err := event.Parse(spec.String()); len(spec.String()) < 1000 && (err != nil || len(again) != 1 || again[0] != spec) {
				t.Errorf("%#v came back as %#v, %v", spec, again, err)
			}
		}
	})
}

func FuzzSpec(f *testing.F) {
	machines := []*event.Machine{
		describe(f, fakemachine.WithTracepoints(fakemachine.HaswellX())), describe(f, fakemachine.AlderLake()),
		describe(f, fakemachine.Zen4(false)), describe(f, fakemachine.Arm64()), describe(f, fakemachine.NoPMU()), cpu(f, ""),
	}
	for _, seed := range []string{
		"L1_MISS:sa=2,000,cycles:ppp:k", "cpu/event=0xd1,umask=8,name=x/pp", "mem:0x10/8:w:sa=1e3", "sched:sched_switch:freq=9",
		"LOAD_LATENCY_GT_32,LOAD_LATENCY:ldlat=64", "ibs_op:ops=999,L3_MISS:p", "cpu_atom/L2_HIT,cmask=1/", "imc/cas_count_read/,topdown-retiring",
	} {
		for i := range machines {
			f.Add(seed, byte(i))
		}
	}
	f.Fuzz(func(t *testing.T, list string, machine byte) {
		m := machines[int(machine)%len(machines)]
		_, _ = m.Identify(list)
		specs, err := m.Parse(list)
		if err != nil {
			return
		}
		_, _ = m.PlanCounting(specs)
		_, _ = m.Passes(specs)
		p, err := m.Plan(specs)
		if err != nil {
			return
		}
		for i, spec := range specs {
			for _, a := range p.Events[i].Attrs {
				if got := p.Attrs[a].Period; spec.Period != 0 && got != spec.Period {
					t.Errorf("%s on %s has the period %d", spec, m.Name, got)
				}
			}
		}
	})
}
