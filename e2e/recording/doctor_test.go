//go:build linux

package recording

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/run/doctor"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func trial(t *testing.T, report doctor.Report, name string) doctor.Trial {
	t.Helper()
	i := slices.IndexFunc(report.Trials, func(trial doctor.Trial) bool { return trial.Name == name })
	if i < 0 {
		t.Fatalf("%s was not tried", name)
	}
	return report.Trials[i]
}

func verdicts(t *testing.T, report doctor.Report, name string, counting, sampling doctor.Verdict) {
	t.Helper()
	if got := trial(t, report, name); got.Counting.Verdict != counting || got.Sampling.Verdict != sampling {
		t.Errorf("%s: counting is %+v and sampling %+v, want %s and %s", name, got.Counting, got.Sampling, counting, sampling)
	}
}

func TestDoctorValidatesExactEvents(t *testing.T) {
	testenv.Sampling(t)
	dir := t.TempDir()
	report := e2e.Decode[doctor.Report](t, e2e.Hwprof(t, dir, "doctor", "--validate", "-e", "faults", "--json").Stdout)
	verdicts(t, report, "page-faults", doctor.Passed, doctor.Passed)
	e2e.Near(t, "page faults", *trial(t, report, "page-faults").Counting.Value, 4000, 40)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("doctor left %v behind", left)
	}

	out := e2e.Finish(t, e2e.Command(t, dir, "doctor", "-e", "bus-cycles"))
	e2e.Near(t, "status", out.Status, 2, 0)
	e2e.Contains(t, out.Stderr, "no workload has a known count", "page-faults")
}

func TestDoctorWithoutCounters(t *testing.T) {
	testenv.Sampling(t)
	if testenv.HasPMU() {
		t.Skip("this machine has hardware counters")
	}
	out := e2e.Hwprof(t, t.TempDir(), "doctor", "-e", "cycles,page-faults")
	e2e.Contains(t, out.Stdout, "limited  PMU: none", "--simulate", "cycles: this machine has no hardware counters", "1 passed, 0 failed and 1 could not")
}

func TestDoctorValidatesRealCounters(t *testing.T) {
	testenv.PMU(t)
	report := e2e.Decode[doctor.Report](t, e2e.Finish(t, e2e.Command(t, t.TempDir(), "doctor", "-e", "instructions", "--json")).Stdout)
	if got := trial(t, report, "instructions").Counting; got.Verdict != doctor.Passed {
		t.Errorf("instructions: %+v", got)
	}
}

// The emulator counts cycles and instructions truly, loses most samples of a
// general counter, and lets any other code open and stay at 0.
func TestDoctorInGuest(t *testing.T) {
	t.Parallel()
	guest := testenv.NewGuest(t)
	said := guest.Run(t, `
		settings() { cat /proc/sys/kernel/perf_event_* /proc/sys/kernel/nmi_watchdog; }
		before=$(settings)
		./hwprof doctor --validate --json >out/root.json; echo root: $?
		[ "$before" = "$(settings)" ] && echo unchanged
		su nobody -c './hwprof doctor --validate'; echo refused: $?
		sysctl -w kernel.perf_event_paranoid=2
		su nobody -c './hwprof doctor -e cycles'; echo user: $?`)
	e2e.Contains(t, said, "root: 1", "unchanged",
		"blocked  paranoid level: 3", "sudo sysctl kernel.perf_event_paranoid=2", "refused: 1",
		"PMU: armv8_pmuv3", "virtual machine: yes, under QEMU", "limited  paranoid level: 2", "1 passed, 0 failed", "user: 0")

	encoded, err := os.ReadFile(filepath.Join(guest.Dir, "out/root.json"))
	if err != nil {
		t.Fatal(err)
	}
	report := e2e.Decode[doctor.Report](t, string(encoded))
	for _, name := range []string{"cycles", "cpu-clock", "page-faults", "watchpoint"} {
		verdicts(t, report, name, doctor.Passed, doctor.Passed)
	}
	verdicts(t, report, "instructions", doctor.Passed, doctor.Wrong)
	e2e.Near(t, "instructions", *trial(t, report, "instructions").Counting.Value, 102e6, 102e3)
	for _, name := range []string{"r03", "r10"} {
		verdicts(t, report, name, doctor.Nothing, doctor.Nothing)
	}
	verdicts(t, report, "BRANCH_MISS", doctor.Unavailable, doctor.Unavailable)
}
