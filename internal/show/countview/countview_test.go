package countview

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/counts/foreign"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/event"
)

// Whatever table is read, its result has finite figures and is safe to print.
// Like FuzzRead, it needs -fuzzminimizetime=0 to get far.
func FuzzAnalyse(f *testing.F) {
	files, _ := filepath.Glob(testenv.Root("testdata", "counts", "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		f.Add(string(content))
	}
	for _, extreme := range []string{
		"cycles  0  0  0\ninstructions  3e19  1  1\nref-cycles  0  5  7",
		"cycles  5  0  0\nbranches  3e19  3e19  3e19\nbranch-misses  1e-9  1  0",
		"0 msec task-clock\n1 cycles (0.0001%)\n9e9 instructions\n9e9 ref-cycles",
		"event,count\ncy\acles,0\nCPI STAT,1e19",
		"cycles 1e-300\ninstructions 1e19\nIPC STAT 5",
	} {
		f.Add(extreme)
	}
	m, err := event.ForCPU("", false)
	if err != nil {
		f.Fatal(err)
	}
	notFinite := regexp.MustCompile(`NaN|[+-]Inf`)
	f.Fuzz(func(t *testing.T, text string) {
		table, err := foreign.Read(strings.NewReader(text))
		if err != nil {
			return
		}
		table.Identify(m)
		view := View{result.Of(table, m, nil, nil)}
		if _, err := json.Marshal(view); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if err := view.Write(&out); err != nil {
			t.Fatal(err)
		}
		if printed := out.String(); strings.ContainsAny(printed, "\a\b\r\x1b") || notFinite.MatchString(printed) && !notFinite.MatchString(text) {
			t.Fatal(printed)
		}
	})
}
