package run

import (
	"cmp"
	"fmt"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/sampler"
)

// floodRate is the bytes a second of stack copies from which a CPU's ring is likely to overflow.
const floodRate = 300e6

// warnOfFlood warns where the user has fixed both a large stack copy and a short period. It does
// so before the run, since the kernel answers slow interrupts by lowering its cap for everyone.
func (r *recorder) warnOfFlood(passes []Source) {
	size := r.Sampler.StackSize
	if r.Sampler.CallGraph == sampler.DWARF {
		size = cmp.Or(size, perfsys.DWARFStackSize)
	}
	warned := map[string]bool{}
	for _, pass := range passes {
		live, ok := pass.(kernelSource)
		if !ok {
			continue
		}
		for _, a := range live.plan.Attrs {
			bytesPerSecond := float64(a.PeakRate) * float64(size)
			if !a.Hardware || bytesPerSecond < floodRate || warned[a.Name] {
				continue
			}
			warned[a.Name] = true
			fmt.Fprintf(r.log, "hwprof: in a hot loop, the stack copies of %s may take %.0f MB a second on each CPU. "+
				"Samples may be lost, and the kernel may lower perf_event_max_sample_rate for the whole machine. "+
				"Sample less often, or leave out --call-graph and --stack-size, so that the copy suits the rate.\n",
				a.Name, bytesPerSecond/1e6)
		}
	}
}
