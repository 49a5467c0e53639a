package report

import (
	"bytes"
	"encoding/csv"
	"math"
	"math/rand/v2"
	"runtime"
	runtimepprof "runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/profile"
)

func TestCumulativeFunctions(t *testing.T) {
	opts := Options{By: tally.ByFunction, Cumulative: true}
	says(t, asText(t, faults().Profile, opts), "910 1.1% app.c main 98.8% 90,000", "900 98.8% app.c touch")
	main := newReport(t, faults().Profile, opts).Data().Rows[0]
	if main.Function != "main" || main.Values["page-faults"].Estimate != 91000 || main.Own["page-faults"].Estimate != 1000 {
		t.Errorf("first row = %+v", main)
	}
}

func TestChoosingEventsAndRows(t *testing.T) {
	f := newFixture(sampled("cycles", 100), sampled("L1_MISS", 10))
	for line := range int64(30) {
		f.add("cycles", 100+line, f.at("spin", 1+line))
	}
	f.add("L1_MISS", 50, f.at("chase", 40))
	// The line with all the misses is the coldest by cycles, and is shown all the same.
	says(t, asText(t, f.Profile, Options{}), "fewer than 369 0 100.0% 500", "app.c:40 chase", "10 more; -n all")
	lacks(t, asText(t, f.Profile, Options{Limit: 2}), "chase", "app.c:28")
	lacks(t, asText(t, f.Profile, Options{Events: []string{"l1_miss"}}), "spin")
	if rows := newReport(t, f.Profile, Options{Events: []string{"L1_MISS", "cycles"}}).Data().Rows; len(rows) != 31 || rows[0].Function != "chase" {
		t.Errorf("%d rows, the first %+v", len(rows), rows[0])
	}
	f.event("L1_MISS").Event = "MEM_LOAD_RETIRED.L1_MISS"
	lacks(t, asText(t, f.Profile, Options{Events: []string{"MEM_LOAD_RETIRED.L1_MISS"}}), "spin")
	_, err := tryReport(f.Profile, Options{Events: []string{"L1_MIS"}})
	says(t, err.Error(), "did you mean L1_MISS?", "it has cycles, L1_MISS")
}

func TestFilesOfOneNameStayApart(t *testing.T) {
	f := newFixture(sampled("cycles", 100))
	for _, module := range []string{"parse", "emit"} {
		f.file = "/src/" + module + "/mod.rs"
		f.add("cycles", 50, f.at(module, 7))
	}
	says(t, asText(t, f.Profile, Options{}), "parse/mod.rs:7", "emit/mod.rs:7")
}

func TestMetricsAreRatiosOfSums(t *testing.T) {
	f := newFixture(sampled("cycles", 1000), sampled("instructions", 500))
	for line, samples := range map[int64][2]int64{1: {400, 200}, 2: {100, 800}, 3: {20, 0}, 4: {5, 50}} {
		f.add("cycles", samples[0], f.at("f", line))
		if samples[1] > 0 {
			f.add("instructions", samples[1], f.at("f", line))
		}
	}
	lines := newReport(t, f.Profile, Options{}).Data()
	function := newReport(t, f.Profile, Options{By: tally.ByFunction}).Data().Rows[0]
	if got := [4]float64{*lines.Metrics["CPI"], *function.Metrics["CPI"], *lines.Rows[0].Metrics["CPI"], *lines.Rows[1].Metrics["CPI"]}; got != [4]float64{1, 1, 4, 0.25} {
		t.Errorf("CPI of the run, the function and two lines = %v", got)
	}
	if ipc := lines.Rows[2].Metrics["IPC"]; ipc != nil {
		t.Errorf("a line without samples of instructions has IPC %v", *ipc)
	}

	own, err := metric.Select(nil, metric.Choice{Definitions: []string{"DOUBLE=2 * instructions / cycles", "MISSES=L1_MISS / cycles"}})
	if err != nil {
		t.Fatal(err)
	}
	out := asText(t, f.Profile, Options{Metrics: own})
	says(t, out, "MISSES not measured", "- not measured app.c:3", "10.00* not measured app.c:4")
	lacks(t, out, "CPI")
}

