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

	"github.com/hwprof/hwprof/internal/testenv"
	"github.com/hwprof/hwprof/profile"
)

// recorders runs hwprof and perf record -g with the same clock event.
type recorders struct {
	b      *testing.B
	dir    string
	period int // nanoseconds
}

func newRecorders(b *testing.B, samplesPerSecond int) recorders {
	testenv.Sampling(b)
	return recorders{b, b.TempDir(), 1e9 / samplesPerSecond}
}

func (r recorders) hwprof(program ...string) *exec.Cmd {
	args := []string{"record", "-o", filepath.Join(r.dir, "ours"), "-e", fmt.Sprint("cpu-clock:sa=", r.period), "--"}
	return exec.Command(testenv.Hwprof(r.b), append(args, program...)...)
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

// BenchmarkRecordCPU is the recorder's whole CPU time, naming and writing included, for each sample at 50,000 a second.
func BenchmarkRecordCPU(b *testing.B) {
	for name, program := range map[string][]string{
		"loop":    {testenv.Build(b, "puppet.c"), "spin=20000"},
		"service": {testenv.Build(b, "service/main.go"), "20s"},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRecorders(b, 50_000)
			ours, _ := ownCPU(b, r.hwprof(program...))
			theirs, said := ownCPU(b, r.perf(program...))
			match := regexp.MustCompile(`(\d+) samples`).FindStringSubmatch(said)
			if match == nil {
				b.Fatalf("perf says: %s", said)
			}
			theirSamples, _ := strconv.ParseFloat(match[1], 64)
			each, peerEach := float64(ours)/float64(r.account().Samples), float64(theirs)/theirSamples
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(each, "ns/sample")
			b.ReportMetric(peerEach, "peer-ns/sample")
			b.ReportMetric(each/peerEach, "of-peer")
		})
	}
}

// BenchmarkRecordLoss keeps every CPU busy at 50,000 samples a second.
func BenchmarkRecordLoss(b *testing.B) {
	r := newRecorders(b, 50_000)
	script := strings.Repeat(`"$0" 10s & `, runtime.NumCPU()) + "wait"
	measure(b, r.hwprof("sh", "-c", script, testenv.Build(b, "service/main.go")))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(r.account().Samples), "samples")
	b.ReportMetric(float64(r.account().Lost), "lost")
}

// BenchmarkRecordTrue is the cost of starting and ending.
func BenchmarkRecordTrue(b *testing.B) {
	r := newRecorders(b, 1000)
	compare(b, fastest(b, 10, func() *exec.Cmd { return r.hwprof("true") }), fastest(b, 3, func() *exec.Cmd { return r.perf("true") }))
}

// BenchmarkRecordSlowdown has a loop time itself alone and under each
// recorder, at 1,000 samples a second. The figure is the median over rounds.
func BenchmarkRecordSlowdown(b *testing.B) {
	r := newRecorders(b, 1000)
	program := []string{testenv.Build(b, "puppet.c"), "pin=0", "rest=50", "timed=40"}
	var ours, theirs []float64
	for range 21 {
		var took [3]float64
		for i, cmd := range []*exec.Cmd{r.hwprof(program...), exec.Command(program[0], program[1:]...), r.perf(program...)} {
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
	short, long, peer := measure(b, r.hwprof(service, "6s")), measure(b, r.hwprof(service, "60s")), measure(b, r.perf(service, "60s"))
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
