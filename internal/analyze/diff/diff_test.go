package diff_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/show/diffview"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/profile"
)

func simulated(counts ...int64) fixture {
	f := misses(1, counts...)
	f.Pprof.SampleType[0].Type, f.run().Events[0].Name, f.run().Source = "L1_MISS.simulated", "L1_MISS.simulated", profile.Simulated
	f.run().Threaded = new(false)
	return f
}

// foreign is a profile with values, but no sample counts or metadata.
func foreign(values ...int64) fixture {
	f := misses(1, values...)
	f.Runs, f.Pprof.SampleType[1].Type = nil, "other"
	return f
}

func TestText(t *testing.T) {
	out := asText(t, compare(t, misses(100, 600, 300, 50), misses(200, 300, 300, 0, 40), diff.Options{}))
	says(t, out, "Totals: exact counts", "95,000 128,000 +34.7% exact L1_MISS", "By line: 3 of 4 rows changed beyond noise",
		"30,000 60,000 +100.0%", "more app.c:2 walk", "no samples 8,000 new", "5,000 no samples -100.0%", "less app.c:3")
	if strings.Contains(out, "app.c:1") {
		t.Errorf("the unchanged line is listed:\n%s", out)
	}
	says(t, asText(t, compare(t, misses(100, 600, 300), misses(100, 610, 900), diff.Options{Limit: 2})), "noise app.c:1")
	says(t, asText(t, compare(t, misses(100, 600, 300), misses(100, 900, 900), diff.Options{Limit: 1})), "the largest 1", "app.c:2")
}

func TestFilesOfASideAreRuns(t *testing.T) {
	elsewhere := func(f fixture) { f.Pprof.Function[0].Filename = "/runner7/app.c" }
	base := save(t, misses(100, 1000), misses(50, 2020).with(elsewhere), repeats(t, misses(100, 990), misses(100, 1000)))
	c, err := diff.Files(base, save(t, misses(100, 2000), misses(100, 2010), misses(100, 1990)), diff.Options{KeepStacks: true})
	if err != nil {
		t.Fatal(err)
	}
	if d := c.Data(); d.Base.Runs != 4 || len(d.Rows) != 1 || d.Rows[0].Base != 100000 || d.Rows[0].New != 200000 || !d.Rows[0].Significant || len(d.Findings) > 0 {
		t.Errorf("got %+v", d)
	}
	if samples := c.Difference().Pprof.Sample; len(samples) != 2 || samples[0].Value[0] != 200000 || samples[1].Value[0] != -100000 {
		t.Errorf("the difference has %+v", samples)
	}
	if _, err := diff.Files(append(base, base[0]), base, diff.Options{}); err == nil {
		t.Error("one run counted twice")
	}
}

// Runs that each measured other events are no repeats of one another.
func TestPasses(t *testing.T) {
	passes := func(loads int64) fixture {
		return repeats(t, misses(100, 500), newRun(100, "LOADS").add(0, loads, 1, "walk"))
	}
	says(t, asText(t, compare(t, passes(1000), passes(2000), diff.Options{})), "50,000 50,000 0.0% exact L1_MISS", "100,000 200,000 +100.0% exact LOADS")
}

func TestGate(t *testing.T) {
	inexact := func(f fixture) { f.run().Events[0].CountKind = profile.Scaled }
	for name, c := range map[string]struct {
		base, next fixture
		fails      bool
	}{
		"exactly at the threshold":   {misses(1, 100), misses(1, 105), false},
		"exactly above it":           {misses(1, 100), misses(1, 106), true},
		"above it, but not surely":   {misses(1, 1000).with(inexact), misses(1, 1100).with(inexact), false},
		"surely above it":            {misses(1, 1000).with(inexact), misses(1, 1200).with(inexact), true},
		"lower":                      {misses(1, 200), misses(1, 100), false},
		"from zero":                  {misses(1), misses(1, 3), true},
		"zero in both":               {misses(1), misses(1), false},
		"in what no sample explains": {misses(1, 100), misses(1, 100).unattributed(schema.BelowSAV, 10), true},
		"simulated":                  {simulated(100), simulated(106), true},
		"within the spread":          {repeats(t, misses(1, 900), misses(1, 1100)), repeats(t, misses(1, 1100), misses(1, 1300)), false},
		"beyond the spread":          {repeats(t, misses(1, 999), misses(1, 1001)), repeats(t, misses(1, 1199), misses(1, 1201)), true},
		"one run against two":        {repeats(t, misses(1, 900), misses(1, 1100)), misses(1, 1200), false},
	} {
		if failures := diffview.Failures(compare(t, c.base, c.next, gates(t, "l1_miss > 5%"))); (len(failures) > 0) != c.fails {
			t.Errorf("%s: failures are %q", name, failures)
		}
	}
}

