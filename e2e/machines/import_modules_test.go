//go:build linux

package machines

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// On Linux 6.1 the guest's standard output goes through the module virtio_console.
func TestImportNamesKernelModules(t *testing.T) {
	t.Parallel()
	g := testenv.NewGuest(t)
	g.Kernel = "6.1"
	testenv.Tool(t, "apt-get")
	testenv.Run(t, exec.Command(testenv.Root("tools", "guest-perf"), g.Dir))
	g.Run(t, `set -e
		./perf record -q -a -g -N --no-bpf-event -o perf.data -e cycles -c 30000 dd if=/dev/zero of=/stdout bs=64k count=64
		./hwprof import -q -o out/modules.pb.gz`)
	r := e2e.Open(t, filepath.Join(g.Dir, "out", "modules.pb.gz"), "")
	writing := func(s *pprofile.Sample) bool {
		return slices.ContainsFunc(s.Location, func(l *pprofile.Location) bool {
			return l.Mapping != nil && strings.Contains(l.Mapping.File, "virtio_console") &&
				len(l.Line) > 0 && l.Line[0].Function.Name == "port_fops_write"
		})
	}
	n := r.Sum(t, "samples", writing)
	if t.Logf("%d samples are in port_fops_write of virtio_console", n); n == 0 {
		t.Errorf("the module has no names: %+v", r.Runs[0].Findings)
	}
}
