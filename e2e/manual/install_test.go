//go:build linux

package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// shell runs a script that must succeed.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "DEBUGINFOD_URLS="), env...)
	return testenv.Run(t, cmd)
}

// doesItsJob runs an installed hwprof, away from any checkout.
func doesItsJob(t *testing.T, exe string) {
	t.Helper()
	cmd := exec.Command(exe, "record", "-e", "page-faults:sa=1", e2e.Puppet(t), "touch=1000")
	cmd.Dir = t.TempDir()
	e2e.Near(t, "faults", e2e.Start(t, cmd).Result(t, 0).Touched(t, "touch"), 1000, 0)
	e2e.Matches(t, testenv.Run(t, exec.Command(exe, "--version")), `^hwprof version \S+\n$`)
}

func TestTheReleaseFiles(t *testing.T) {
	testenv.Tool(t, "nfpm")
	testenv.Tool(t, "dpkg-deb")
	dist := t.TempDir()
	// Trimming paths would compile the standard library twice more.
	shell(t, testenv.Root(), `tools/release "$DIST"`, "DIST="+dist, "GOFLAGS=-trimpath=false")
	for _, arch := range []string{"amd64", "arm64"} {
		dir := t.TempDir()
		out := shell(t, dir, `mkdir tar; tar -xf "$DIST"/*_$ARCH.tar.gz -C tar --strip-components=1
			dpkg-deb -x "$DIST"/*_$ARCH.deb deb; diff -r tar deb/usr
			dpkg-deb -f "$DIST"/*_$ARCH.deb Architecture; go version -m tar/bin/hwprof
			zcat tar/share/man/man1/hwprof-record.1.gz; cat tar/share/bash-completion/completions/hwprof tar/share/doc/hwprof/copyright`,
			"DIST="+dist, "ARCH="+arch)
		e2e.Contains(t, out, arch+"\n", "GOARCH="+arch, "CGO_ENABLED=0", "--call-graph", "complete -o default", "== github.com/google/pprof ==", "Apache License")
		if arch == runtime.GOARCH {
			doesItsJob(t, filepath.Join(dir, "tar", "bin", "hwprof"))
			doesItsJob(t, filepath.Join(dir, "deb", "usr", "bin", "hwprof"))
		}
	}
}

func TestEventNamesComplete(t *testing.T) {
	e2e.Contains(t, e2e.Hwprof(t, t.TempDir(), "__complete", "record", "-e", "cpu-clock,page-f").Stdout, "cpu-clock,page-faults")
}

func TestAnotherModuleRecordsAndReads(t *testing.T) {
	out := shell(t, t.TempDir(), `cp "$ROOT"/go.{mod,sum} "$ROOT"/testdata/client/main.go .
		go mod edit -module example.com/client -require github.com/hwprof/hwprof@v0.0.0 -replace github.com/hwprof/hwprof="$ROOT"
		go run . "$PROGRAM" touch=1000`, "ROOT="+testenv.Root(), "PROGRAM="+e2e.Puppet(t))
	e2e.Contains(t, out, fmt.Sprintf("puppet.c:%d 1000\n", testenv.Line(t, "puppet.c", "touch")))
}
