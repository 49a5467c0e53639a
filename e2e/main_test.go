//go:build linux

// Package e2e runs the hwprof binary as its users do.
package e2e

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// An outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	status         int
}

// command prepares hwprof to run in dir.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testenv.Hwprof(t), args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	return cmd
}

// finish runs a command to its end, whatever its status.
func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// hwprof runs a command that must succeed.
func hwprof(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	out := finish(t, command(t, dir, args...))
	if out.status != 0 {
		t.Fatalf("hwprof %s: status %d\n%s%s", strings.Join(args, " "), out.status, out.stdout, out.stderr)
	}
	return out
}

// A recording is a profile that hwprof record wrote, with what it said.
type recording struct {
	*profile.Profile
	path, summary string
}

// record runs hwprof record in a new directory.
func record(t *testing.T, args ...string) recording {
	t.Helper()
	testenv.Sampling(t)
	dir := t.TempDir()
	out := hwprof(t, dir, append([]string{"record"}, args...)...)
	return open(t, filepath.Join(dir, "hwprof.pb.gz"), out.stderr)
}

func open(t *testing.T, path, summary string) recording {
	t.Helper()
	p, err := profile.ReadFile(path)
	if err != nil {
		t.Fatalf("%v\n%s", err, summary)
	}
	return recording{p, path, summary}
}

// pprof runs go tool pprof.
func pprof(t *testing.T, args ...string) string {
	t.Helper()
	return testenv.Run(t, exec.Command("go", append([]string{"tool", "pprof"}, args...)...))
}

func decode[T any](t *testing.T, encoded string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(encoded), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, encoded)
	}
	return value
}

func near[N int | int64 | uint64 | float64](t *testing.T, what string, got, want, tolerance N) {
	t.Helper()
	if !(math.Abs(float64(got)-float64(want)) <= float64(tolerance)) {
		t.Errorf("%s = %v, want %v ± %v", what, got, want, tolerance)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
