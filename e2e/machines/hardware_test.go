//go:build linux

package machines

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/run/doctor"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// chaseSteps is 16 loads for each store that links a node, since some CPUs count stores as misses too.
const chaseSteps = "67108864"

// sysfsHas reports whether any PMU has a file, given as a pattern below the PMUs' folder.
func sysfsHas(pattern string) bool {
	found, _ := filepath.Glob("/sys/bus/event_source/devices/" + pattern)
	return len(found) > 0
}

// sysfsSays reports whether such a file starts with one of the values.
func sysfsSays(pattern string, values ...string) bool {
	found, _ := filepath.Glob("/sys/bus/event_source/devices/" + pattern)
	return slices.ContainsFunc(found, func(path string) bool {
		content, _ := os.ReadFile(path)
		return slices.ContainsFunc(values, func(value string) bool { return strings.HasPrefix(string(content), value) })
	})
}

// The needs below are decided from sysfs and procfs alone. What hwprof says of the machine is what is being tested.

// needL1Misses skips where the kernel has no way to count L1 misses.
func needL1Misses(t *testing.T) {
	t.Helper()
	testenv.PMU(t)
	switch {
	case sysfsSays("cpu/caps/pmu_name", "generic_arch"):
		t.Skip("the kernel is older than this CPU")
	case sysfsHas("armv*") && !sysfsHas("armv*/events/l1d_cache_refill"):
		t.Skip("this core does not implement L1D_CACHE_REFILL")
	}
}

// needPrecise skips without PEBS at level 2, SPE, or IBS that this user may open on a process.
func needPrecise(t *testing.T) {
	t.Helper()
	needL1Misses(t)
	if !sysfsHas("ibs_op") {
		if !sysfsSays("cpu*/caps/max_precise", "2", "3") && !sysfsHas("arm_spe_0") {
			t.Skip("this machine has no PEBS at level 2, IBS or SPE")
		}
		return
	}
	var major, minor, paranoid int
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	setting, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	if _, err := fmt.Sscanf(string(setting)+string(release), "%d\n%d.%d", &paranoid, &major, &minor); err != nil {
		t.Fatal(err)
	}
	switch {
	case major*100+minor < 602:
		t.Skip("before Linux 6.2, IBS cannot follow a process")
	case !sysfsHas("ibs_op/format/swfilt") && paranoid > 1 && os.Geteuid() != 0:
		t.Skip("before Linux 6.14, IBS needs root or perf_event_paranoid=1")
	}
}

// recordChase samples chase.c on the real counters. A refusal fails the test.
func recordChase(t *testing.T, args ...string) e2e.Recording {
	t.Helper()
	r := e2e.Record(t, append(args, testenv.Build(t, "chase.c"), chaseSteps)...)
	for _, e := range r.Runs[0].Events {
		if e.NeverRan && inVirtualMachine(t) {
			t.Skipf("%s got no counter:\n%s", e.Name, r.Summary)
		}
		if e.Samples == 0 && inVirtualMachine(t) {
			t.Skipf("the hypervisor does not pass on %s or its interrupts:\n%s", e.Name, r.Summary)
		}
	}
	for _, f := range r.Runs[0].Findings {
		if f.Severity == profile.Error {
			t.Errorf("the audit found %+v", f)
		}
	}
	t.Log(r.Summary)
	return r
}

func inVirtualMachine(t *testing.T) bool {
	t.Helper()
	report := e2e.Decode[doctor.Report](t, e2e.Finish(t, e2e.Command(t, t.TempDir(), "doctor", "--json")).Stdout)
	return slices.ContainsFunc(report.Checks, func(c doctor.Check) bool { return c.Name == "virtual machine" && c.Status != doctor.OK })
}

func mostlyOnTheLoad(t *testing.T, r e2e.Recording, name string) {
	t.Helper()
	if on, all := r.Sum(t, name, e2e.At(t, "chase.c", "chase")), r.Sum(t, name, e2e.Everywhere); on*10 <= all*9 {
		t.Errorf("the load has %d of the %d %s, want over 90%%", on, all, name)
	}
}

func TestHardwareMisses(t *testing.T) {
	needL1Misses(t)
	r := recordChase(t, "-e", "L1_MISS:sa=2003")
	mostlyOnTheLoad(t, r, "L1_MISS")
	// Every step misses. Some CPUs count the page walk's misses too.
	if e := r.Event(t, "L1_MISS"); e.CountKind == profile.Exact && *e.Counted < 60_000_000 {
		t.Errorf("%d misses in %s steps", *e.Counted, chaseSteps)
	}
}

func TestHardwarePreciseMisses(t *testing.T) {
	needPrecise(t)
	if sysfsSays("cpu/caps/pmu_name", "nehalem", "westmere", "sandybridge") {
		t.Skip("this CPU has no precise event for L1 misses")
	}
	r := recordChase(t, "-e", "L1_MISS:pp")
	mostlyOnTheLoad(t, r, "L1_MISS")
	if share := r.Event(t, "L1_MISS").ExactShare; share == nil || *share < 0.9 {
		t.Errorf("too few addresses were exact: %+v", r.Event(t, "L1_MISS"))
	}
}

func TestHardwareLoadLatency(t *testing.T) {
	needPrecise(t)
	if !sysfsHas("ibs_op") && !sysfsHas("arm_spe_0") && !sysfsHas("cpu*/events/mem-loads") {
		t.Skip("this CPU has no load latency event")
	}
	r := recordChase(t, "-e", "LOAD_LATENCY")
	mostlyOnTheLoad(t, r, "LOAD_LATENCY.cycles")
	onLoad := e2e.At(t, "chase.c", "chase")
	loads := r.Sum(t, "LOAD_LATENCY", onLoad)
	// Even a last-level cache that holds all the nodes takes longer than this.
	if cycles := r.Sum(t, "LOAD_LATENCY.cycles", onLoad); cycles < 35*loads {
		t.Errorf("%d loads took only %d cycles", loads, cycles)
	}
	fromAfar := func(s *pprofile.Sample) bool {
		return onLoad(s) && s.HasLabel("data", "[anon]") && len(s.Label["source"]) == 1 && !s.HasLabel("source", "L1") && !s.HasLabel("source", "L2")
	}
	if n := r.Sum(t, "LOAD_LATENCY", fromAfar); n*10 < loads*8 {
		t.Errorf("only %d of %d loads read the nodes from beyond L2", n, loads)
	}
}

func TestHardwareTopdown(t *testing.T) {
	testenv.PMU(t)
	if !sysfsHas("cpu*/events/topdown-*") && !sysfsHas("ibs_op/caps/zen4_ibs_extensions") && !sysfsHas("armv*/events/stall_slot_backend") {
		t.Skip("sysfs shows no slot events")
	}
	r := e2e.Record(t, "--topdown", testenv.Build(t, "chase.c"), chaseSteps)
	waiting, all := r.Sum(t, "topdown.backend_bound", e2e.Everywhere), r.Sum(t, "topdown.slots", e2e.Everywhere)
	if waiting*2 <= all {
		t.Errorf("the chase waits for the back end in %d of %d slots, want over half:\n%s", waiting, all, r.Summary)
	}
}
