//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// BenchmarkSoak records all CPUs for ten minutes, while processes come and go
// and programs are replaced. It compares the second minute's peaks with the last's.
func BenchmarkSoak(b *testing.B) {
	testenv.Superuser(b)
	dir := b.TempDir()
	// Each copy differs, so that it is another file to the symbolizer.
	const churn = `while [ ! -e stop ]; do cp "$0" copy; echo $((i += 1)) >>copy; ./copy forks=20 crowd=5 spin=5; rm copy; ls / | sort >/dev/null; done`
	load := exec.Command("sh", "-c", churn, testenv.Build(b, "puppet.c", "-Wl,--build-id=none"))
	recorder := exec.Command(hwprofPath(b), "record", "-q", "-a", "-e", "cpu-clock,page-faults", "--every", "10s", "-o", "soak.%t.pb.gz")
	for _, cmd := range []*exec.Cmd{load, recorder} {
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
	}
	var megabytes, descriptors []float64
	for range 600 {
		time.Sleep(time.Second)
		proc := fmt.Sprint("/proc/", recorder.Process.Pid)
		statm, _ := os.ReadFile(proc + "/statm")
		var size, resident float64
		_, _ = fmt.Sscan(string(statm), &size, &resident)
		open, _ := os.ReadDir(proc + "/fd")
		megabytes, descriptors = append(megabytes, resident*float64(os.Getpagesize())/(1<<20)), append(descriptors, float64(len(open)))
	}
	for _, err := range []error{os.WriteFile(filepath.Join(dir, "stop"), nil, 0o600), recorder.Process.Signal(syscall.SIGTERM), recorder.Wait(), load.Wait()} {
		if err != nil {
			b.Fatal(err)
		}
	}
	profiles, _ := filepath.Glob(filepath.Join(dir, "soak.*"))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(profiles)), "profiles")
	b.ReportMetric(slices.Max(megabytes[60:120]), "MB-early")
	b.ReportMetric(slices.Max(megabytes[540:]), "MB-late")
	b.ReportMetric(slices.Max(descriptors[60:120]), "fds-early")
	b.ReportMetric(slices.Max(descriptors[540:]), "fds-late")
}
