package diff_test

import (
	"fmt"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/diff"
	"github.com/hwprof/hwprof/profile"
)

func inHardware(f fixture) {
	f.run().Events[0].Mechanism, f.run().Events[0].Hardware = profile.ByCounter, true
}

func ended(cause profile.EndCause, status int) func(fixture) {
	return func(f fixture) { f.run().End = &profile.End{Cause: cause, Status: status, Signal: max(status-128, 0)} }
}

func TestGateIsRefused(t *testing.T) {
	well, badly := ended(profile.EndedByExit, 0), ended(profile.EndedByExit, 3)
	killed, cut := ended(profile.EndedBySignal, 139), ended(profile.EndedByDuration, 0)
	lowerBound := func(f fixture) { f.run().Events[0].CountKind = profile.LowerBound }
	threads := func(f fixture) {
		f.Pprof.Function = append(f.Pprof.Function, &pprof.Function{ID: 99, Name: "start_thread"})
	}
	run := func(change func(fixture)) fixture { return misses(100, 500).with(change) }
	for name, c := range map[string]struct {
		base, next fixture
		want       string
	}{
		"equal ends":        {run(badly), run(badly), ""},
		"an unknown end":    {misses(100, 500), run(well), ""},
		"both cut short":    {run(cut), run(cut), ""},
		"a crash":           {run(well), run(killed), "in the new profile the program was killed by signal 11"},
		"two crashes":       {run(killed), run(killed), "in the base profile the program was killed"},
		"another status":    {run(well), run(badly), "exited with status 3"},
		"one cut short":     {run(well), run(cut), "still ran when --duration was over"},
		"one run of two":    {run(well), repeats(t, run(well), run(badly)), "exited with status 3"},
		"a lower bound":     {run(well), run(lowerBound), "lower bound"},
		"in the base":       {run(lowerBound), run(well), "lower bound"},
		"a hardware event":  {run(inHardware), run(inHardware), "hwprof record -r 5 -e L1_MISS ./app"},
		"two runs of it":    {run(inHardware), repeats(t, run(inHardware), run(inHardware)), ""},
		"simulated threads": {simulated(500), simulated(500).with(threads), "hwprof record -r 5 --simulate -e L1_MISS ./app"},
		"no sample counts":  {foreign(5), foreign(50), "from noise"},
	} {
		comparison := compare(t, c.base, c.next, gates(t, "L1_MISS>5%"))
		err, gate := comparison.Refused(), comparison.Data().Gates[0]
		if (err != nil) != (c.want != "") || (gate.Failed == nil) != (err != nil) || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v and %+v, want %q", name, err, gate, c.want)
		}
		if out := asText(t, comparison); err != nil && (strings.Contains(out, "pass:") || !strings.Contains(out, "NO VERDICT")) {
			t.Errorf("%s:\n%s", name, out)
		}
	}
}

func TestOneRunOfAVaryingEventMarksNothing(t *testing.T) {
	c := compare(t, misses(100, 5000).with(inHardware), misses(100, 9000).with(inHardware), diff.Options{})
	out := asText(t, c)
	says(t, out, "500,000 900,000 +80.0% unknown L1_MISS", "+80.0% unknown app.c:1", "-r 5")
	if total := c.Data().Totals[0]; len(marked(c)) > 0 || total.Low != nil || total.Significant != nil || strings.Contains(out, "exact") {
		t.Errorf("the total is %+v in:\n%s", total, out)
	}
}

func TestCompleteCountsHaveNoSamplingNoise(t *testing.T) {
	complete := func(f fixture) { f.run().Events[0].Kind = profile.KindComplete }
	c := compare(t, misses(1, 100_000, 62, 5).with(complete), misses(1, 100_020, 93, 7).with(complete), diff.Options{})
	says(t, asText(t, c), "By line: 1 of 3 rows changed", "62 93 +50.0% exact more app.c:2")
}

func TestWarningsAreCarried(t *testing.T) {
	warned := func(messages ...string) fixture {
		f := misses(100, 500)
		f.run().Findings = []profile.Finding{{Rule: "skid", Severity: profile.Note, Message: "a note"}}
		for _, message := range messages {
			f.run().Findings = append(f.run().Findings, profile.Finding{Rule: "setuid", Severity: profile.Warning, Message: message})
		}
		return f
	}
	c := compare(t, warned("su was not measured"), warned("su was not measured", "ping was not measured"), diff.Options{})
	says(t, asText(t, c), "(setuid): In both profiles: su was", "(setuid): In the new profile: ping was")
	if len(c.Findings) != 2 {
		t.Errorf("findings are %+v", c.Findings)
	}
}
