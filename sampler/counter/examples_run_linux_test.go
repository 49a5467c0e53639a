package counter_test

import (
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// Examples whose figures vary state no output, so go test would only compile them. They exit on any error.
func TestExamplesRun(t *testing.T) {
	testenv.Sampling(t)
	Example()
	ExampleOpenProcess()
}
