package counter_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// Examples whose figures vary state no output, so go test would only compile them.
func TestExamplesRun(t *testing.T) {
	testenv.Sampling(t)
	var faults, nanoseconds, milliseconds float64
	// Filling 64 MiB takes one fault for each huge page at least, and over 100 µs at any memory's speed.
	out := stdoutOf(t, Example)
	_, err := fmt.Sscanf(out, "page-faults: %f\ntask-clock: %f nanoseconds\n", &faults, &nanoseconds)
	if err != nil || faults < 1 || nanoseconds < 100e3 {
		t.Errorf("Example printed %q (%v)", out, err)
	}
	// Looking at four million numbers takes over 0.2 ms.
	out = stdoutOf(t, ExampleOpenProcess)
	if _, err := fmt.Sscanf(out, "%f ms of CPU time\n", &milliseconds); err != nil || milliseconds < 0.2 {
		t.Errorf("ExampleOpenProcess printed %q (%v)", out, err)
	}
}

func stdoutOf(t *testing.T, example func()) string {
	f, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	defer func(own *os.File) { os.Stdout = own }(os.Stdout)
	os.Stdout = f
	example()
	out, err := os.ReadFile(f.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}
