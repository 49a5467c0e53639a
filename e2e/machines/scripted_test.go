//go:build linux

package machines

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// chaseLines checks the flat values that go tool pprof -lines shows for the
// marked lines of chase.c. A line that is not in want must have none.
func chaseLines(t *testing.T, r e2e.Recording, want map[string]int64, flags ...string) {
	t.Helper()
	top := e2e.Pprof(t, append(flags, "-top", "-lines", "-nodefraction=0", "-symbolize=none", r.Path)...)
	for mark := range strings.FieldsSeq("store chase visit call elsewhere") {
		var got int64
		row := regexp.MustCompile(`(?m)^ *(\d+)\w* .*chase\.c:` + strconv.Itoa(testenv.Line(t, "chase.c", mark)) + `\b`)
		if match := row.FindStringSubmatch(top); match != nil {
			got, _ = strconv.ParseInt(match[1], 10, 64)
		}
		if got != want[mark] {
			t.Errorf("pprof %s shows %d on the line %q, want %d:\n%s", flags, got, mark, want[mark], top)
		}
	}
}

// byTextLabel checks how a sample type divides among the values of a label.
func byTextLabel(t *testing.T, r e2e.Recording, sampleType, label string, want map[string]int64) {
	t.Helper()
	for value, total := range want {
		got := r.Sum(t, sampleType, func(s *pprofile.Sample) bool { return s.HasLabel(label, value) })
		e2e.Near(t, sampleType+" with "+label+"="+value, got, total, 0)
	}
}
