// Package testenv gives tests the tools, programs and files that they need,
// and skips a test with the reason where one is absent.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for lack of something that .ci/run installs. In CI
// that is a failure.
func Missing(t testing.TB, what string) {
	t.Helper()
	if inCI() {
		t.Fatalf("%s is missing, and CI must have it", what)
	}
	t.Skipf("%s is not installed", what)
}

func inCI() bool { return os.Getenv("HWPROF_CI") != "" }

// Sampling skips the test where this user cannot open perf events. In CI that is a failure.
func Sampling(t testing.TB) {
	t.Helper()
	err := samplingRefusal()
	switch {
	case err == nil:
	case inCI():
		t.Fatal(err)
	default:
		t.Skip(err)
	}
}

// Tool returns the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Installed returns the first file that matches a glob pattern, for files that a package installs.
func Installed(t testing.TB, pattern string) string {
	t.Helper()
	matches, _ := filepath.Glob(pattern)
	if len(matches) == 0 {
		Missing(t, pattern)
	}
	return matches[0]
}

// Root returns the path of a file in the repository.
func Root(elem ...string) string {
	return filepath.Join(append([]string{root}, elem...)...)
}

// root is found at start-up, before a test can change the directory.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Shared returns the path of a file in the folder of outside material beside the repository.
// Without it the test is skipped, which in CI is a failure.
func Shared(t testing.TB, name string) string {
	t.Helper()
	path := Root("..", "shared", name)
	_, err := os.Stat(path)
	switch {
	case err == nil:
	case inCI():
		t.Fatalf("../shared/%s is not beside the repository, and CI must have it", name)
	default:
		t.Skipf("../shared/%s is not beside the repository", name)
	}
	return path
}

// PMU skips the test on a machine without hardware counters that work.
func PMU(t testing.TB) {
	t.Helper()
	Sampling(t)
	if !HasPMU() {
		t.Skip("this machine has no hardware counters")
	}
	if err := countingRefusal(); err != nil {
		t.Skip(err)
	}
}

// HasPMU reports whether the kernel has a driver for this CPU's core counters.
func HasPMU() bool {
	for _, pattern := range []string{"cpu", "cpu_core", "armv[89]_*"} {
		if found, _ := filepath.Glob("/sys/bus/event_source/devices/" + pattern); len(found) > 0 {
			return true
		}
	}
	return false
}

// Superuser skips the test for an ordinary user.
func Superuser(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("this test needs root")
	}
}
