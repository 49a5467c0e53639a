//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// Imported runs hwprof import with dir as its home, so that it sees no other build-id cache.
func Imported(t *testing.T, dir string, args ...string) Recording {
	t.Helper()
	cmd := Command(t, dir, append([]string{"import", "-o", "imported.pb.gz"}, args...)...)
	cmd.Env = append(cmd.Env, "HOME="+dir)
	out := Finish(t, cmd)
	if out.Status != 0 {
		t.Fatalf("status %d\n%s", out.Status, out.Stderr)
	}
	return Open(t, filepath.Join(dir, "imported.pb.gz"), out.Stderr)
}

// RunPerf runs perf with dir as its home and working directory.
func RunPerf(t *testing.T, dir string, args ...string) string {
	t.Helper()
	testenv.Sampling(t)
	cmd := exec.Command(testenv.Tool(t, "perf"), args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "DEBUGINFOD_URLS=")
	return testenv.Run(t, cmd)
}

// PerfRecord leaves out the BPF side thread, which takes a second to stop.
func PerfRecord(t *testing.T, dir, flags string, program ...string) string {
	t.Helper()
	return RunPerf(t, dir, slices.Concat([]string{"record", "--no-bpf-event", "-o", "perf.data"}, strings.Fields(flags), []string{"--"}, program)...)
}
