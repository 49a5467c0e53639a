//go:build linux

package reports

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

type diffRow struct {
	Event, Function, File string
	Line                  int
	BaseLine              int `json:"base_line"`
	Base, New, Low, High  float64
	Significant           bool
}

type diffResult struct {
	Rows, Totals []diffRow
	Findings     []struct{ Rule string }
}

func diffOf(t *testing.T, dir string, args ...string) diffResult {
	t.Helper()
	return e2e.Decode[diffResult](t, e2e.Hwprof(t, dir, append([]string{"diff", "--json"}, args...)...).Stdout)
}

// marked returns the significant rows.
func (d diffResult) marked() []diffRow {
	return slices.DeleteFunc(slices.Clone(d.Rows), func(r diffRow) bool { return !r.Significant })
}

var twentyComments = strings.Repeat("// a comment that moves the code down\n", 20)

// rebuild compiles an edited copy of a testdata source in a new folder, and
// returns the program and the number of its line marked "doubled". edits are
// pairs of old and new text.
func rebuild(t *testing.T, source string, edits []string, flags ...string) (exe string, line int) {
	t.Helper()
	content, err := os.ReadFile(testenv.Root("testdata", "diff", source))
	if err != nil {
		t.Fatal(err)
	}
	edited := strings.NewReplacer(edits...).Replace(string(content))
	dir, name := t.TempDir(), filepath.Base(source)
	if err := os.WriteFile(filepath.Join(dir, name), []byte(edited), 0o600); err != nil {
		t.Fatal(err)
	}
	var compiler *exec.Cmd
	switch filepath.Ext(name) {
	case ".c":
		compiler = exec.Command(testenv.Tool(t, "gcc"), slices.Concat([]string{"-O2", "-g", "-o", "app", name}, flags)...)
	case ".cc":
		compiler = exec.Command(testenv.Tool(t, "g++"), slices.Concat([]string{"-O2", "-g", "-o", "app", name}, flags)...)
	case ".rs":
		compiler = exec.Command(testenv.Tool(t, "rustc"), slices.Concat([]string{"-O", "-g", "-o", "app", name}, flags)...)
	default:
		compiler = testenv.GoBuild("", "app", dir, append(flags, name)...)
	}
	compiler.Dir = dir
	testenv.Run(t, compiler)
	before, _, _ := strings.Cut(edited, "// line:doubled")
	return filepath.Join(dir, "app"), strings.Count(before, "\n") + 1
}

func TestDiffOfRebuiltPrograms(t *testing.T) {
	for source, other := range map[string]struct{ edits, flags []string }{
		"pages.c":         {flags: []string{"-DINLINING=noinline"}},
		"pages.cc":        {[]string{"// closure\n", "[=]() __attribute__((noinline)) { c[0] = 1; }();\n"}, []string{"-DINLINING=noinline"}},
		"pages.rs":        {[]string{"// closure\n", "(|| *c = 1)();\n", "inline(always)", "inline(never)"}, []string{"-Cmetadata=other"}},
		"gopages/main.go": {[]string{"// closure\n", "func() { c[0] = 1 }()\n"}, []string{"-gcflags=-l"}},
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			// profileOf leaves only the profile: program and source are gone when diff runs.
			profileOf := func(sav string, edits []string, flags ...string) (path string, line int) {
				exe, line := rebuild(t, source, edits, flags...)
				// At this rate a stack copy is too short for Rust's frames, and record rightly warns of it.
				path = e2e.Record(t, "-e", "page-faults:sa="+sav, "--call-graph", "none", exe).Path
				if err := os.RemoveAll(filepath.Dir(exe)); err != nil {
					t.Fatal(err)
				}
				return path, line
			}
			comments := []string{"// edit\n", twentyComments}
			base, baseLine := profileOf("10", nil)
			moved, _ := profileOf("13", append(other.edits, comments...), other.flags...)
			doubled, line := profileOf("10", append(comments, "4000", "8000"))

			for _, by := range []string{"line", "function"} {
				same := diffOf(t, "", "--by", by, base, moved)
				if len(same.marked()) > 0 || len(same.Findings) > 0 {
					t.Errorf("by %s, code that only moved gave %+v and %+v", by, same.marked(), same.Findings)
				}
				var paired float64
				for _, row := range same.Rows {
					paired += min(row.Base, row.New)
				}
				e2e.Near(t, "faults in rows that both builds have", paired, 10000, 500)
			}

			marked := diffOf(t, "", base, doubled).marked()
			if len(marked) != 1 {
				t.Fatalf("doubling one line marked %+v", marked)
			}
			if row := marked[0]; row.Line != line || row.BaseLine != baseLine || row.Low > 1 || row.High < 1 || row.High-row.Low > 0.6 {
				t.Errorf("got %+v, want line %d (was %d) at +100%%", row, line, baseLine)
			}
			e2e.Near(t, "base", marked[0].Base, 4000, 40)
			e2e.Near(t, "new", marked[0].New, 8000, 40)

			difference := filepath.Join(t.TempDir(), "difference.pb.gz")
			e2e.Hwprof(t, "", "diff", "-o", difference, base, doubled)
			flat, where := firstRowOfTop(t, "-lines", difference)
			e2e.Near(t, "pprof's first row", flat, 4000, 80)
			e2e.Contains(t, where, filepath.Base(source)+":"+strconv.Itoa(line))
		})
	}
}