// phases spends 100 ms in load and then 100 ms in solve, in steps of 10 ms.
func phases() *fixture {
	f := newFixture(sampled("cycles", 100))
	f.run().Timeline, f.run().Elapsed = 10, int64(200*time.Millisecond)
	for at := int64(0); at < 200; at += 10 {
		labelled(f.add("cycles", 40, f.at([]string{"load", "solve"}[at/100], 1+at/100)), schema.LabelTime, at)
	}
	f.leaveOver("cycles", 5)
	return f
}

func TestWindow(t *testing.T) {
	for span, want := range map[string]struct {
		time        string
		load, solve float64
	}{
		"80ms:0.13s": {"80ms:130ms", 8000, 12000},
		"95ms:101ms": {"90ms:110ms", 4000, 4000},
		":100ms":     {"0s:100ms", 40000, 0},
		"190ms:":     {"190ms:", 0, 4000},
	} {
		window, err := ParseWindow(span)
		if err != nil {
			t.Fatal(err)
		}
		data := newReport(t, phases().Profile, Options{Window: &window}).Data()
		got := map[string]float64{}
		for _, row := range data.Rows {
			got[row.Function] = row.Values["cycles"].Estimate
		}
		if data.Time != want.time || got["load"] != want.load || got["solve"] != want.solve || data.Totals["cycles"].Estimate != want.load+want.solve {
			t.Errorf("%s: %v in %s, want %v", span, got, data.Time, want)
		}
	}
	says(t, asText(t, phases().Profile, Options{Window: &Window{0, 50 * time.Millisecond}}), "From 0s to 50ms", "cycles 25.0% 20,000", "100.0% 20,000")
}

func TestASpanHoldsNoMoreTimeThanItsLength(t *testing.T) {
	clock := sampled("cpu-clock", 1e6)
	clock.Unit = schema.Nanoseconds
	f := newFixture(clock)
	f.run().Timeline, f.run().CPUs = 50, 1
	labelled(f.add("cpu-clock", 10, f.at("f", 1)), schema.LabelTime, 0)
	f.leaveOver("cpu-clock", 5e9)
	// Garwood's upper limit for 10 is 18.39, and 40 ms of the span have no sample.
	says(t, asText(t, f.Profile, Options{Window: &Window{0, 50 * time.Millisecond}}), "4.79ms–58.4ms 10* app.c:1")
	says(t, asText(t, f.Profile, Options{}), "4.79ms–5.02s")
}

func TestBadWindows(t *testing.T) {
	for _, span := range []string{"", "1s", "1:2", "2s:1s", "1s:1s", "-1s:1s", "1s:2s:3s", "1,5s:2s"} {
		if _, err := ParseWindow(span); err == nil {
			t.Errorf("%q was accepted", span)
		}
	}
	late := Options{Window: &Window{time.Second, openEnd}}
	_, err := tryReport(phases().Profile, late)
	says(t, err.Error(), "the recording ends at 200ms")
	_, err = tryReport(faults().Profile, late)
	says(t, err.Error(), "record with --timeline")
}

func FuzzParseWindow(f *testing.F) {
	for _, span := range []string{"1s:2.5s", ":2s", "300ms:", "2562047h:"} {
		f.Add(span)
	}
	f.Fuzz(func(t *testing.T, span string) {
		if window, err := ParseWindow(span); err == nil {
			if again, err := ParseWindow(window.String()); err != nil || again != window {
				t.Errorf("%q is %s, which reads as %s, %v", span, window, again, err)
			}
		}
	})
}

