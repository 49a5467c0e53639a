package finding

import (
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/profile"
)

func TestFindingsOfRunsAreToldApartByTheirFile(t *testing.T) {
	for name, c := range map[string]struct {
		subjects, messages [2]string
		want               []string
	}{
		"one file in other words": {[2]string{"/a", "/a"}, [2]string{"9%: stripped", "8%: missing"},
			[]string{"In 2 of 2 runs, of which this is the first: 9%: stripped"}},
		"two files": {[2]string{"/a", "/b"}, [2]string{"9%: stripped", "8%: stripped"},
			[]string{"9%: stripped", "8%: stripped"}},
		"one file without a subject": {[2]string{}, [2]string{"9%: /a", "8%: /a"},
			[]string{"In 2 of 2 runs, of which this is the first: 9%: /a"}},
		"two files without subjects": {[2]string{}, [2]string{"9%: /a", "8%: /b"},
			[]string{"9%: /a", "8%: /b"}},
	} {
		var runs []profile.Run
		for i, message := range c.messages {
			f := profile.Finding{Rule: rule.Symbols.ID(), Severity: profile.Warning, Subject: c.subjects[i], Message: message}
			runs = append(runs, profile.Run{Findings: []profile.Finding{f}})
		}
		var got []string
		for _, f := range OfRuns(runs) {
			got = append(got, f.Message)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFilesWithoutFramePointersStayApartWithoutSubjects(t *testing.T) {
	about := func(message string) profile.Finding {
		return New(rule.FramePointers, profile.Warning, nil, "%s", message)
	}
	first := about("About 49% of the stacks: /a")
	if !Same(first, about("About 7% of the stacks: /a")) || Same(first, about("About 49% of the stacks: /b")) {
		t.Error("the file must decide, and not the share")
	}
}

func TestCausesOfTruncationStayApartWithoutSubjects(t *testing.T) {
	var runs []profile.Run
	for _, message := range []string{"9 of 1,200 stacks: too small", "1,007 of 3,100 stacks: too small", "5 of 90 stacks: no table"} {
		runs = append(runs, profile.Run{Findings: []profile.Finding{New(rule.Truncated, profile.Warning, nil, "%s", message)}})
	}
	got := OfRuns(runs)
	if len(got) != 2 || got[0].Message != "In 2 of 3 runs, of which this is the first: 9 of 1,200 stacks: too small" || got[1].Message != "5 of 90 stacks: no table" {
		t.Errorf("got %+v", got)
	}
}
