package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// A Guest is an emulated arm64 machine with a real PMU driver: see CONTRIBUTING.md.
type Guest struct {
	Dir    string // copied in as the working directory; Dir/out is copied back
	Kernel string // "6.12", the default, or "6.1"
	CPUs   int    // 1 by default
}

// NewGuest returns a guest whose directory holds hwprof.
func NewGuest(t testing.TB) *Guest {
	t.Helper()
	Tool(t, "qemu-system-aarch64")
	Tool(t, "cpio")
	g := &Guest{Dir: t.TempDir()}
	Run(t, exec.Command("cp", hwprofFor(t, "arm64"), g.Dir))
	if err := os.Chmod(g.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return g
}

// Build compiles a C file or a Go folder's main.go of testdata into the guest, as name.
func (g *Guest) Build(t testing.TB, name, source string, flags ...string) {
	t.Helper()
	exe, path := filepath.Join(g.Dir, name), Root("testdata", source)
	if filepath.Ext(source) == ".go" {
		Run(t, GoBuild("arm64", exe, filepath.Dir(path), flags...))
		return
	}
	args := append([]string{"-O2", "-g", "-static", "-pthread", "-o", exe, path}, flags...)
	Run(t, exec.Command(Tool(t, "aarch64-linux-gnu-gcc"), args...))
}

// Run boots the guest, runs a shell script that must succeed, and returns its
// standard output. A boot takes seconds, so do much in one script.
func (g *Guest) Run(t testing.TB, script string) string {
	t.Helper()
	return Run(t, exec.Command(Root("tools", "pmu-guest"),
		"--kernel", cmp.Or(g.Kernel, "6.12"), "--cpus", strconv.Itoa(cmp.Or(g.CPUs, 1)), g.Dir, script))
}
