//go:build linux

package recording

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func openAll(t *testing.T, pattern string) (all []e2e.Recording) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		all = append(all, e2e.Open(t, path, ""))
	}
	return all
}

func TestPeriodsAddUpToTheWhole(t *testing.T) {
	exe, dir := e2e.Puppet(t), t.TempDir()
	args := []string{"record", "--every", "100ms", "-o", "svc.%t.pb.gz", e2e.Lean, "-e", watchpoint(t, exe) + ":sa=100:name=writes,page-faults:sa=1", exe, "pin=0"}
	for range 10 {
		args = append(args, "store=1030", "touch=2000", "rest=60")
	}
	e2e.Hwprof(t, dir, args...)
	var counted, total, sampled, faults int64
	periods := openAll(t, filepath.Join(dir, "svc.*.pb.gz"))
	for _, r := range periods {
		counted += int64(*r.Event(t, "writes").Counted)
		total += r.Sum(t, "writes", e2e.Everywhere)
		sampled += r.Sum(t, "writes", e2e.In("store"))
		faults += r.Touched(t, "touch")
	}
	if len(periods) < 3 {
		t.Errorf("only %d profiles", len(periods))
	}
	e2e.Near(t, "the sum of the counts", counted, 10_300, 0)
	e2e.Near(t, "the sum of the samples", sampled, 10_300, 0)
	e2e.Near(t, "the sum of pprof's totals", total, 10_300, 0)
	e2e.Near(t, "the sum of the faults", faults, 20_000, 0)
}

func TestABusyTargetIsNotCountedTwice(t *testing.T) {
	dir := t.TempDir()
	e2e.Hwprof(t, dir, "record", e2e.Lean, "--every", "100ms", "-e", "page-faults:sa=3", e2e.Puppet(t), "touch=100000", "touch=100000", "touch=100000")
	for _, r := range openAll(t, filepath.Join(dir, "*.pb.gz")) {
		r.AddsUp(t, "page-faults")
	}
}

func TestPeriodsDivideTheDuration(t *testing.T) {
	testenv.Sampling(t)
	dir := t.TempDir()
	e2e.Hwprof(t, dir, "record", "--every", "400ms", "--delay", "100ms", "--duration", "800ms", "sleep", "600")
	// A recorder that is kept waiting joins the two.
	if n := len(openAll(t, filepath.Join(dir, "*.pb.gz"))); n == 0 || n > 2 {
		t.Errorf("800 ms in periods of 400 ms gives %d profiles", n)
	}
}

func TestRanksNeverShareAName(t *testing.T) {
	testenv.Sampling(t)
	host, _ := os.Hostname()
	for _, c := range []struct{ env, output, want string }{
		{"OMPI_COMM_WORLD_RANK=3 SLURM_PROCID=0", "hwprof.pb.gz", "hwprof.3.pb.gz"},
		{"PMI_RANK=0 PMI_SIZE=2", "out.prof", "out.0.prof"},
		{"PMIX_RANK=12", "%h.%r.100%%", host + ".12.100%"},
		{"SLURM_PROCID=0 SLURM_JOB_ID=5 SLURM_STEP_ID=0", "%h.pb.gz", host + ".0.pb.gz"},
		{"SLURM_PROCID=0 SLURM_JOB_ID=5", "hwprof.pb.gz", "hwprof.pb.gz"},
		{"OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1", "hwprof.pb.gz", "hwprof.pb.gz"},
	} {
		cmd := e2e.Command(t, t.TempDir(), "record", "-e", "page-faults", "-o", c.output, "true")
		cmd.Env = append(cmd.Env, strings.Fields(c.env)...)
		testenv.Run(t, cmd)
		if files, _ := os.ReadDir(cmd.Dir); len(files) != 1 || files[0].Name() != c.want {
			t.Errorf("with %s, -o %s writes %v, want %s", c.env, c.output, files, c.want)
		}
	}
}

func TestASignalledRankWaitsForItsPeers(t *testing.T) {
	cmd := e2e.Command(t, t.TempDir(), "record", "-q", e2e.Puppet(t), "serve")
	cmd.Env = append(cmd.Env, "OMPI_COMM_WORLD_RANK=1")
	b, signalled := serving(t, cmd), time.Now()
	e2e.Check(t, b.Process.Signal(syscall.SIGTERM))
	if _ = b.Wait(); time.Since(signalled) < time.Second {
		t.Error("it exited within the second that mpirun gives the other ranks")
	}
	e2e.Open(t, filepath.Join(b.Dir, "hwprof.1.pb.gz"), "")
}

func TestAnMPIJob(t *testing.T) {
	testenv.Sampling(t)
	dir := t.TempDir()
	testenv.Run(t, exec.Command(testenv.Tool(t, "mpicc"), "-O2", "-g", "-o", filepath.Join(dir, "ranks"), testenv.Root("testdata", "ranks.c")))
	cmd := exec.Command(testenv.Tool(t, "mpirun"), "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "4",
		testenv.Hwprof(t), "record", e2e.Lean, "-e", "page-faults:sa=1", "--ring-size", "2M", "./ranks")
	cmd.Dir = dir
	testenv.Run(t, cmd)

	host, _ := os.Hostname()
	var paths []string
	for rank := range 4 {
		paths = append(paths, filepath.Join(dir, fmt.Sprintf("hwprof.%d.pb.gz", rank)))
	}
	e2e.Hwprof(t, dir, append([]string{"merge", "-o", "job.pb.gz"}, paths...)...)
	job, faults := e2e.Open(t, filepath.Join(dir, "job.pb.gz"), ""), make([]int64, 4)
	onLine := e2e.At(t, "ranks.c", "touch")
	for _, s := range job.Pprof.Sample {
		if !slices.Equal(s.Label["host"], []string{host}) {
			t.Fatalf("labels %v", s.Label)
		}
		if onLine(s) {
			faults[s.NumLabel["rank"][0]] += s.Value[0]
		}
	}
	if want := []int64{5000, 10_000, 15_000, 20_000}; !slices.Equal(faults, want) {
		t.Errorf("the ranks' faults are %v, want %v", faults, want)
	}
	e2e.Contains(t, strings.ToLower(e2e.Hwprof(t, dir, "report", "job.pb.gz").Stdout), "imbalance", "rank 3")
}
