package testenv

import (
	"os"
	"testing"
)

// PMUEvents returns the folder tools/perf/pmu-events/arch of an unpacked Linux 6.12.
func PMUEvents(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("HWPROF_PMU_EVENTS")
	if dir == "" {
		Missing(t, "HWPROF_PMU_EVENTS, the folder tools/perf/pmu-events/arch of linux-source-6.12,")
	}
	return dir
}
