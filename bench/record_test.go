//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// recorders runs hwprof and perf record -g with the same clock event.
type recorders struct {
	b      *testing.B
	dir    string
	period int      // nanoseconds
	flags  []string // for hwprof
}

func newRecorders(b *testing.B, samplesPerSecond int) recorders {
	testenv.Sampling(b)
	return recorders{b: b, dir: b.TempDir(), period: 1e9 / samplesPerSecond}
}

func (r recorders) hwprof(program ...string) *exec.Cmd {
	args := []string{"record", "-o", filepath.Join(r.dir, "ours"), "-e", fmt.Sprint("cpu-clock:sa=", r.period)}
	return exec.Command(hwprofPath(r.b), slices.Concat(args, r.flags, []string{"--"}, program)...)
}

// plain is hwprof with no event named: without a PMU, the clock at 1,000 samples a second.
func (r recorders) plain(program ...string) *exec.Cmd {
	return exec.Command(hwprofPath(r.b), append([]string{"record", "-o", filepath.Join(r.dir, "ours"), "--"}, program...)...)
}

func (r recorders) perf(program ...string) *exec.Cmd {
	args := []string{"record", "-g", "-o", filepath.Join(r.dir, "theirs"), "-e", "cpu-clock:u", "-c", strconv.Itoa(r.period), "--"}
	cmd := exec.Command(testenv.Tool(r.b, "perf"), append(args, program...)...)
	cmd.Env = append(os.Environ(), "HOME="+r.dir) // for its cache of binaries
	return cmd
}

// account is that of hwprof's last recording.
func (r recorders) account() profile.Event {
	p, err := profile.ReadFile(filepath.Join(r.dir, "ours"))
	if err != nil {
		r.b.Fatal(err)
	}
	return p.Runs[0].Events[0]
}

// ownCPU runs a recorder, and returns its CPU time without its children's, and what it said.
func ownCPU(b *testing.B, cmd *exec.Cmd) (time.Duration, string) {
	var said strings.Builder
	cmd.Stderr = &said
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	// Until it is reaped, its CPU clock can still be read.
	var spent unix.Timespec
	if err := unix.Waitid(unix.P_PID, cmd.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil); err != nil {
		b.Fatal(err)
	}
	const scheduledTime = 2
	if err := unix.ClockGettime(int32(^cmd.Process.Pid<<3|scheduledTime), &spent); err != nil {
		b.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, &said)
	}
	return time.Duration(spent.Nano()), said.String()
}

// A usage is a recorder's own CPU time in nanoseconds, and its samples.
type usage struct{ cpu, samples float64 }

func (r recorders) usages(program ...string) (ours, theirs usage) {
	spent, _ := ownCPU(r.b, r.hwprof(program...))
	ours = usage{float64(spent), float64(r.account().Samples)}
	spent, said := ownCPU(r.b, r.perf(program...))
	return ours, usage{float64(spent), r.number(said, `(\d+) samples`)}
}

func (r recorders) number(text, pattern string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		r.b.Fatalf("no %s in: %s", pattern, text)
	}
	n, _ := strconv.ParseFloat(match[1], 64)
	return n
}

// BenchmarkRecordCPU is the recorder's own CPU time for each sample, at 50,000 a
// second: over all of a 20 s run, and for the samples that it has beyond a 2 s run,
// which leaves out starting and reading debug information. hwprof also sums and
// names the samples, so "reported" adds perf report, in its cheapest form, to perf's time.
func BenchmarkRecordCPU(b *testing.B) {
	for _, program := range []struct {
		name, source, short, long string
		flags                     []string
	}{
		{"loop", "puppet.c", "spin=2000", "spin=20000", nil},
		{"service", "service/main.go", "2s", "20s", nil},
		// As perf record -g: frame pointers alone, and no search for the instruction that waited, its field or shared lines.
		{"plain", "service/main.go", "2s", "20s", []string{"--call-graph", "fp", "--blame", "sampled"}},
	} {
		b.Run(program.name, func(b *testing.B) {
			r, exe := newRecorders(b, 50_000), testenv.Build(b, program.source)
			r.flags = program.flags
			r.usages(exe, program.short) // perf fills its cache of binaries
			short, peerShort := r.usages(exe, program.short)
			long, peerLong := r.usages(exe, program.long)
			report := func(name string, from, peerFrom usage) {
				each, peerEach := (long.cpu-from.cpu)/(long.samples-from.samples), (peerLong.cpu-peerFrom.cpu)/(peerLong.samples-peerFrom.samples)
				b.ReportMetric(each, name+"-ns")
				b.ReportMetric(peerEach, name+"-peer-ns")
				b.ReportMetric(each/peerEach, name+"-of-peer")
			}
			b.ReportMetric(0, "ns/op")
			report("whole", usage{}, usage{})
			report("further", short, peerShort)
			summing := measure(b, exec.Command("perf", "report", "--stdio", "--sort", "sym", "-g", "none", "--no-children", "-i", filepath.Join(r.dir, "theirs")))
			peerLong.cpu += float64(summing.cpu)
			report("reported", usage{}, usage{})
		})
	}
}

