package report

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/pagetest"
	"github.com/hwprof/hwprof/profile"
)

const markup = `</td></script><script>document.title="ran"</script><img src=x onerror='document.title="ran"'>`

// everything has something for each part of the page but top-down.
func everything(t *testing.T) *fixture {
	f := newFixture(sampled("LOAD_LATENCY", 100), sampled("stores", 100))
	f.withSource(t, "void walk(void) {", "\tsum += a[j][i];", "\tsum += b[i];", "}", markup)
	f.run().Command, f.run().Timeline = []string{"./app", markup}, 10
	f.run().Findings = []profile.Finding{{Rule: "skid", Severity: profile.Warning, Message: markup}}
	for step := range int64(30) {
		labelled(f.load(30, 5+step, "L1", "b", f.at("walk", 3)), schema.LabelTime, 10*step)
		labelled(f.load(3, 200+10*step, "DRAM", markup, f.at("walk", 2)), schema.LabelTime, 10*step)
	}
	labelled(f.load(100, 14, "L2", "b", f.at(markup, 5)), schema.LabelTime, 100)
	labelled(f.add("stores", 70, f.at(markup, 5)), schema.LabelTime, 100)
	return f
}

func openPage(t *testing.T, b pagetest.Browser, p *profile.Profile) {
	t.Helper()
	page, err := newReport(t, p, Options{}).Page(nil)
	path := filepath.Join(t.ArtifactDir(), p.Pprof.SampleType[0].Type+".html")
	if err == nil {
		err = page.Save(t.Context(), outfile.Target{Path: path, Kind: outfile.Page})
	}
	if err != nil {
		t.Fatal(err)
	}
	b.Open(path)
}

// visible returns the text of the elements that match and can be seen.
func visible(b pagetest.Browser, selector string) []string {
	return pagetest.Eval[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)", selector))
}

func TestPageInChromium(t *testing.T) {
	b := pagetest.Start(t)
	shows := func(step, selector string, want ...string) {
		t.Helper()
		if got := visible(b, selector); !slices.Equal(got, want) {
			t.Errorf("%s: %s shows %q, want %q", step, selector, got, want)
		}
	}
	click := func(selector string) { t.Helper(); b.Do(chromedp.Click(chromedp.CSS(selector))) }
	press := func(selector, key string) {
		t.Helper()
		b.Do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(key))
	}
	const places, firstTable = "#places tbody td:first-child", "[data-event='0'] [data-by=line] "

	openPage(t, b, everything(t).Profile)
	shows("at first", "h2", "Findings", "Estimates against counts", "Where the events are", "Source", "Memory")
	shows("at first", places, "app.c:3", "app.c:5", "app.c:2")
	shows("at first", "figcaption b", "LOAD_LATENCY in each 10ms", "Loads by latency in cycles", "Loads by latency in cycles")

	click(firstTable + "th:nth-child(1) button")
	shows("sorted by line", places, "app.c:2", "app.c:3", "app.c:5")
	click(firstTable + "th:nth-child(4) button")
	shows("sorted by estimate", firstTable+"td:nth-child(4)", "90,000", "10,000", "9,000")
	press(firstTable+"th:nth-child(4) button", kb.Enter)
	shows("turned round by key", firstTable+"td:nth-child(4)", "9,000", "10,000", "90,000")

	click("[name=event][value='2']")
	shows("stores picked", "#places tbody td:nth-child(4)", "7,000")
	press("[name=event][value='2']", kb.ArrowLeft)
	shows("cycles picked by key", places, "app.c:2", "app.c:3", "app.c:5")
	click("[name=by][value=function]")
	shows("by function", "#places tbody td:nth-child(2)", "walk", markup)
	press("[name=filter]", "WALK"+kb.Enter)
	shows("filtered", "#places tbody td:nth-child(2)", "walk")

	b.Do(chromedp.Reload())
	shows("source open at first", "#f1-5 td:last-child", markup)
	press("#f1 summary", kb.Enter)
	shows("source closed", "#f1-5 td:last-child")
	click(firstTable + "a[href='#f1-5']")
	shows("source opened", "tr:target td:last-child", markup)

	shows("a finding", ".finding", "warning · skid "+markup)
	if n := pagetest.Eval[int](b, "document.querySelectorAll('script, img').length"); n != 1 {
		t.Errorf("the page has %d scripts and images, want its own script alone", n)
	}
	if title := pagetest.Eval[string](b, "document.title"); title != "app · hwprof" {
		t.Errorf("the title is %q", title)
	}
	if fetched := pagetest.Eval[[]string](b, "performance.getEntriesByType('resource').map(r => r.name)"); len(fetched) > 0 {
		t.Errorf("the page fetched %q", fetched)
	}

	const background = "getComputedStyle(document.body).backgroundColor"
	before := pagetest.Eval[string](b, background)
	press("#theme", kb.Enter)
	if after := pagetest.Eval[string](b, background); after == before {
		t.Errorf("the background stays %s in the other theme", after)
	}

	openPage(t, b, pipelined(t).Profile)
	width := func(node string) float64 {
		return pagetest.Eval[float64](b, fmt.Sprintf(`document.querySelector("a[href='#topdown.%s']").parentElement.offsetWidth`, node))
	}
	// The lines' uops retired and not delivered sum to 1,205 and 305.
	if got := width("retiring") / width("frontend_bound"); math.Abs(got-1205.0/305) > 0.1 {
		t.Errorf("retiring is drawn %.2f times as wide as the front end", got)
	}
	click("[id='topdown.bad_speculation'] a")
	shows("a line behind a node", "tr:target td:last-child", "if (a[i] < b[i]) n++;")
	const columns = "details:has(tr:target) th"
	shows("top-down source", columns, "CPU_CLK_UNHALTED.THREAD", "retiring", "bad_speculation", "frontend_bound", "backend_bound", "line", "")
	click("[name=event][value='2']")
	shows("an input picked", columns, "CPU_CLK_UNHALTED.THREAD", "UOPS_ISSUED.ANY", "retiring", "bad_speculation", "frontend_bound", "backend_bound", "line", "")
}

func TestSimulatedColumnsSaySoBesideMeasuredOnes(t *testing.T) {
	simulated := newFixture(sampled("LOADS.simulated", 1))
	simulated.run().Source = profile.Simulated
	simulated.add("LOADS.simulated", 5, simulated.at("touch", 3))
	page, err := newReport(t, merged(t, faults(), simulated), Options{}).Page(nil)
	if err != nil {
		t.Fatal(err)
	}
	says(t, string(page.Body), "LOADS.<wbr>simulated</th>")
}

func TestPageStaysSmall(t *testing.T) {
	var events []profile.Event
	for n := range 12 {
		events = append(events, sampled(fmt.Sprint("event", n), 100))
	}
	f := newFixture(events...).withSource(t, slices.Repeat([]string{strings.Repeat("<", 1000)}, 4000)...)
	for line := int64(1); line < 4000; line += 2 {
		at := f.at(strings.Repeat("vector<", 500)+fmt.Sprint(line/100), line)
		for _, e := range events {
			f.add(e.Name, line, at)
		}
	}
	page, err := newReport(t, f.Profile, Options{}).Page(nil)
	if err != nil || len(page.Body) > 8e6 {
		t.Errorf("the page has %d bytes; %v", len(page.Body), err)
	}
}
