package report

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/analyze/sharing"
	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/pagetest"
	"github.com/hwprof/hwprof/profile"
)

// contend adds 100 loads of a thread on a shared line.
func (f *fixture) contend(kind, line string, tid, offset, rival int64, member, source string) {
	s := f.load(100, 50, source, "stats", f.at("count", 1+offset/8))
	for key, value := range map[string]string{
		schema.LabelSharing: kind, schema.LabelCacheLine: line, schema.LabelAccess: "atomic",
		schema.LabelGlobal: "stats", schema.LabelMember: member, schema.LabelThread: "worker",
	} {
		s.Label[key] = []string{value}
	}
	labelled(s, schema.LabelLineOffset, offset)
	labelled(s, schema.LabelSharer, tid)
	if rival >= 0 {
		labelled(s, schema.LabelRivalOffset, rival)
	}
}

func contended(process string) *fixture {
	f := newFixture(sampled("LOAD_LATENCY", 100))
	f.contend("false", process+":0x1000", 1, 0, 8, ".a", "HITM")
	f.contend("false", process+":0x1000", 1, 0, 8, ".a", "LFB")
	f.contend("false", process+":0x1000", 2, 8, 0, "."+markup, "HITM")
	f.contend("true", process+":0x1040", 1, 16, -1, ".c", "L1")
	f.contend("true", process+":0x1040", 2, 16, -1, ".c", "L1")
	f.load(500, 50, "DRAM", "other", f.at("walk", 9))
	return f
}

func TestSharingAsText(t *testing.T) {
	out := strings.Join(strings.Fields(asText(t, contended("7").Profile, Options{Sharing: true})), " ")
	says(t, out, "False sharing in stats, 30.0% of LOAD_LATENCY:", "100 of 200 0 stats.a atomic app.c:1 count worker/1 ",
		"Put `char pad[128];` between them.", "True sharing in stats, 20.0% of LOAD_LATENCY:", "stats.c atomic app.c:3 count worker/1 worker/2")
	lacks(t, out, "walk")
}

func TestSharedDataLosesItsModulePath(t *testing.T) {
	f := contended("7")
	f.run().Events[0].Mechanism = profile.ByPEBS
	for _, s := range f.Pprof.Sample {
		if s.Label[schema.LabelGlobal] != nil {
			s.Label[schema.LabelGlobal] = []string{"example.com/shop/internal/meter.totals"}
		}
	}
	out := asText(t, f.Profile, Options{Sharing: true})
	says(t, out, "False sharing in meter.totals,")
	lacks(t, out, "example.com")
	findings := sharing.Findings(f.Profile)
	if len(findings) != 1 || !strings.HasPrefix(findings[0].Message, "meter.totals.a and meter.totals.") {
		t.Errorf("the findings are %+v", findings)
	}
}

func TestSharingSumsTheLinesOfMergedRuns(t *testing.T) {
	merged, err := merge.Profiles(contended("7").Profile, contended("8").Profile)
	if err != nil {
		t.Fatal(err)
	}
	lines := newReport(t, merged, Options{Sharing: true}).Data().CacheLines
	if len(lines) != 2 {
		t.Fatalf("the lines are %+v", lines)
	}
	l := lines[0]
	if l.Kind != "false" || l.Lines != 2 || *l.Values["LOAD_LATENCY"].Samples != 600 || *l.HITM != 400 || len(l.Accesses) != 2 {
		t.Errorf("the first line is %+v", l)
	}
	if a := l.Accesses[0]; a.Field != "stats.a" || a.Line != 1 || len(a.Threads) != 1 || *a.Values["LOAD_LATENCY"].Samples != 400 {
		t.Errorf("its first access is %+v", a)
	}
}

func TestNoSharingIsNotTheSameAsNotMeasured(t *testing.T) {
	f := faults()
	says(t, asText(t, f.Profile, Options{Sharing: true}), "Sharing was not measured")
	f.run().DataAddresses, f.run().CPUs = true, 1
	says(t, asText(t, f.Profile, Options{Sharing: true}), "ran on one CPU")
	f.run().CPUs = 2
	says(t, asText(t, f.Profile, Options{Sharing: true}), "No cache line was seen")
	for asked, want := range map[bool]bool{true: true, false: false} {
		encoded, _ := json.Marshal(newReport(t, f.Profile, Options{Sharing: asked}).Data())
		if strings.Contains(string(encoded), `"cache_lines":[]`) != want {
			t.Errorf("with Sharing %v the JSON is %s", asked, encoded)
		}
	}
}

func TestASimulationCannotShowSharing(t *testing.T) {
	f := newFixture(simulated("L1_MISS"))
	f.run().Source = profile.Simulated
	f.add("L1_MISS.simulated", 30, f.at("sum", 7))
	says(t, asText(t, f.Profile, Options{Sharing: true}), "Sharing was not measured", "Record without --simulate")
}

func TestSharingRefusesViewsThatWouldReplaceIt(t *testing.T) {
	for _, opts := range []Options{{By: tally.ByLine, Layout: new("")}, {By: fieldcost.ByField}, {By: fieldcost.ByType}, {By: fieldcost.ByData}, {By: tally.ByThread}} {
		opts.Sharing = true
		if _, err := New(contended("7").Profile, opts); err == nil || !strings.HasPrefix(err.Error(), "--sharing lists cache lines") {
			t.Errorf("--by %s: the error is %v", opts.By, err)
		}
	}
}

func TestSharingOnThePage(t *testing.T) {
	b := pagetest.Start(t)
	openPage(t, b, contended("7").Profile)
	if got, want := visible(b, "#sharing h3"), []string{"False sharing in stats, 30.0% of LOAD_LATENCY", "True sharing in stats, 20.0% of LOAD_LATENCY"}; !slices.Equal(got, want) {
		t.Errorf("the titles are %q, want %q", got, want)
	}
	if got := visible(b, "#sharing td:nth-child(1)"); !slices.Equal(got, []string{"0", "8", "16"}) {
		t.Errorf("the offsets are %q", got)
	}
	if pagetest.Eval[bool](b, `document.title == "ran" || [...document.querySelectorAll("#sharing a")].some(a => !document.querySelector(a.hash))`) {
		t.Error("a name ran as code, or a link leads nowhere")
	}
}