var topRow = regexp.MustCompile(`cum%\n *(-?\d+) .*% +(.*)`)

func firstRowOfTop(t *testing.T, args ...string) (flat int, name string) {
	t.Helper()
	top := e2e.Pprof(t, append([]string{"-top"}, args...)...)
	m := topRow.FindStringSubmatch(top)
	if m == nil {
		t.Fatalf("no row in:\n%s", top)
	}
	flat, _ = strconv.Atoi(m[1])
	return flat, m[2]
}

func TestPprofDiffBaseOnPlainRecordings(t *testing.T) {
	before, _ := rebuild(t, "pages.c", nil)
	after, _ := rebuild(t, "pages.c", []string{"4000", "8000"})
	base := e2e.Record(t, "-e", "page-faults:sa=10", before).Path
	for _, sav := range []string{"10", "23"} {
		flat, name := firstRowOfTop(t, "-diff_base", base, e2e.Record(t, "-e", "page-faults:sa="+sav, after).Path)
		e2e.Near(t, "change at sa="+sav, flat, 4000, 150)
		e2e.Contains(t, name, "hot")
	}
}

func TestDiffOfRepeatsAndItsGate(t *testing.T) {
	testenv.Sampling(t)
	before, _ := rebuild(t, "pages.c", nil)
	after, line := rebuild(t, "pages.c", []string{"4000", "8000"})
	dir := t.TempDir()
	e2e.Hwprof(t, dir, "record", "-e", "page-faults:sa=10", "-r", "4", before)
	e2e.Hwprof(t, dir, "record", "-e", "page-faults:sa=10", "-r", "5", after)

	result := diffOf(t, dir)
	e2e.Near(t, "mean of the base", result.Totals[0].Base, 10100, 100)
	e2e.Near(t, "mean of the new build", result.Totals[0].New, 14100, 100)
	if marked := result.marked(); len(marked) != 1 || marked[0].Line != line {
		t.Errorf("marked %+v, want line %d", marked, line)
	}
	for _, c := range []struct {
		status int
		args   []string
	}{
		{1, []string{"--fail-if", "page-faults>5%"}},
		{1, []string{"--fail-if", "page-faults>5%", "--markdown"}},
		{0, []string{"--fail-if", "page-faults>45%"}},
		{0, []string{"--fail-if", "page-faults>5%", "--focus", "^helper$"}},
		{0, []string{"--fail-if", "page-faults>5%", "hwprof.pb.gz", "hwprof.old.pb.gz"}},
	} {
		if out := e2e.Finish(t, e2e.Command(t, dir, append([]string{"diff"}, c.args...)...)); out.Status != c.status {
			t.Errorf("diff %v: status %d, want %d\n%s%s", c.args, out.Status, c.status, out.Stdout, out.Stderr)
		}
	}
}

func TestDiffOfGoRuntimeProfiles(t *testing.T) {
	dir := t.TempDir()
	before, baseLine := rebuild(t, "goprofiled/main.go", nil)
	after, line := rebuild(t, "goprofiled/main.go", []string{"// edit\n", twentyComments, "4000", "8000"})
	testenv.Run(t, exec.Command(before, filepath.Join(dir, "cpu1"), filepath.Join(dir, "heap1")))
	testenv.Run(t, exec.Command(after, filepath.Join(dir, "cpu2"), filepath.Join(dir, "heap2")))

	row := diffOf(t, dir, "-e", "alloc_objects", "heap1", "heap2").Rows[0]
	if row.Line != line || row.BaseLine != baseLine || row.Base != 4000 || row.New != 8000 {
		t.Errorf("got %+v, want line %d (was %d) from 4000 to 8000", row, line, baseLine)
	}
	e2e.Contains(t, e2e.Hwprof(t, dir, "diff", "heap1", "heap2").Stdout, "noise is unknown")
	e2e.Contains(t, e2e.Hwprof(t, dir, "diff", "cpu1", "cpu2").Stdout, "Totals: estimates", " ms ", "spread between runs is unknown")
}

func TestMergeOfRecordings(t *testing.T) {
	exe, _ := rebuild(t, "pages.c", nil)
	a, b := e2e.Record(t, "-e", "page-faults:sa=10", exe), e2e.Record(t, "-e", "page-faults:sa=7,cpu-clock", exe)
	path := filepath.Join(t.TempDir(), "sum.pb.gz")
	sum := e2e.Open(t, path, e2e.Hwprof(t, "", "merge", "-o", path, a.Path, b.Path).Stderr)
	e2e.Contains(t, sum.Summary, "2 profiles", "partial-event")
	e2e.Near(t, "total", sum.Sum(t, "page-faults", e2e.Everywhere), a.Sum(t, "page-faults", e2e.Everywhere)+b.Sum(t, "page-faults", e2e.Everywhere), 0)
	e2e.Near(t, "helper", sum.Sum(t, "page-faults", e2e.In("helper")), 6000, 60)
	flat, name := firstRowOfTop(t, path)
	e2e.Near(t, name+" in pprof", flat, 14000, 60)

	other := e2e.Record(t, "-e", "minor-faults:name=page-faults", exe)
	e2e.Contains(t, e2e.Hwprof(t, "", "merge", "-o", path, a.Path, other.Path).Stderr, "different-event", "minor-faults")
	e2e.Contains(t, e2e.Hwprof(t, "", "diff", a.Path, other.Path).Stdout, "different-event", "minor-faults")
}
