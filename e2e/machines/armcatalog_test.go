//go:build linux

package machines

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/event"
)

// libpfm4 has Arm's tables only when it is built for Arm, so it runs in the guest.
func TestArmCatalogAgainstLibpfm(t *testing.T) {
	library := os.Getenv("HWPROF_LIBPFM_ARM64")
	if library == "" {
		testenv.Missing(t, "the libpfm.a of Debian's libpfm4-dev:arm64, named by HWPROF_LIBPFM_ARM64,")
	}
	// The kernel's table for Cortex-A53 has only that core's own events, and libpfm4 names those differently.
	cpus := map[string]string{
		"arm_ac57": "cortex-a57", "arm_n1": "neoverse-n1", "arm_n2": "neoverse-n2", "arm_v1": "neoverse-v1",
		"arm_v2": "neoverse-v2", "arm_thunderx2": "thunderx2", "arm_a64fx": "a64fx", "arm_kunpeng": "hip08", "arm_xgene": "emag",
	}
	guest := testenv.NewGuest(t)
	guest.Build(t, "pfmdump", "pfmdump.c", library)
	var script strings.Builder
	for pmu := range cpus {
		fmt.Fprintf(&script, "LIBPFM_FORCE_PMU=%s ./pfmdump | sed 's/^/%[1]s /'\n", pmu)
	}
	theirs := map[[2]string]uint64{}
	for line := range strings.Lines(guest.Run(t, script.String())) {
		var pmu, name string
		var register uint64
		if _, err := fmt.Sscan(line, &pmu, &name, &register); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		theirs[[2]string{pmu, strings.ToUpper(name)}] = register & 0xffff // the rest filters privilege levels
	}
	for pmu, cpu := range cpus {
		m, err := event.ForCPU(cpu, false)
		if err != nil {
			t.Fatal(err)
		}
		var common, agreed int
		for _, e := range m.List() {
			want, ok := theirs[[2]string{pmu, strings.ToUpper(e.Name)}]
			if !ok || e.Kind != "vendor" {
				continue
			}
			common++
			if id, err := m.Identify(e.Name); err == nil && id.Config == want {
				agreed++
			} else {
				t.Errorf("%s on %s is %#x, and %#x in libpfm4 (%v)", e.Name, cpu, id.Config, want, err)
			}
		}
		if t.Logf("%-12s %3d of %3d common names agree", cpu, agreed, common); common == 0 {
			t.Errorf("%s and %s have no name in common", cpu, pmu)
		}
	}
}
