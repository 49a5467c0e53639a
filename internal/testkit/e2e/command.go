//go:build linux

// Package e2e runs the hwprof binary as its users do, and reads what it wrote, for the tests in the folder e2e.
package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// An Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	Status         int
}

// Command prepares hwprof to run in dir.
func Command(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Hwprof(t), args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	return cmd
}

// Finish runs a command to its end, whatever its status.
func Finish(t *testing.T, cmd *exec.Cmd) Outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return Outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Hwprof runs a command that must succeed.
func Hwprof(t *testing.T, dir string, args ...string) Outcome {
	t.Helper()
	out := Finish(t, Command(t, dir, args...))
	if out.Status != 0 {
		t.Fatalf("hwprof %s: status %d\n%s%s", strings.Join(args, " "), out.Status, out.Stdout, out.Stderr)
	}
	return out
}

// A Recording is a profile that hwprof record wrote, with what it said.
type Recording struct {
	*profile.Profile
	Path, Summary string
}

// Record runs hwprof record in a new directory.
func Record(t *testing.T, args ...string) Recording {
	t.Helper()
	testenv.Sampling(t)
	dir := t.TempDir()
	out := Hwprof(t, dir, append([]string{"record"}, args...)...)
	return Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr)
}

// Open reads a stored profile, and keeps what hwprof said of it.
func Open(t *testing.T, path, summary string) Recording {
	t.Helper()
	p, err := profile.ReadFile(path)
	if err != nil {
		t.Fatalf("%v\n%s", err, summary)
	}
	return Recording{p, path, summary}
}

// Pprof runs go tool pprof.
func Pprof(t *testing.T, args ...string) string {
	t.Helper()
	return testenv.Run(t, exec.Command("go", append([]string{"tool", "pprof"}, args...)...))
}
