package diff_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/diffview"
	"github.com/hwprof/hwprof/internal/testkit/pagetest"
	"github.com/hwprof/hwprof/profile"
)

const oddName = "operator|<script>console.log(1)</script>`x`\x1b[2J\n# title"

func withOddName(t *testing.T) *diff.Comparison {
	t.Helper()
	program := func(odd int64) fixture {
		f := misses(100, 900, 500).add(0, odd, 7, oddName)
		f.run().Command = []string{"./*loud*<b>", "hunter2", fmt.Sprint(odd)}
		f.run().Findings = []profile.Finding{{Rule: "lost", Severity: profile.Warning, Message: "Try: hwprof record " + text.Command(f.run().Command...)}}
		return f
	}
	return compare(t, program(100), program(400), gates(t, "L1_MISS>5%"))
}

func TestNamesStayTextInTerminalAndMarkdown(t *testing.T) {
	c := withOddName(t)
	var markdown strings.Builder
	if err := diffview.WriteMarkdown(&markdown, c); err != nil {
		t.Fatal(err)
	}
	for _, out := range []string{asText(t, c), markdown.String()} {
		if strings.Contains(out, "\x1b") || strings.Contains(out, "\n# title") {
			t.Errorf("control characters in %q", out)
		}
	}
	says(t, markdown.String(), "| 10,000 | 40,000 | **+300.0%** |", "| `` operator\\|<script>console.log(1)</script>`x`\\x1b[2J\\n# title `` |",
		`\*loud\*\<b\>`, "**FAIL**", "Try: hwprof record COMMAND")
	if strings.Contains(markdown.String(), "hunter2") {
		t.Errorf("the arguments are in:\n%s", &markdown)
	}
}

func TestLongNamesAreShortenedAsInReports(t *testing.T) {
	const name = "example.com/shop/cache.(*Table[go.shape.struct { ID uint64; Name string; Price float64; Stock int }]).Get"
	c := compare(t, newRun(100, "L1_MISS").add(0, 100, 1, name), newRun(100, "L1_MISS").add(0, 400, 1, name), diff.Options{})
	says(t, asText(t, c), " cache.(*Table[…]).Get")
	if got := c.Data().Rows[0].Function; got != name {
		t.Errorf("JSON has %s, want the whole name", got)
	}
}

func TestNamesThatWouldLookAlikeStayWhole(t *testing.T) {
	const ours, theirs = "example.com/shop/codec.Encode", "example.org/lib/codec.Encode"
	base := newRun(100, "L1_MISS").add(0, 100, 1, ours).add(0, 400, 1, theirs)
	next := newRun(100, "L1_MISS").add(0, 400, 1, ours).add(0, 100, 1, theirs)
	says(t, asText(t, compare(t, base, next, diff.Options{})), ours, theirs)
}

// 100 against 140 samples is 2.6 standard deviations: beyond a 95% interval, but short of the 3.5 that 21 rows ask for.
func TestARowWhoseIntervalExcludesZeroIsNotCalledNoise(t *testing.T) {
	program := func(risen, steady int64) fixture {
		f := newRun(100, "L1_MISS").add(0, risen, 1, "risen").add(0, steady, 1, "steady")
		for i := range 19 {
			f = f.add(0, 100, 1, fmt.Sprint("f", i))
		}
		return f
	}
	c := compare(t, program(100, 100), program(140, 110), diff.Options{})
	says(t, asText(t, c), "no change beyond noise", "unsure risen", "noise steady")
}

func TestBackslashBeforePipeStaysInItsCell(t *testing.T) {
	f, out := newRun(100, "L1_MISS").add(0, 5, 1, `a\|<b>`), new(strings.Builder)
	if err := diffview.WriteMarkdown(out, compare(t, f, f, diff.Options{})); err != nil {
		t.Fatal(err)
	}
	says(t, out.String(), "| `a\\x5c\\|<b>` |")
}

func TestPage(t *testing.T) {
	page, err := diffview.Page(withOddName(t))
	path := filepath.Join(t.TempDir(), "diff.html")
	if err == nil {
		err = page.Save(t.Context(), outfile.Target{Path: path, Kind: outfile.Page})
	}
	if err != nil {
		t.Fatal(err)
	}
	browser := pagetest.Start(t)
	browser.Open(path)
	says(t, pagetest.Eval[string](browser, "document.body.innerText"), "FAIL", "<script>console.log(1)</script>", "*loud*<b>", "hwprof record COMMAND", "10,000 40,000 +300.0%")
	const baseColumn = `[...document.querySelectorAll("#line tbody tr")].map(row => row.cells[2].innerText)`
	pagetest.Eval[bool](browser, `document.querySelectorAll("#line th button")[2].click(), true`)
	if got := pagetest.Eval[[]string](browser, baseColumn); !slices.Equal(got, []string{"90,000", "50,000", "10,000"}) {
		t.Errorf("sorted by base: %q", got)
	}
}