func TestSource(t *testing.T) {
	lines := slices.Repeat([]string{"cold();"}, 30)
	lines[0], lines[9], lines[24] = "void walk(void) {", "\tsum += a[j][i];", "\tb[i] = 0;"
	f := newFixture(sampled("L1_MISS", 100), sampled("stores", 100)).withSource(t, lines...)
	f.add("L1_MISS", 600, f.at("walk", 10))
	f.add("stores", 10, f.at("walk", 25))
	f.Pprof.Function[0].StartLine = 1
	f.add("L1_MISS", 40, f.at("edited", 99))
	f.file = "/moved/away.c"
	f.add("L1_MISS", 30, f.at("gone", 5))
	f.add("L1_MISS", 20, f.at("stripped", 0))
	says(t, asText(t, f.Profile, Options{Source: true}),
		"1 │ void walk(void) { … │ 7 │ cold();",
		"60.0k ±9% 600 <369 10 │ sum += a[j][i];",
		"<369 1.00k 470–1.9k 10* 25 │ b[i] = 0;",
		"has changed since the build: it has no line 99",
		"/moved/away.c is missing; if it has moved, give --source-map", "3.00k ±43% 30 <369 5 │",
		"has no source lines; build it with -g",
		"A line without samples had fewer than 369 L1_MISS")
	if listed := newReport(t, f.Profile, Options{Source: true}).Data().Source[0]; listed.Lines[4].Line != 10 || listed.Lines[4].Values["L1_MISS"].Estimate != 60000 {
		t.Errorf("listing = %+v", listed)
	}
}

func TestInlinedCodeNamesItsHost(t *testing.T) {
	f := newFixture(sampled("cycles", 100)).withSource(t, "int dot(void) {", "\treturn a * b;", "}", "void solve(void) { dot(); }", "void check(void) { dot(); }")
	inlined := func(host string, line int64) *pprof.Location {
		lines := slices.Concat(f.at("dot", 2).Line, f.at(host, line).Line)
		f.Pprof.Location = append(f.Pprof.Location, &pprof.Location{ID: uint64(len(f.Pprof.Location) + 1), Line: lines})
		return f.Pprof.Location[len(f.Pprof.Location)-1]
	}
	f.add("cycles", 100, inlined("solve", 4))
	says(t, asText(t, f.Profile, Options{}), "app.c:2 dot (inlined in solve)")
	out := asText(t, f.Profile, Options{Source: true})
	says(t, out, "3 │ }", "--cum adds it")
	lacks(t, out, "void solve")
	f.add("cycles", 100, inlined("check", 5))
	lacks(t, asText(t, f.Profile, Options{}), "inlined")
}

func TestAFunctionWithLinesInOtherFiles(t *testing.T) {
	f := newFixture(sampled("cycles", 100))
	add := func(name, file string, line, samples int64) {
		function := &pprof.Function{ID: uint64(len(f.Pprof.Function) + 1), Name: name, Filename: file, StartLine: 2}
		location := &pprof.Location{ID: function.ID, Line: []pprof.Line{{Function: function, Line: line}}}
		f.Pprof.Function, f.Pprof.Location = append(f.Pprof.Function, function), append(f.Pprof.Location, location)
		f.add("cycles", samples, location)
	}
	add("sieve", "/std/range.rs", 772, 500)
	add("sieve", "/src/primes.rs", 4, 400)
	add("helper", "/src/cases.h", 3, 100)
	add("helper", "/src/a.c", 9, 200)
	add("helper", "/src/b.c", 9, 50)
	says(t, asText(t, f.Profile, Options{By: tally.ByFunction}), "900 primes.rs sieve", "300 a.c helper", "50 b.c helper")
	says(t, asText(t, f.Profile, Options{}), "500 range.rs:772 sieve")
	says(t, asText(t, f.Profile, Options{Source: true}), "900 all", "400 4 │", "500 772 │ (in range.rs)")

	add("sieve", "/std/backtrace.rs", 0, 70)
	add("sieve", "/std/const_ptr.rs", 0, 10)
	says(t, asText(t, f.Profile, Options{}), "80 primes.rs sieve")
	lacks(t, asText(t, f.Profile, Options{Source: true}), "backtrace.rs", "const_ptr.rs")
}