// BenchmarkRecordLoss keeps every CPU busy at 50,000 samples a second. The
// kernel announces what a full ring costs, and only counts what it drops for other reasons.
func BenchmarkRecordLoss(b *testing.B) {
	testenv.Sampling(b)
	script := strings.Repeat(`"$0" 10s & `, runtime.NumCPU()) + "wait"
	machine, err := event.Host()
	if err != nil {
		b.Fatal(err)
	}
	plan, err := machine.Plan([]event.Spec{{Name: "cpu-clock", Period: 20_000}})
	if err != nil {
		b.Fatal(err)
	}
	session, err := sampler.Start(b.Context(), sampler.Config{Machine: machine, Plan: plan, Command: exec.Command("sh", "-c", script, testenv.Build(b, "service/main.go"))})
	if err != nil {
		b.Fatal(err)
	}
	defer session.Close()
	builder, overflowed := profile.NewBuilder(session.Plan(), profile.Options{Prefetch: true}), 0.0
	err = session.Run(b.Context(), func(r record.Record) {
		if lost, ok := r.(*record.Lost); ok {
			overflowed += float64(lost.Records)
		}
		builder.Add(r)
	})
	if err != nil {
		b.Fatal(err)
	}
	account := builder.Finish(profile.Run{}).Runs[0].Events[0]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(account.Samples), "samples")
	b.ReportMetric(overflowed, "overflowed")
	b.ReportMetric(float64(account.Lost), "lost")
}

// BenchmarkRecordTrue is the cost of starting and ending.
func BenchmarkRecordTrue(b *testing.B) {
	r := newRecorders(b, 1000)
	compare(b, fastest(b, 10, func() *exec.Cmd { return r.plain("true") }), fastest(b, 3, func() *exec.Cmd { return r.perf("true") }))
}

// BenchmarkRecordSlowdown has a loop time itself alone and under each
// recorder, at 1,000 samples a second. It first runs until debug information
// is read. The figure is the median over rounds.
func BenchmarkRecordSlowdown(b *testing.B) {
	program := []string{testenv.Build(b, "puppet.c"), "pin=0", "spin=300", "timed=60"}
	b.Run("shallow", func(b *testing.B) { measureSlowdown(b, program) })
	b.Run("deep", func(b *testing.B) {
		b.Setenv("PADDING", strings.Repeat("x", 64<<10)) // the environment is on the stack, so each copy has its full size
		measureSlowdown(b, program)
	})
}

func measureSlowdown(b *testing.B, program []string) {
	r := newRecorders(b, 1000)
	var ours, theirs []float64
	for range 31 {
		var took [3]float64
		for i, cmd := range []*exec.Cmd{r.plain(program...), exec.Command(program[0], program[1:]...), r.perf(program...)} {
			took[i], _ = strconv.ParseFloat(strings.TrimSpace(testenv.Run(b, cmd)), 64)
		}
		ours, theirs = append(ours, 100*(took[0]/took[1]-1)), append(theirs, 100*(took[2]/took[1]-1))
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "%-slower")
	b.ReportMetric(median(theirs), "peer-%-slower")
}

// BenchmarkRecordMinute is the peak memory after 6 and 60 seconds at 1,000 samples a second, and the file's size.
func BenchmarkRecordMinute(b *testing.B) {
	r, service := newRecorders(b, 1000), testenv.Build(b, "service/main.go")
	short, long, peer := measure(b, r.plain(service, "6s")), measure(b, r.plain(service, "60s")), measure(b, r.perf(service, "60s"))
	size := func(name string) float64 {
		info, err := os.Stat(filepath.Join(r.dir, name))
		if err != nil {
			b.Fatal(err)
		}
		return float64(info.Size())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(short.peakMB, "MB-6s")
	b.ReportMetric(long.peakMB, "MB-60s")
	b.ReportMetric(peer.peakMB, "peer-MB")
	b.ReportMetric(size("ours")/1e3, "kB-file")
	b.ReportMetric(size("theirs")/size("ours"), "x-smaller")
}
