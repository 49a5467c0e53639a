package diff_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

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
	threads := func(f fixture) { f.run().Threads = 2 }
	threaded := func(fact *bool) func(fixture) { return func(f fixture) { f.run().Threaded = fact } }
	inKernelToo := func(f fixture) { f.run().Events[0].Scope = "uk" }
	inUser := func(f fixture) { f.run().Events[0].Scope = "u" }
	watching := func(address string) func(fixture) { return func(f fixture) { f.run().Events[0].Config1 = address } }
	caches := func(size string) func(fixture) { return func(f fixture) { f.run().Caches = size } }
	onZen := func(f fixture) { f.run().CPU = "AuthenticAMD-25-11" }
	lasting := func(d time.Duration) func(fixture) { return func(f fixture) { f.run().Elapsed = int64(d) } }
	targeting := func(flags ...string) func(fixture) { return func(f fixture) { f.run().Target = flags } }
	attached := targeting("-p", "1234")
	delayed := func(f fixture) { f.run().Delay = int64(time.Second) }
	imported := func(f fixture) { f.run().Source = profile.Imported }
	onAll := func(program string, seconds time.Duration) func(fixture) {
		return func(f fixture) {
			f.with(imported).with(targeting("-a")).with(lasting(seconds * time.Second)).run().Command = []string{program}
		}
	}
	partial := func(f fixture) {
		f.run().Findings = []profile.Finding{{Rule: "partial-input", Severity: profile.Warning}}
	}
	periodic := func(f fixture) { f.run().Every = int64(time.Minute) }
	lossy := func(f fixture) { f.run().Events[0].Samples, f.run().Events[0].Lost = 500, 100 }
	unlabelled := func(f fixture) { f.Pprof.Sample[0].Label = nil }
	counts := func(values ...int64) fixture {
		var runs []fixture
		for _, value := range values {
			runs = append(runs, misses(1, value).with(inHardware))
		}
		return repeats(t, runs...)
	}
	run := func(change func(fixture)) fixture { return misses(100, 500).with(change) }
	twice := func(change func(fixture)) fixture { return repeats(t, run(change), run(change)) }
	controlled := func(f fixture) { f.run().Controlled = true }
	paused := func(f fixture) { f.run().Controlled, f.run().Paused = true, true }
	timedOut := func(f fixture) {
		f.run().Command, f.run().End = []string{"timeout", "1", "./app"}, &profile.End{Cause: profile.EndedByExit, Status: 124}
	}
	for name, c := range map[string]struct {
		base, next fixture
		want       string
	}{
		"equal ends":          {run(badly), run(badly), ""},
		"an unknown end":      {misses(100, 500), run(well), ""},
		"both cut short":      {run(cut), run(cut), "hwprof record -r 5"},
		"cut short twice":     {repeats(t, run(cut), run(cut)), repeats(t, run(cut), run(cut)), ""},
		"time to spare":       {run(targeting("--duration", "9s")), run(targeting("--duration", "9s")), ""},
		"both delayed":        {run(delayed), run(delayed), "-r 5 -e L1_MISS --delay 1s ./app"},
		"one delayed":         {run(well), run(delayed), "was recorded with --delay 1s; record all with the same flags"},
		"a later run delayed": {repeats(t, run(well), run(well)), repeats(t, run(well), run(delayed)), "with --delay 1s"},
		"a delayed import":    {run(imported), run(imported).with(delayed), "with --delay 1s"},
		"perf -a ./app":       {twice(onAll("./app", 1)), twice(onAll("./app", 3)), ""},
		"perf -a sleep":       {twice(onAll("sleep", 1)), twice(onAll("sleep", 3)), "same --duration"},
		"a partial import":    {run(imported), run(imported).with(partial), "lower bound"},
		"one controlled":      {run(well), run(controlled), "covers the whole program, and one of the new profile was recorded with --control"},
		"one began paused":    {twice(controlled), twice(paused), "with --control --paused"},
		"both controlled":     {run(paused), run(paused), "-r 5 -e L1_MISS --control FIFO --paused ./app"},
		"controlled twice":    {twice(paused), twice(paused), ""},
		"one period":          {twice(well), twice(periodic), "with --every 1m0s"},
		"the last period":     {twice(periodic), repeats(t, run(periodic), run(periodic).with(cut)), ""},
		"one whole machine":   {twice(well), twice(targeting("-a")), "with -a"},
		"other processes":     {twice(attached), twice(targeting("-p", "99")), ""},
		"crashes in a script": {run(ended(profile.EndedByExit, 139)), run(ended(profile.EndedByExit, 139)), "signal 11 killed"},
		"missing in a script": {run(ended(profile.EndedByExit, 127)), run(ended(profile.EndedByExit, 127)), "could not be run"},
		"both timed out":      {run(timedOut), run(timedOut), "timeout gives"},
		"a status of -1":      {run(ended(profile.EndedByExit, 255)), run(ended(profile.EndedByExit, 255)), ""},
		"two periods":         {run(periodic), run(periodic), "several profiles each"},
		"attached":            {run(attached), run(attached), "several profiles each"},
		"attached for longer": {run(attached).with(lasting(time.Second)), run(attached).with(lasting(3 * time.Second)), "same --duration"},
		"the whole machine":   {run(targeting("-a")).with(well), run(targeting("-a")).with(well), "several profiles each"},
		"a crash":             {run(well), run(killed), "in the new profile the program was killed by signal 11"},
		"two crashes":         {run(killed), run(killed), "in the base profile the program was killed"},
		"another status":      {run(well), run(badly), "exited with status 3"},
		"one cut short":       {run(well), run(cut), "still ran when --duration was over"},
		"one run of two":      {run(well), repeats(t, run(well), run(badly)), "exited with status 3"},
		"a lower bound":       {run(well), run(lowerBound), "lower bound"},
		"in the base":         {run(lowerBound), run(well), "lower bound"},
		"a hardware event":    {run(inHardware), run(inHardware), "hwprof record -r 5 -e L1_MISS ./app"},
		"one run against two": {run(inHardware), repeats(t, run(inHardware), run(inHardware)), "hwprof record -r 5"},
		"two a side":          {counts(5000, 5010), counts(5005, 5020), ""},
		"a wide interval":     {counts(4000, 6000), counts(8000, 12000), "too wide"},
		"a wide fall":         {counts(8000, 12000), counts(4000, 6000), ""},
		"watched threads":     {run(well), run(threads), "hwprof record -r 5"},
		"unknown threads":     {simulated(500), simulated(500).with(threaded(nil)), "-r 5 --simulate"},
		"another scope":       {run(inUser), run(inKernelToo), "different events"},
		"a moved variable":    {run(watching("0x4010")), run(watching("0x4020")), ""},
		"other caches":        {simulated(500).with(caches("32K")), simulated(500).with(caches("48K")), "same --cache"},
		"another CPU":         {run(inHardware), run(inHardware).with(onZen), "the CPUs differ"},
		"steady on any CPU":   {run(well), run(onZen), ""},
		"a shorter excerpt":   {run(cut).with(lasting(2 * time.Second)), run(cut).with(lasting(time.Second)), "same --duration"},
		"a quicker program":   {run(well).with(lasting(2 * time.Second)), run(well).with(lasting(time.Second)), ""},
		"a sum of two":        {repeats(t, run(unlabelled), run(unlabelled)), run(well), "the sum of 2 runs"},
		"lost and uncounted":  {run(well), run(lossy), "lower bound"},
		"simulated threads":   {simulated(500), simulated(500).with(threaded(new(true))), "hwprof record -r 5 --simulate -e L1_MISS ./app"},
		"a name like Go's":    {simulated(500), simulated(500).add(0, 1, 1, "runtime.c"), ""},
		"no sample counts":    {foreign(5), foreign(50), "from noise"},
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

func TestAWarningWithOtherFiguresIsCarriedOnce(t *testing.T) {
	warned := func(share string, files ...string) fixture {
		f := misses(100, 500)
		for _, file := range files {
			f.run().Findings = append(f.run().Findings, profile.Finding{Rule: "symbols", Severity: profile.Warning, Subject: file, Message: share + " in " + file})
		}
		return f
	}
	c := compare(t, warned("9%", "liba", "libb"), warned("8%", "liba"), diff.Options{})
	says(t, asText(t, c), "In both profiles, here with the new one's figures: 8% in liba", "In the base profile: 9% in libb")
	if len(c.Findings) != 2 {
		t.Errorf("findings are %+v", c.Findings)
	}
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

// Context switches: 3 and 3 against 5 and 5 is well within chance.
func TestSmallCountsThatAgreeByLuck(t *testing.T) {
	twice := func(n int64) fixture { return repeats(t, misses(1, n).with(inHardware), misses(1, n).with(inHardware)) }
	total := compare(t, twice(3), twice(5), diff.Options{}).Totals(false)[0]
	if total.Mark != diff.Noise || total.Low >= 0 {
		t.Errorf("the total is %+v", total)
	}
}

func TestAnotherNameForTheProgramIsNoWarning(t *testing.T) {
	started := func(program string, launcher ...string) fixture {
		f := misses(100, 500)
		f.run().Command, f.Pprof.Mapping[0].File = append(launcher, "./"+program, "input"), "/build/"+program
		return f
	}
	for _, launcher := range [][]string{nil, {"taskset", "-c", "0"}} {
		c := compare(t, started("app", launcher...), started("app_fixed", launcher...), diff.Options{})
		if len(c.Findings) > 0 {
			t.Errorf("with %q the findings are %+v", launcher, c.Findings)
		}
	}
}
