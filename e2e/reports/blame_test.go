//go:build linux && amd64

package reports

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

const stallingLoops = "blame/loops.c"

// shareOnLine returns how much of a loop's time is on the line that has its name.
func shareOnLine(t *testing.T, r e2e.Recording, loop string) float64 {
	t.Helper()
	all := r.Sum(t, "samples", e2e.In(loop))
	if all < 30 {
		t.Fatalf("%s has only %d samples\n%s", loop, all, r.Summary)
	}
	return float64(r.Sum(t, "samples", e2e.At(t, stallingLoops, loop))) / float64(all)
}

func copyOfLoops(t *testing.T) (dir string) {
	t.Helper()
	testenv.Sampling(t)
	dir = t.TempDir()
	testenv.Run(t, exec.Command("cp", testenv.BuildOnce(t, stallingLoops), dir))
	return dir
}

func TestTheLineThatWaitsHasTheTime(t *testing.T) {
	dir := copyOfLoops(t)
	r := e2e.Record(t, "-e", "cpu-clock:sa=500009", dir+"/loops", "all", "100")
	for _, loop := range []string{"chase", "walk", "find", "nested", "divide", "atomic", "guess", "either", "spin"} {
		if share := shareOnLine(t, r, loop); share < 0.85 {
			t.Errorf("%s has %.2f of its time on the line that waits", loop, share)
		}
	}
	if e := r.Event(t, "cpu-clock"); e.Blame != profile.BlameStalled || e.Unmoved == nil || *e.Unmoved <= 0 || *e.Unmoved > 0.4 {
		t.Errorf("blame is %s, with %v left in place", e.Blame, e.Unmoved)
	}

	if err := os.Remove(dir + "/loops"); err != nil {
		t.Fatal(err)
	}
	listing := e2e.Hwprof(t, dir, "report", "--source", "-n", "20", r.Path).Stdout
	for loop, does := range map[string]string{"chase": "load: mov 0x8", "divide": "divide: div", "atomic": "atomic: lock", "guess": "branch: "} {
		if !regexp.MustCompile("line:" + loop + "\n.*└.* " + does).MatchString(listing) {
			t.Errorf("no %q under the line of %s:\n%s", does, loop, listing)
		}
	}
	e2e.Hwprof(t, dir, "report", "--html", "page.html", r.Path)
	e2e.Contains(t, string(symtest.Read(t, dir+"/page.html")), "└ atomic: lock")
}

func TestAWatchpointNamesTheLineThatWrites(t *testing.T) {
	r := e2e.Record(t, "-e", "mem:watched:w:sa=101:name=writes", testenv.BuildOnce(t, stallingLoops), "watch", "1")
	e2e.Near(t, "share of the writing line", shareOnLine(t, r, "watch"), 1, 0)
}

// One recording of perf's is imported both ways, so the samples are the same.
func TestBlameOfImports(t *testing.T) {
	dir := copyOfLoops(t)
	perf := exec.Command(testenv.Tool(t, "perf"), "record", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-c", "500009", "./loops", "all", "40")
	perf.Dir = dir
	testenv.Run(t, perf)
	imported := func(name string, flags ...string) e2e.Recording {
		return e2e.Open(t, filepath.Join(dir, name), e2e.Hwprof(t, dir, append([]string{"import", "-o", name}, flags...)...).Stderr)
	}
	stalled, sampled := imported("stalled.pb.gz"), imported("sampled.pb.gz", "--blame", "sampled")
	e2e.Near(t, "chase as stalled", shareOnLine(t, stalled, "chase"), 1, 0.15)
	e2e.Near(t, "chase as sampled", shareOnLine(t, sampled, "chase"), 0, 0.15)
	for _, f := range sampled.Pprof.Function {
		compiledInto := func(s *pprofile.Sample) bool {
			lines := s.Location[0].Line
			return len(lines) > 0 && lines[len(lines)-1].Function.Name == f.Name
		}
		e2e.Near(t, "samples of "+f.Name, stalled.Sum(t, "samples", compiledInto), sampled.Sum(t, "samples", compiledInto), 0)
	}
	compared := e2e.Hwprof(t, dir, "diff", "--json", sampled.Path, stalled.Path).Stdout
	e2e.Contains(t, compared, "different-blame")
	for _, row := range e2e.Decode[struct{ Rows []struct{ Base, New float64 } }](t, compared).Rows {
		e2e.Near(t, "a row of the diff", row.New, row.Base, 0)
	}

	// A program that is missing at first has its samples moved once it is found.
	testenv.Run(t, exec.Command("install", "-D", dir+"/loops", dir+"/kept/loops"))
	if err := os.Remove(dir + "/loops"); err != nil {
		t.Fatal(err)
	}
	unnamed := imported("later.pb.gz")
	e2e.Near(t, "left in place without the program", *unnamed.Runs[0].Events[0].Unmoved, 1, 0.1)
	for range 2 {
		later := e2e.Open(t, unnamed.Path, e2e.Hwprof(t, dir, "symbolize", unnamed.Path, "-o", unnamed.Path, "--force", "--symbols", "kept").Stderr)
		e2e.Near(t, "chase, named later", shareOnLine(t, later, "chase"), shareOnLine(t, stalled, "chase"), 0)
		wantSameFields(t, later, stalled, "chase")
		e2e.Near(t, "left in place", *later.Runs[0].Events[0].Unmoved, *stalled.Runs[0].Events[0].Unmoved, 0.01)
	}
}

func TestStrippedCodeHasRowsAndBlame(t *testing.T) {
	dir := copyOfLoops(t)
	start := regexp.MustCompile(`(?m)^0*(\w+) T atomic$`).FindStringSubmatch(testenv.Run(t, exec.Command(testenv.Tool(t, "nm"), dir+"/loops")))
	testenv.Run(t, exec.Command(testenv.Tool(t, "strip"), dir+"/loops"))
	r := e2e.Record(t, "-e", "cpu-clock", dir+"/loops", "atomic", "100")
	if own, all := r.Sum(t, "samples", e2e.In("loops+0x"+start[1])), r.Sum(t, "samples", e2e.Everywhere); own < all/2 {
		t.Errorf("the function at 0x%s has %d of %d samples\n%s", start[1], own, all, r.Summary)
	}
	byAddress := e2e.Hwprof(t, dir, "report", "--by", "address", "-n", "1", r.Path).Stdout
	if !strings.Contains(byAddress, "lock add") {
		t.Errorf("the hottest instruction is not the atomic one:\n%s", byAddress)
	}
}

func TestDoctorSaysWhereSamplesLand(t *testing.T) {
	testenv.Sampling(t)
	out := e2e.Hwprof(t, t.TempDir(), "doctor").Stdout
	if !regexp.MustCompile(`sample placement: \d% on a load that waits, [5-9]\d%|sample placement: 0% .* 100%`).MatchString(out) {
		t.Errorf("x86 takes interrupts after the load, but:\n%s", out)
	}
}
