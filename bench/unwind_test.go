//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// BenchmarkUnwinding samples a sort on every CPU 4,000 times a second, with
// stack copies, until the stacks are known. perf unwinds only when it reads its file.
func BenchmarkUnwinding(b *testing.B) {
	testenv.Sampling(b)
	perf, dir := testenv.Tool(b, "perf"), b.TempDir()
	program := []string{testenv.Build(b, "stacks.c", "-fomit-frame-pointer"), "threads", "1500"}
	out, data := filepath.Join(dir, "out.pb.gz"), filepath.Join(dir, "perf.data")
	ours := measure(b, exec.Command(hwprofPath(b),
		append([]string{"record", "-e", "cpu-clock:sa=250000", "--call-graph", "dwarf", "-o", out}, program...)...))
	peer := measure(b, exec.Command(perf,
		append([]string{"record", "--no-bpf-event", "--no-buildid-cache", "-e", "cpu-clock:u", "-c", "250000", "--call-graph", "dwarf,16384", "-o", data}, program...)...))
	read := measure(b, exec.Command(perf, "script", "--no-inline", "-F", "ip", "-i", data))
	compare(b, ours, cost{peer.wall + read.wall, peer.cpu + read.cpu, max(peer.peakMB, read.peakMB)})

	p, err := profile.ReadFile(out)
	if err != nil {
		b.Fatal(err)
	}
	run := p.Runs[0]
	samples, lost := float64(run.Events[0].Samples), float64(run.Events[0].Lost)
	b.ReportMetric(samples/time.Duration(run.CPUTime).Seconds(), "samples/cpu-s")
	b.ReportMetric(samples/time.Duration(run.Elapsed).Seconds()/float64(runtime.NumCPU()), "samples/s/CPU")
	b.ReportMetric(float64((ours.cpu-time.Duration(run.CPUTime)).Microseconds())/samples, "own-µs/sample")
	b.ReportMetric(lost, "lost")
	b.ReportMetric(100*float64(markedSamples(p))/samples, "%-truncated")
	if lost > 0 {
		b.Errorf("%v of %v samples were lost", lost, samples+lost)
	}
}

// BenchmarkWholeStacks records programs that lack frame pointers as an ordinary user: with no flags,
// and with the rings that the usual limit on locked memory leaves on a machine with 64 CPUs.
func BenchmarkWholeStacks(b *testing.B) {
	testenv.Superuser(b)
	testenv.Sampling(b)
	const query = `create table t(a, b); insert into t select value, hex(randomblob(20)) from generate_series(1, 500000);
		create index i on t(b); select count(*) from (select b, sum(a) from t group by b order by 2); update t set b = lower(b) where a % 3 = 0`
	const script = `import asyncio, json, re, unittest
for _ in range(200): sorted(json.loads(json.dumps([{"k": str(i)} for i in range(3000)])), key=lambda row: re.sub("1", "2", row["k"]))`
	for name, program := range map[string][]string{
		"sqlite3": {testenv.Tool(b, "sqlite3"), ":memory:", query},
		"xz":      {"sh", "-c", `seq 600000 | "$0" -T2 --block-size=1M`, testenv.Tool(b, "xz")},
		"python3": {testenv.Installed(b, "/usr/bin/python3"), "-c", script},
		"C++":     {testenv.BuildOnce(b, "blame/loops.cc", "-O2", "-fomit-frame-pointer"), "all", "300"},
		"clang++": {testenv.Tool(b, "clang++"), "-O1", "-fsyntax-only", "-include", "regex", "-include", "iostream", "-x", "c++", "/dev/null"},
	} {
		b.Run(name, func(b *testing.B) { measureWholeStacks(b, program) })
		b.Run(name+"-512K", func(b *testing.B) { measureWholeStacks(b, append([]string{"--ring-size", "512K"}, program...)) })
	}
}

func measureWholeStacks(b *testing.B, args []string) {
	dir, err := os.MkdirTemp("", "stacks") //nolint:usetesting // other users cannot enter b.TempDir
	if err != nil {
		b.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o777); err != nil {
		b.Fatal(err)
	}
	out := filepath.Join(dir, "out")
	cmd := exec.Command(hwprofPath(b), append([]string{"record", "-o", out}, args...)...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	testenv.Run(b, cmd)
	p, err := profile.ReadFile(out)
	if err != nil {
		b.Fatal(err)
	}
	account := p.Runs[0].Events[0]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(account.Samples), "samples")
	b.ReportMetric(100-100*float64(markedSamples(p))/float64(account.Samples), "%-whole")
	b.ReportMetric(float64(account.Lost), "lost")
}

// markedSamples counts the samples whose stacks lack callers.
func markedSamples(p *profile.Profile) (samples int64) {
	isMarker := func(l *pprof.Location) bool {
		return len(l.Line) == 1 && slices.Contains([]string{schema.Truncated, schema.MissingCallers}, l.Line[0].Function.Name)
	}
	for _, s := range p.Pprof.Sample {
		if slices.ContainsFunc(s.Location, isMarker) {
			samples += s.Value[len(s.Value)-1]
		}
	}
	return samples
}
