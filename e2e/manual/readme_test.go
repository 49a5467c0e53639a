//go:build linux

package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// clone returns a checkout of what is committed.
func clone(t *testing.T) string {
	t.Helper()
	if _, err := os.Stat(testenv.Root(".git")); err != nil {
		t.Skip("the source is not a git checkout")
	}
	dir := t.TempDir()
	testenv.Run(t, exec.Command(testenv.Tool(t, "git"), "clone", "-q", "file://"+testenv.Root(), dir))
	return dir
}

// Each sh block runs, and must print what the next text block shows.
func TestANewUserFollowsTheReadme(t *testing.T) {
	testenv.Sampling(t)
	checkout, bin := clone(t), t.TempDir()
	var script, printed string
	compared := 0
	for _, block := range regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```").FindAllStringSubmatch(e2e.ReadText(t, filepath.Join(checkout, "README.md")), -1) {
		language, content := block[1], block[2]
		if strings.Contains(content, "--simulate") {
			testenv.Tool(t, "valgrind")
		}
		switch {
		case language == "text":
			compared++
			t.Run("output", func(t *testing.T) { printsAsShown(t, checkout, script, printed, content) })
		case !strings.HasPrefix(content, "go test"): // that is running
			script, printed = content, shell(t, checkout, "exec 2>&1\n"+content, "GOBIN="+bin)
		}
	}
	if compared == 0 {
		t.Error("the README shows no output")
	}
	e2e.Check(t, os.RemoveAll(checkout))
	doesItsJob(t, filepath.Join(bin, "hwprof"))
}

func printsAsShown(t *testing.T, dir, script, printed, shown string) {
	if strings.Contains(script, "--simulate") { // a model counts the same everywhere
		for line := range strings.Lines(shown) {
			e2e.Contains(t, e2e.Unwrapped(printed), e2e.Unwrapped(line))
		}
		return
	}
	e2e.NeedStalledSamples(t)
	run := e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), printed).Runs[0]
	if event := run.Events[0].Name; event != "cpu-clock" {
		t.Skipf("the README shows a machine without counters, and this one samples %s", event)
	}
	if strings.Contains(shown, "false-sharing") && run.CPUTime < run.Elapsed*8/5 {
		t.Skip("the machine is too busy to run two threads at once")
	}
	for line := range strings.Lines(shown) {
		printsLike(t, printed, line)
	}
}

var figure = regexp.MustCompile(`^[-+]?[\d.,]+(%|\S*s–\S+s)?$|^m?s$`)

// printsLike looks for a line's words. Times differ from machine to machine, so of its
// figures only the percentages count: the shares and changes, which may be a quarter off.
func printsLike(t *testing.T, printed, line string) {
	t.Helper()
	var pattern []string
	var shown []float64
	for word := range strings.FieldsSeq(line) {
		number, isPercentage := strings.CutSuffix(word, "%")
		value, err := strconv.ParseFloat(number, 64)
		switch {
		case isPercentage && err == nil:
			pattern, shown = append(pattern, `([-+]?[\d.]+)%`), append(shown, value)
		case figure.MatchString(word):
			pattern = append(pattern, `\S+`)
		default:
			pattern = append(pattern, regexp.QuoteMeta(word))
		}
	}
	match := regexp.MustCompile(strings.Join(pattern, `\s+`)).FindStringSubmatch(printed)
	if match == nil {
		t.Fatalf("nothing like %q in:\n%s", line, printed)
	}
	for i, want := range shown {
		got, _ := strconv.ParseFloat(match[i+1], 64) // the pattern took a number
		e2e.Near(t, "a percentage of "+line, got, want, 25)
	}
}