func TestFocus(t *testing.T) {
	program := func(parse, draw int64) fixture {
		return newRun(100, "L1_MISS").add(0, parse, 1, "copy", "parse.isra.0", "main").add(0, draw, 1, "copy", "draw", "main")
	}
	for pattern, fails := range map[string]bool{"^parse$": true, `isra`: true, "draw": false, "main": false, `app\.c`: false} {
		opts := gates(t, "L1_MISS>5%")
		opts.Focus = regexp.MustCompile(pattern)
		if c := compare(t, program(1000, 9000), program(2000, 8000), opts); (len(diffview.Failures(c)) > 0) != fails {
			t.Errorf("--focus %s:\n%s", pattern, asText(t, c))
		}
	}
}

func TestStolenTimeIsNoChange(t *testing.T) {
	c := compare(t, misses(1, 5000), misses(1, 5000).unattributed(schema.StolenTime, 3000), gates(t, "L1_MISS>5%"))
	if v := c.Verdicts[0]; v.Failed || v.Change.Relative != 0 {
		t.Errorf("%+v", v.Change)
	}
}

// In each case the work under parse stays or doubles, and one side cannot show it.
func TestAGateNeedsItsFocusOnBothSides(t *testing.T) {
	before := func() fixture { return newRun(100, "L1_MISS").add(0, 1000, 1, "copy", "parse", "main") }
	renamed := func() fixture { return newRun(100, "L1_MISS").add(0, 2000, 1, "copy", "read", "main") }
	flat := newRun(100, "L1_MISS").add(0, 1900, 1, "copy").add(0, 100, 1, "parse").with(func(f fixture) { f.run().CallGraph = "none" })
	for want, sides := range map[string][2]fixture{
		"nothing in the new profile":        {before(), renamed()},
		"nothing in the base profile":       {renamed(), newRun(100, "L1_MISS").add(0, 2000, 1, "copy", "parse", "main")},
		"only the base profile has callers": {before(), flat},
	} {
		opts := gates(t, "L1_MISS>5%")
		opts.Focus = regexp.MustCompile("^parse$")
		if err := compare(t, sides[0], sides[1], opts).Refused(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAGateJudgesAFocusThatTheTotalFollowsToZero(t *testing.T) {
	mended := func() fixture { return newRun(100, "L1_MISS").add(0, 500, 1, "draw", "main") }
	slow := func() fixture { return mended().add(0, 1000, 1, "parse", "main") }
	opts := gates(t, "L1_MISS>5%")
	opts.Focus = regexp.MustCompile("^parse$")
	for fails, sides := range map[bool][2]fixture{false: {slow(), mended()}, true: {mended(), slow()}} {
		if v := compare(t, sides[0], sides[1], opts).Verdicts[0]; v.Refusal != "" || v.Failed != fails {
			t.Errorf("failed: %v, want %v; %s", v.Failed, fails, v.Refusal)
		}
	}
}

func TestGateSyntax(t *testing.T) {
	for text, want := range map[string]float64{"a>5%": 0.05, " cycles:k > +2.5 % ": 0.025, "cpu/event=0xd1,umask=0x08/>.5%": 0.005, "a>-10%": -0.1} {
		if g, err := diff.ParseGate(text); err != nil || g.Threshold != want {
			t.Errorf("%q: %+v, %v", text, g, err)
		}
	}
	for _, text := range []string{"", "a", ">5%", "a>", "a>5", "a<5%", "a>=5%", "a>NaN%", "a>Inf%", "a>5%%", "a>5,5%", "a>5%,b>5%", "a>>5%", "a>1e999%"} {
		if _, err := diff.ParseGate(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestEventNames(t *testing.T) {
	f := newRun(100, "L1_MISS", "cycles:k", "cycles", "mine").add(0, 5, 1, "walk")
	f.run().Events[0].Event = "MEM_LOAD_UOPS_RETIRED.L1_MISS"
	for typed, want := range map[string]string{
		"l1_miss": "L1_MISS", "L1_MISS:sa=2000:pp": "L1_MISS", "mem_load_uops_retired.l1_miss": "L1_MISS",
		"cycles:freq=99:k": "cycles:k", "cycles:sa=9": "cycles", "r08d1:name=mine": "mine", "L1_MISS:k": "", "L1_MISS,cycles": "",
	} {
		c, err := tryCompare(f, f, diff.Options{Events: []string{typed}})
		if (err != nil) != (want == "") || err == nil && c.Totals(false)[0].Event != want {
			t.Errorf("%s: got %+v, %v; want %q", typed, c, err, want)
		}
	}
}

// Samples can stand for more than was counted, and no negative sample takes that back.
func TestExactTotalIsTheCount(t *testing.T) {
	counted := func(samples int64, count uint64) fixture {
		return misses(100, samples).with(func(f fixture) { f.run().Events[0].Counted = &count })
	}
	out := asText(t, compare(t, counted(100, 9_900), counted(110, 10_296), gates(t, "L1_MISS>5%")))
	says(t, out, "9,900 10,296 +4.0% exact", "pass:")
	says(t, asText(t, compare(t, repeats(t, counted(10, 900), counted(10, 950)), counted(10, 925), diff.Options{})), "925 925 0.0%")
}

func TestNoSamplesIsNoZero(t *testing.T) {
	f := newRun(100, "L1_MISS", "LOADS").add(0, 50, 1, "walk").add(1, 50, 1, "draw")
	opts := gates(t, "LOADS>5%")
	opts.Focus = regexp.MustCompile("walk")
	c := compare(t, f, f, opts)
	says(t, asText(t, c), "no samples no samples ? unknown LOADS", "pass: LOADS under walk has no samples in either profile")
	if change := c.Data().Gates[0].Change; change != nil {
		t.Errorf("the change is %v, want null", *change)
	}
}

// The new build has samples only in the included part.
func TestFunctionWithLinesInTwoFiles(t *testing.T) {
	program := func(own, included int64) fixture {
		f := newRun(100, "L1_MISS").add(0, own, 11, "walk").add(0, included, 1, "part")
		f.functions["part"].Name, f.functions["part"].Filename = "walk", "/src/body.inc"
		for _, function := range f.functions {
			function.StartLine = 10
		}
		return f
	}
	rows := compare(t, program(30, 70), program(0, 100), diff.Options{By: "function"}).Data().Rows
	if len(rows) != 1 || rows[0].File != "/src/app.c" || rows[0].Base != 10000 || rows[0].New != 10000 {
		t.Errorf("got %+v", rows)
	}
}

func TestSimulatedCounts(t *testing.T) {
	c := compare(t, simulated(1_000_000, 131_072, 200), simulated(1_000_400, 1_048_576, 900), diff.Options{})
	if rows := marked(c); len(rows) != 1 || *rows[0].Low != 7 || *rows[0].High != 7 || len(c.Findings) > 0 {
		t.Errorf("marked %+v, with %+v", rows, c.Findings)
	}
}

func TestFindings(t *testing.T) {
	for rule, change := range map[string]func(fixture){
		"":                  func(f fixture) { f.run().Command = []string{"/another/folder/app"} },
		"different-cpu":     func(f fixture) { f.run().CPU = "AuthenticAMD-25-11" },
		"different-command": func(f fixture) { f.run().Command = []string{"./app", "--large"} },
		"different-source":  func(f fixture) { f.run().Source = profile.Imported },
		"different-event":   func(f fixture) { f.run().Events[0].Event = "L1D.REPLACEMENT" },
		"throttled":         func(f fixture) { f.run().Events[0].Throttled = 3 },
		"different-runs": func(f fixture) {
			f.Runs, f.Pprof.Sample[0].Label = append(f.Runs, misses(100).Runs...), nil
		},
	} {
		var rules []string
		for _, f := range compare(t, misses(100, 500).with(inHardware), misses(100, 500).with(inHardware).with(change), diff.Options{}).Findings {
			rules = append(rules, f.Rule)
		}
		if want := strings.Fields(rule + " one-run"); !slices.Equal(rules, want) {
			t.Errorf("findings are %v, want %v", rules, want)
		}
	}
	terse := misses(100, 5).with(func(f fixture) { f.run().Events[0].Mechanism, f.run().Events[0].Unit = "", "" })
	says(t, asText(t, compare(t, terse, terse, diff.Options{})), "spread between runs is unknown")
	says(t, asText(t, compare(t, repeats(t, misses(100, 5), misses(100, 6)), misses(100, 5), diff.Options{})), "few-runs")
	two := newRun(100, "L1_MISS", "LOADS").add(0, 5, 1, "walk")
	says(t, asText(t, compare(t, misses(100, 5), two, diff.Options{})), "Only the new profile measured LOADS")
	says(t, asText(t, compare(t, foreign(100), foreign(900), diff.Options{})), "+800.0% unknown", "no sample counts behind")
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string]struct {
		base, next fixture
		opts       diff.Options
	}{
		"no common event":      {misses(100, 5), newRun(100, "LOADS"), diff.Options{}},
		"the new one nothing":  {misses(100, 5), misses(100, 5).with(func(f fixture) { f.run().Events[0].NeverRan = true }), diff.Options{}},
		"with a simulated one": {misses(100, 5), simulated(500), diff.Options{}},
		"or neither":           {misses(100, 5), misses(1, 500).with(func(f fixture) { f.run().Source = profile.Simulated }), diff.Options{}},
		"has it in bytes":      {misses(100, 5), misses(100, 5).with(func(f fixture) { f.Pprof.SampleType[0].Unit = "bytes" }), diff.Options{}},
		"new.pb.gz is empty":   {foreign(5), foreign(), diff.Options{}},
		"is the difference of": {foreign(5, -5), foreign(5), diff.Options{}},
		"they share L1_MISS":   {misses(100, 5), misses(100, 5), diff.Options{Events: []string{"LOADS"}}},
	} {
		if _, err := tryCompare(c.base, c.next, c.opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Any two profiles give every format, rows that sum to the totals, and a difference that does too.
func TestSumsHold(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		var sides [2]fixture
		var means [2]float64
		for n := range sides {
			var runs []fixture
			sav, count := rapid.Int64Range(1, 1e7).Draw(r, "sav"), rapid.IntRange(1, 3).Draw(r, "runs")
			for range count {
				samples := rapid.SliceOfN(rapid.Int64Range(0, 1e7), 1, 5).Draw(r, "samples")
				samples[0]++
				runs = append(runs, misses(sav, samples...))
				for _, s := range samples {
					means[n] += float64(s*sav) / float64(count)
				}
			}
			sides[n] = repeats(t, runs...)
		}
		c := compare(t, sides[0], sides[1], diff.Options{KeepStacks: true})
		var inRows, inDifference float64
		for _, row := range c.Data().Rows {
			inRows += row.New - row.Base
			if row.Low == nil || row.Change != nil && (*row.Low > *row.Change || row.High != nil && *row.High < *row.Change) {
				r.Fatalf("the interval misses the change: %s", asText(t, c))
			}
		}
		difference := c.Difference().Pprof
		for _, s := range difference.Sample {
			inDifference += float64(s.Value[0])
		}
		if want := means[1] - means[0]; max(inRows-want, want-inRows, inDifference-want, want-inDifference) > 2 || difference.CheckValid() != nil {
			r.Fatalf("the rows sum to %f and the difference to %f, want %f", inRows, inDifference, want)
		}
		if err := json.NewEncoder(io.Discard).Encode(c.Data()); err != nil || strings.Contains(asText(t, c), "NaN") {
			r.Fatalf("%v\n%s", err, asText(t, c))
		}
	})
}

// Whatever the reader accepts is compared or refused, without a panic.
func FuzzCompare(f *testing.F) {
	for _, seed := range []fixture{misses(100, 600, 30).unattributed(schema.Lost, 5), simulated(5, 7), foreign(1, 2)} {
		var packed, plain bytes.Buffer
		_ = seed.Write(&packed) // buffers cannot fail
		r, _ := gzip.NewReader(&packed)
		_, _ = plain.ReadFrom(r)
		f.Add(plain.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := profile.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, base := range []fixture{{Profile: p}, misses(7, 90, 0, 4)} {
			c, err := tryCompare(base, fixture{Profile: p}, diff.Options{KeepStacks: true})
			if err != nil {
				continue
			}
			if err := errors.Join(diffview.WriteText(io.Discard, c), json.NewEncoder(io.Discard).Encode(c.Data()), c.Difference().Pprof.CheckValid()); err != nil {
				t.Fatal(err)
			}
		}
	})
}