func TestLongNamesLoseTheirArguments(t *testing.T) {
	const str = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	for name, want := range map[string]string{
		"std::vector<int>::push_back":                                              "std::vector<int>::push_back",
		"std::less<" + str + " >::operator()":                                      "std::less<std::basic_string<…> >::operator()",
		"std::map<" + str + ", " + str + ", " + str + " >::operator[]":             "std::map<…>::operator[]",
		"std::pair<" + str + ", " + str + ", " + str + " >::operator<":             "std::pair<…>::operator<",
		"<core::slice::iter::Iter<some::long::Item> as iter::Iterator>::next":      "<core::slice::iter::Iter<…> as iter::Iterator>::next",
		"slices.SortFunc[go.shape.[]main.OrderLine,go.shape.struct { Price int }]": "slices.SortFunc[…]",
		"list<" + str + ", " + str + ", " + str + " >::Node.rows[3].key[]":         "list<…>::Node.rows[3].key[]",
		"unpaired<" + str: "unpaired<" + str,
	} {
		if got := ShortName(name); got != want {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
}

func TestGoNamesLoseTheirModulePath(t *testing.T) {
	for name, want := range map[string]string{
		"example.com/shop/internal/stock.(*Shelf).Take":                "stock.(*Shelf).Take",
		"example.com/shop/v2.Order.price":                              "shop/v2.Order.price",
		"example.com/shop/v2/cart.Sum.func1":                           "cart.Sum.func1",
		"gopkg.in/yaml%2ev3.Marshal":                                   "yaml%2ev3.Marshal",
		"example.com/a/set.Of[*example.com/b.Row,example.com/b.Key].n": "set.Of[*b.Row,b.Key].n",
		"func(chan example.com/b.Row) example.com/b.Key":               "func(chan b.Row) b.Key",
		"encoding/json.Marshal":                                        "encoding/json.Marshal",
		"py::dumps:/usr/lib/python3.12/json/encoder.py":                "py::dumps:/usr/lib/python3.12/json/encoder.py",
		"money::operator/.cold":                                        "money::operator/.cold",
	} {
		if got := ShortName(name); got != want {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
}

func TestUnattributedIsExplained(t *testing.T) {
	f := faults()
	lacks(t, asText(t, f.Profile, Options{}), "Unattributed:")
	f.leaveOver("page-faults", 91000-57)
	says(t, asText(t, f.Profile, Options{}), "60,000 55.2k–156k", "Unattributed: 50.0% of page-faults")
	says(t, asText(t, f.Profile, Options{Source: true}), "60.0k 55k–160k 600", "Unattributed: 50.0% of page-faults")
}

func TestLatencyBySourceAndVariable(t *testing.T) {
	f := newFixture(sampled("LOAD_LATENCY", 100))
	f.load(300, 5, "L1", "table", f.at("f", 1))
	f.load(60, 200, "DRAM", "table", f.at("f", 1))
	f.load(40, 300, "DRAM", "[heap]", f.at("f", 2))
	// DRAM: (60×200 + 40×300) ÷ 100. table: (300×5 + 60×200) ÷ 360. All latency: 25,500.
	says(t, asText(t, f.Profile, Options{}), "240.0 94.1% DRAM", "5.0 5.9% L1", "37.5 52.9% table", "300.0 47.1% [heap]", "37.5 app.c:1", "300.0 app.c:2")
	r := newReport(t, f.Profile, Options{})
	histogram, _ := r.latencyChart(r.breakdowns()[0])
	if bars := histogram.Bars; len(bars) != 7 || bars[0].Tick != "4–7" || bars[0].Heights[0] != 100 || bars[5].Heights[1] != 20 {
		t.Errorf("histogram = %+v", histogram)
	}
}

func rankOf(rank int, solve, wait int64) *fixture {
	f := newFixture(sampled("cycles", 100))
	f.run().Rank = &rank
	labelled(f.add("cycles", solve, f.at("solve", 1)), schema.LabelRank, int64(rank))
	labelled(f.add("cycles", wait, f.at("wait", 2)), schema.LabelRank, int64(rank))
	return f
}

func TestImbalanceHiddenByWaiting(t *testing.T) {
	p := merged(t, rankOf(0, 200, 500), rankOf(1, 200, 500), rankOf(2, 600, 100), rankOf(3, 200, 500))
	says(t, asText(t, p, Options{}), "70,000 (rank 0) +0.0% within noise cycles", "20,000 (rank 0) 30,000 60,000 (rank 2) +100.0% cycles in solve")
	lacks(t, asText(t, rankOf(0, 1, 1).Profile, Options{}), "ranks")
}

func TestEvenRanksAreSeldomCalledUneven(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() int64 { return int64(math.Round(400 + 20*random.NormFloat64())) }
	alarms := 0
	for range 200 {
		var ranks []*fixture
		for rank := range 16 {
			ranks = append(ranks, rankOf(rank, draw(), draw()))
		}
		spreads := newReport(t, merged(t, ranks...), Options{Metrics: oneMetric(t)}).Data().Ranks
		if slices.ContainsFunc(spreads, func(s Spread) bool { return s.Function != "" && s.Significant }) {
			alarms++
		}
	}
	if alarms > 10 {
		t.Errorf("%d of 200 even jobs have an uneven function", alarms)
	}
}

func TestCSV(t *testing.T) {
	f := newFixture(sampled("cycles", 100), sampled("stores", 100))
	f.add("cycles", 10, f.at(`=SUM(1,"2")`, 3))
	f.add("stores", 10, f.at("f", 4))
	var out bytes.Buffer
	if err := newReport(t, f.Profile, Options{}).WriteCSV(&out); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(&out).ReadAll()
	if err != nil || len(records) != 3 {
		t.Fatal(records, err)
	}
	for i, want := range []string{
		"function|file|line|cycles|cycles samples|cycles low|cycles high|stores|stores samples|stores low|stores high",
		`'=SUM(1,"2")|/src/app.c|3|1000|10|479|1840||0|0|369`,
	} {
		if got := strings.Join(records[i], "|"); got != want {
			t.Errorf("record %d = %s, want %s", i, got, want)
		}
	}
}

var retained [][]byte

//go:noinline
func retain() { retained = append(retained, make([]byte, 64<<20)) }

func TestGoHeapProfileHasNoIntervals(t *testing.T) {
	retain()
	retained = nil
	runtime.GC()
	var stored bytes.Buffer
	if err := runtimepprof.Lookup("allocs").WriteTo(&stored, 0); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Read(&stored)
	if err != nil {
		t.Fatal(err)
	}
	rows := newReport(t, p, Options{By: tally.ByFunction}).Data().Rows
	i := slices.IndexFunc(rows, func(row Row) bool { return strings.HasSuffix(row.Function, ".retain") })
	if i < 0 || rows[i].Values["alloc_space"].Estimate < 64<<20 || rows[i].Values["alloc_space"].Low != nil {
		t.Errorf("rows = %+v", rows)
	}
	lacks(t, asText(t, p, Options{}), "95%", "estimate\n")
	p.Pprof.DefaultSampleType = ""
	if first := newReport(t, p, Options{}).Data().Events[0].Name; first != "inuse_space" {
		t.Errorf("without a default, %s comes first", first)
	}
}

func TestAChosenMetricAlwaysHasAColumn(t *testing.T) {
	var opts Options
	for _, definition := range []string{"ABSENT=cycles / page-faults", "EITHER=first(page-faults, 7)"} {
		m, err := metric.Select(nil, metric.Choice{Definitions: []string{definition}})
		if err != nil {
			t.Fatal(err)
		}
		opts.Metrics = append(opts.Metrics, m...)
	}
	var out strings.Builder
	if err := newReport(t, faults().Profile, opts).WriteCSV(&out); err != nil {
		t.Fatal(err)
	}
	says(t, out.String(), ",ABSENT,EITHER", ",not measured,60000")
}
