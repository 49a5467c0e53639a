package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/tally"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/profile"
)

// callsIntoLibc has 1,000 samples, most of them under libc.
func callsIntoLibc() *fixture {
	f := newFixture(sampled("cycles", 1))
	app, libc := &pprof.Mapping{ID: 1, File: "/bin/app"}, &pprof.Mapping{ID: 2, File: "/lib/libc.so.6"}
	f.Pprof.Mapping = []*pprof.Mapping{app, libc}
	in := func(m *pprof.Mapping, function string, line int64) *pprof.Location {
		location := f.at(function, line)
		location.Mapping = m
		return location
	}
	start := []*pprof.Location{in(app, "main", 9), in(libc, "__libc_start_main", 1), in(app, "_start", 0)}
	add := func(samples int64, thread string, stack ...*pprof.Location) *pprof.Sample {
		s := f.add("cycles", samples, stack...)
		s.Label[schema.LabelThread], s.Label[schema.LabelProcess] = []string{thread}, []string{"app"}
		return s
	}
	under := func(stack ...*pprof.Location) []*pprof.Location { return slices.Concat(stack, start) }
	inner, malloc := in(libc, "_int_malloc", 1), in(libc, "__libc_malloc", 1)
	add(400, "main", under(inner, malloc, in(app, "grow", 3))...)
	add(200, "main", under(in(app, "compare", 5), in(libc, "qsort", 1), in(app, "order", 7))...).Label[schema.LabelField] = []string{"item.key"}
	add(150, "worker", inner, f.at(schema.MissingCallers, 0), in(app, "work", 11))
	add(100, "main", under(f.at(schema.Kernel, 0), in(libc, "write", 1), in(app, "save", 13))...)
	add(80, "main", under(in(app, "grow", 3))...)
	add(70, "main", f.at(schema.Kernel, 0), in(libc, "exit", 1), start[1], start[2])
	return f
}

func TestCharge(t *testing.T) {
	for _, c := range []struct {
		opts Options
		want string
	}{
		{Options{}, "grow 480 malloc, compare 200, _int_malloc 150, save 100 write, exit 70 [kernel]"},
		{Options{Charge: tally.ChargeLeaf}, "_int_malloc 550, compare 200, [kernel] 170, grow 80"},
		{Options{Hide: regexp.MustCompile("^(grow|compare)$")}, "main 480 grow, order 200 qsort, _int_malloc 150, save 100 write, exit 70 [kernel]"},
		{Options{Focus: regexp.MustCompile("malloc")}, "grow 400 malloc, _int_malloc 150"},
		{Options{Cumulative: true, Limit: 4}, "main 780, grow 480 malloc, compare 200, order 200"},
		{Options{Cumulative: true, Limit: 3, Charge: tally.ChargeLeaf}, "main 780, _int_malloc 550, grow 480"},
		{Options{By: tally.ByThread}, "main 850, worker 150"},
		{Options{By: tally.ByObject}, "/lib/libc.so.6 550, /bin/app 280, [kernel] 170"},
		{Options{By: tally.ByObject, Charge: tally.ChargeOwn}, "/bin/app 780, /lib/libc.so.6 220"},
	} {
		var got []string
		for _, row := range newReport(t, callsIntoLibc().Profile, c.opts).Data().Rows {
			name := row.Function + row.Thread + row.Object
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %v %s", name, row.Values["cycles"].Estimate, row.In)))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%+v gives %q, want %s", c.opts, got, c.want)
		}
	}
}

func TestRowsSayWhereTheTimeWent(t *testing.T) {
	p := callsIntoLibc().Profile
	var summary, page strings.Builder
	if err := WriteHotLines(&summary, p, 5); err != nil {
		t.Fatal(err)
	}
	for _, out := range []string{summary.String(), asText(t, p, Options{})} {
		says(t, out, "app.c:3 grow 83% in malloc", "app.c:5 item.key compare", "app.c:13 save in write", "exit in the kernel")
	}
	says(t, asText(t, p, Options{Source: true}), "└ 83% in malloc")
	html, err := newReport(t, p, Options{}).Page(nil)
	if err != nil || html.Write(&page) != nil {
		t.Fatal(err)
	}
	says(t, page.String(), "83% in malloc", "item.key")
	if _, err := tryReport(p, Options{Focus: regexp.MustCompile("mallok")}); err == nil {
		t.Error("a focus that matches nothing is no error")
	}
}

func TestRowsOfWaitsSayWhatWasPreemption(t *testing.T) {
	f := callsIntoLibc()
	for i, state := range []string{schema.WaitPreempted, schema.WaitPreempted, schema.WaitBlocked, schema.WaitBlocked, schema.WaitBlocked} {
		f.Pprof.Sample[i].Label[schema.LabelWait] = []string{state}
	}
	out := asText(t, f.Profile, Options{})
	says(t, out, "grow 83% in malloc, 83% preempted", "compare preempted")
	lacks(t, out, "write, ")
	if got := newReport(t, f.Profile, Options{}).Data().Rows[0].Preempted; got != 400.0/480 {
		t.Errorf("%v of the first row is preempted", got)
	}
}

func TestAdviceOnACallerIsLeftOutOnlyIfItsOwnFileHasAWarning(t *testing.T) {
	for warned, wantAdvice := range map[string]bool{"/bin/app": false, "/bin/app2": true} {
		f := callsIntoLibc()
		for _, location := range f.Pprof.Location {
			location.Line[0].Line, location.Line[0].Function.Filename = 0, ""
		}
		f.Runs[0].Findings = []profile.Finding{{Rule: rule.Symbols.ID(), Subject: warned, Message: warned + " is stripped"}}
		var out strings.Builder
		if err := WriteHotLines(&out, f.Profile, 5); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(out.String(), "/bin/app has no source lines") != wantAdvice {
			t.Errorf("with a warning about %s:\n%s", warned, &out)
		}
	}
}

// The first release did not mark the callers that a frame-pointer chain skips above the leaf.
func TestUnmarkedChainsAreNotTrusted(t *testing.T) {
	f := callsIntoLibc()
	f.run().CallGraph = "fp"
	if top := newReport(t, f.Profile, Options{}).Data().Rows[0]; top.Function != "_int_malloc" || top.Values["cycles"].Estimate != 550 {
		t.Errorf("the top row is %+v", top)
	}
}

func TestRoutineNotesTakeOneLine(t *testing.T) {
	var out strings.Builder
	long := strings.Repeat("word ", 20) + "end. More."
	err := WriteSummaryFindings(&out, []profile.Finding{{Rule: "skid", Severity: profile.Note, Message: long}, {Rule: "lost", Severity: profile.Warning, Message: long}})
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if err != nil || len(lines) != 3 || !strings.HasSuffix(lines[1], "More.") || lines[2] != "note (skid): "+strings.TrimSuffix(long, ". More.") {
		t.Errorf("%v\n%s", err, &out)
	}
}
