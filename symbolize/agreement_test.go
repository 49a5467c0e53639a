//go:build linux

package symbolize_test

import (
	"testing"

	"github.com/hwprof/hwprof/internal/symtest"
	"github.com/hwprof/hwprof/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// The Go compiler takes a minute to build, so BenchmarkSymbolizeAgreement has
// it, and here hwprof stands for Go.
func TestAgreesWithLLVM(t *testing.T) {
	for _, program := range append(symtest.Native, symtest.Program{Name: "go", Path: testenv.Hwprof}) {
		t.Run(program.Name, func(t *testing.T) {
			testenv.Tool(t, "llvm-symbolizer")
			exe := program.Path(t)
			share, rest := symtest.Agreement(t, exe, symtest.Pick(symtest.Functions(t, exe), 100000))
			for kind, difference := range rest {
				t.Logf("%d × %s, such as %s", difference.Count, kind, difference.Example)
			}
			if share < 0.999 {
				t.Errorf("%.3f%% of the addresses agree, want 99.9%%", 100*share)
			}
		})
	}
}
