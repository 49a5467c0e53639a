package report

import (
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/profile"
)

func eventsText(t *testing.T, p *profile.Profile) string {
	t.Helper()
	var out strings.Builder
	if err := WriteEvents(&out, p); err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + out.String())
	return out.String()
}

func merged(t *testing.T, fixtures ...*fixture) *profile.Profile {
	t.Helper()
	var profiles []*profile.Profile
	for _, f := range fixtures {
		profiles = append(profiles, f.Profile)
	}
	p, err := merge.Profiles(profiles...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEventsMultiplyOut(t *testing.T) {
	f := newFixture(sampled("exact", 100), sampled("shared", 2000), sampled("paced", 250), sampled("imported", 7))
	f.event("shared").Scale, f.event("shared").CountKind = 2.5, profile.Scaled
	for _, name := range []string{"exact", "shared", "paced", "imported"} {
		f.add(name, 1000, f.at("f", 1))
	}
	f.leaveOver("exact", 25000)
	*f.event("shared").Counted -= 40
	f.event("paced").SAV, f.event("paced").Freq = nil, 4000
	f.event("imported").Counted, f.event("imported").CountKind = nil, ""
	says(t, eventsText(t, f.Profile),
		"exact 1,000 100 1 100,000 125,000 exact 20.0%: 25,000 below SAV",
		"shared 1,000 2,000 2.5 5,000,000 4,999,960 scaled none: the estimate is 40 higher",
		"paced 1,000 mean 250 1 250,000", "to sample at 4,000 Hz",
		"imported 1,000 7 1 7,000 no count")
}

func TestThreeKindsOfNothing(t *testing.T) {
	f := newFixture(sampled("hot", 100), sampled("zero", 100), sampled("rare", 100), sampled("idle", 100))
	f.add("hot", 100, f.at("f", 1))
	f.leaveOver("rare", 42)
	f.event("idle").NeverRan, f.event("idle").Counted = true, nil
	says(t, eventsText(t, f.Profile), "zero 0 100 1 0 0 exact none", "rare 0 100 1 never sampled 42 exact", "idle not measured")

	opts := Options{Events: []string{"hot", "zero", "rare", "idle"}}
	says(t, asText(t, f.Profile, opts), "100 0 fewer than 43 0 not measured app.c:1 f")
	values := newReport(t, f.Profile, opts).Data().Rows[0].Values
	if *values["zero"].High != 0 || *values["rare"].High != 43 || values["idle"] != nil {
		t.Errorf("zero = %+v, rare = %+v, idle = %+v", values["zero"], values["rare"], values["idle"])
	}
}

func TestMergedRunsKeepEachSAV(t *testing.T) {
	other := newFixture(sampled("page-faults", 1000))
	other.add("page-faults", 9, other.at("touch", 3))
	p := merged(t, faults(), faults(), other)
	says(t, eventsText(t, p), "page-faults 1,829 191,000 191,114 exact", "of which 1,820 100 1 182,000", "of which 9 1,000 1 9,000")
	if e := newReport(t, p, Options{}).Data().Events[0]; e.SAV != nil || e.Samples != 1829 || *e.Counted != 191114 {
		t.Errorf("summed account = %+v", e)
	}
}

func TestSimulatedFiguresAreWhole(t *testing.T) {
	f := newFixture(sampled("L1_MISS.simulated", 1), sampled("STORES.simulated", 1))
	f.run().Source, f.run().Caches = profile.Simulated, "L1 32 KiB"
	f.add("L1_MISS.simulated", 12, f.at("load", 1))
	f.add("STORES.simulated", 5, f.at("store", 2))
	out := asText(t, f.Profile, Options{})
	says(t, out, "L1_MISS.simulated 12 simulated", "Caches: L1 32 KiB", "100.0% 12 0 app.c:1 load")
	lacks(t, out, "95%", "fewer than", "SAV", "estimate")
	says(t, asText(t, f.Profile, Options{Events: []string{"stores"}}), "STORES.simulated share count line function 100.0% 5 app.c:2")
	if v := newReport(t, f.Profile, Options{}).Data().Rows[0].Values["L1_MISS.simulated"]; v.Samples != nil || *v.Low != 12 || *v.High != 12 {
		t.Errorf("value = %+v", v)
	}
}

func TestLoadLatencySaysWhatItCounts(t *testing.T) {
	for mechanism, want := range map[profile.Mechanism]string{profile.ByPEBS: "picked at random", profile.ByIBS: "only loads that missed L1"} {
		f := newFixture(sampled("LOAD_LATENCY", 100))
		f.event("LOAD_LATENCY").Mechanism = mechanism
		f.load(30, 10, "L1", "a", f.at("f", 1))
		f.load(10, 210, "DRAM", "a", f.at("f", 1))
		says(t, eventsText(t, f.Profile), want, "mean latency of 60.0 cycles")
		f.run().Findings = []profile.Finding{{Rule: "load-latency", Message: want}}
		lacks(t, eventsText(t, f.Profile), "counts")
	}
}

func TestHotLinesLayout(t *testing.T) {
	var out strings.Builder
	if err := WriteHotLines(&out, faults().Profile, 5); err != nil {
		t.Fatal(err)
	}
	// Garwood's limits for 600, 300 and 10 are 552.9–650.0, 267.0–335.9 and 4.795–18.39.
	want := `Hottest lines by page-faults:
  share  estimate  95% interval  samples   line     function
  65.9%    60,000   55.2k–65.1k      600   app.c:3  touch
  32.9%    30,000   26.7k–33.7k      300   app.c:4  touch
   1.1%     1,000     479–1.90k       10*  app.c:8  main
  * rests on fewer than 30 samples, so it is rough.
`
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", &out, want)
	}
}

func TestFindings(t *testing.T) {
	note := profile.Finding{Rule: "skid", Severity: profile.Note, Message: strings.Repeat("word ", 40) + "\x1b[2J"}
	command := "hwprof record -e " + strings.Repeat("cycles,", 20)
	var out strings.Builder
	err := WriteFindings(&out, []profile.Finding{note, note, {Rule: "subset", Severity: profile.Error, Message: "Run: " + command}})
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if err != nil || len(lines) != 5 || lines[0] != "error (subset): Run:" || lines[1] != "    "+command {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, line := range lines[2:] {
		if len(line) > 80 || strings.Contains(line, "\x1b") {
			t.Errorf("line %q", line)
		}
	}
}

func TestCompleteCountHasNoInterval(t *testing.T) {
	f := newFixture(sampled("page-faults", 1))
	f.event("page-faults").Kind = profile.KindComplete
	f.add("page-faults", 12, f.at("touch", 1))
	out := asText(t, f.Profile, Options{Events: []string{"page-faults:sa=1"}})
	says(t, out, "share count line function 100.0% 12 app.c:1 touch")
	lacks(t, out, "95%", "rough", "*")
	if v := newReport(t, f.Profile, Options{}).Data().Rows[0].Values["page-faults"]; *v.Samples != 12 || *v.Low != 12 || *v.High != 12 || v.Few {
		t.Errorf("value = %+v", v)
	}
}

func TestPageNamesTheProgramAlone(t *testing.T) {
	f := faults()
	f.run().Command = []string{"/opt/shop", "--db", "hunter2"}
	f.run().Findings = []profile.Finding{{Rule: "lost", Message: "Try: hwprof record -e cycles /opt/shop --db hunter2"}}
	page, err := newReport(t, f.Profile, Options{}).Page(nil)
	var out strings.Builder
	if err != nil || page.Write(&out) != nil {
		t.Fatal(err)
	}
	says(t, out.String(), "<title>shop ·", "hwprof record -e cycles COMMAND")
	lacks(t, out.String(), "hunter2")
}
