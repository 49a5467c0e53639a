package sampler

import (
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/sampler/event"
)

// The sizes are those that docs/symbols.md lists.
func TestAutoSizesCopiesByRateAndRing(t *testing.T) {
	const k = 1 << 10
	machine, err := event.Describe(fakemachine.HaswellX())
	if err != nil {
		t.Fatal(err)
	}
	for spec, sizes := range map[string][4]int{
		"cpu-clock":          {32 * k, 32 * k, 32 * k, 32 * k},
		"cycles":             {32 * k, 32 * k, 32 * k, 21 * k},
		"page-faults":        {20 * k, 10 * k, 2 * k, 128},
		"L1_MISS":            {20 * k, 10 * k, 2 * k, 128},
		"page-faults:sa=100": {8 * k, 4 * k, 128, 128},
		"page-faults:sa=1":   {128, 128, 128, 128},
		"L1_MISS:sa=2000":    {128, 128, 128, 128},
	} {
		specs, err := event.Parse(spec)
		if err != nil {
			t.Fatal(err)
		}
		plan, err := machine.Plan(specs)
		if err != nil {
			t.Fatal(err)
		}
		for i, ring := range []int{8 << 20, 4 << 20, 1 << 20, 512 * k} {
			cfg := Config{Machine: machine, Plan: plan, CallGraph: Auto, RingSize: ring}
			attr := features{}.eventAttr(&cfg, &plan.Attrs[0])
			if int(attr.Sample_stack_user) != sizes[i] {
				t.Errorf("%s copies %d bytes into a ring of %dK, want %d", spec, attr.Sample_stack_user, ring/k, sizes[i])
			}
			// rax to rip and r8 to r15, by asm/perf_regs.h.
			if plan.Attrs[0].Hardware && attr.Sample_regs_user != 0xff01ff {
				t.Errorf("%s samples the registers %#x", spec, attr.Sample_regs_user)
			}
			cfg.CallGraph = ""
			if attr = (features{}).eventAttr(&cfg, &plan.Attrs[0]); attr.Sample_stack_user != 128 {
				t.Errorf("an empty CallGraph copies %d bytes", attr.Sample_stack_user)
			}
		}
	}
}
