//go:build linux

package e2e

import (
	"slices"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/run/doctor"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// chaseSteps is 16 loads for each store that links a node, since some CPUs count stores as misses too.
const chaseSteps = "67108864"

// recordChase samples chase.c on the real counters. It skips with hwprof's own
// reason where the CPU, the hypervisor or the user's rights do not allow the events.
func recordChase(t *testing.T, events string) recording {
	t.Helper()
	testenv.PMU(t)
	if probe := finish(t, command(t, t.TempDir(), "record", "-e", events, "true")); probe.status == 125 {
		t.Skip(probe.stderr)
	}
	r := record(t, "-e", events, testenv.Build(t, "chase.c"), chaseSteps)
	for _, e := range r.Runs[0].Events {
		if e.NeverRan {
			t.Skipf("%s got no counter:\n%s", e.Name, r.summary)
		}
		if e.Samples == 0 && inVirtualMachine(t) {
			t.Skipf("the hypervisor does not pass on %s or its interrupts:\n%s", e.Name, r.summary)
		}
	}
	for _, f := range r.Runs[0].Findings {
		if f.Severity == profile.Error {
			t.Errorf("the audit found %+v", f)
		}
	}
	t.Log(r.summary)
	return r
}

func inVirtualMachine(t *testing.T) bool {
	t.Helper()
	report := decode[doctor.Report](t, finish(t, command(t, t.TempDir(), "doctor", "--json")).stdout)
	return slices.ContainsFunc(report.Checks, func(c doctor.Check) bool { return c.Name == "virtual machine" && c.Status != doctor.OK })
}

func mostlyOnTheLoad(t *testing.T, r recording, name string) {
	t.Helper()
	if on, all := r.sum(t, name, at(t, "chase.c", "chase")), r.sum(t, name, everywhere); on*10 <= all*9 {
		t.Errorf("the load has %d of the %d %s, want over 90%%", on, all, name)
	}
}

func TestHardwareMisses(t *testing.T) {
	r := recordChase(t, "L1_MISS:sa=2003")
	mostlyOnTheLoad(t, r, "L1_MISS")
	// Every step misses. Some CPUs count the page walk's misses too.
	if e := r.event(t, "L1_MISS"); e.CountKind == profile.Exact && *e.Counted < 60_000_000 {
		t.Errorf("%d misses in %s steps", *e.Counted, chaseSteps)
	}
}

func TestHardwarePreciseMisses(t *testing.T) {
	r := recordChase(t, "L1_MISS:pp")
	mostlyOnTheLoad(t, r, "L1_MISS")
	if share := r.event(t, "L1_MISS").ExactShare; share == nil || *share < 0.9 {
		t.Errorf("too few addresses were exact: %+v", r.event(t, "L1_MISS"))
	}
}

func TestHardwareLoadLatency(t *testing.T) {
	r := recordChase(t, "LOAD_LATENCY")
	mostlyOnTheLoad(t, r, "LOAD_LATENCY.cycles")
	onLoad := at(t, "chase.c", "chase")
	loads := r.sum(t, "LOAD_LATENCY", onLoad)
	// Even a last-level cache that holds all the nodes takes longer than this.
	if cycles := r.sum(t, "LOAD_LATENCY.cycles", onLoad); cycles < 35*loads {
		t.Errorf("%d loads took only %d cycles", loads, cycles)
	}
	fromAfar := func(s *pprofile.Sample) bool {
		return onLoad(s) && s.HasLabel("data", "[anon]") && len(s.Label["source"]) == 1 && !s.HasLabel("source", "L1") && !s.HasLabel("source", "L2")
	}
	if n := r.sum(t, "LOAD_LATENCY", fromAfar); n*10 < loads*8 {
		t.Errorf("only %d of %d loads read the nodes from beyond L2", n, loads)
	}
}
