package symfile

import (
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/hwprof/hwprof/internal/machine/procfs"
)

func TestPrefetchingWaitsUntilTheProgramCanSpareTheTime(t *testing.T) {
	const cost = 80 * time.Millisecond
	for _, c := range []struct {
		name, loadavg string
		cpus          int
		want          time.Duration
	}{
		{"one thread on two CPUs", "9.00 0.50 0.25 2/300 4711\n", 2, 100 * time.Millisecond},
		{"two threads on two CPUs", "0.00 0.50 0.25 3/300 4711\n", 2, 4 * time.Second},
		{"200 threads on 200 CPUs", "0.00 0.50 0.25 201/300 4711\n", 200, 40 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			awaitSpareTime(cost, c.cpus, procfs.Kernel{FS: fstest.MapFS{"proc/loadavg": {Data: []byte(c.loadavg)}}})
			if waited := time.Since(began); waited != c.want {
				t.Errorf("%s: waited %s, want %s", c.name, waited, c.want)
			}
		})
	}
}
