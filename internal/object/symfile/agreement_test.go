//go:build linux

package symfile_test

import (
	"debug/gosym"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/symtest/peer"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv("DEBUGINFOD_URLS")
	testenv.Main(m)
}

// BenchmarkSymbolizeAgreement has ten times the addresses, and the Go
// compiler, which takes a minute to build. Here hwprof stands for Go.
func TestAgreesWithLLVM(t *testing.T) {
	const count = 10000
	for _, program := range append(symtest.Native, symtest.Program{Name: "go", Path: testenv.Hwprof}) {
		t.Run(program.Name, func(t *testing.T) {
			testenv.Tool(t, "llvm-symbolizer")
			exe := program.Path(t)
			share, rest := peer.Agreement(t, exe, exe, symtest.Pick(symtest.Functions(t, exe), count))
			answered := 1.0
			for kind, difference := range rest {
				t.Logf("%d × %s, such as %s", len(difference.Addrs), kind, difference.Example)
				if kind == peer.OnlyOurName || kind == peer.OnlyOurLine {
					answered -= float64(len(difference.Addrs)) / count
					wantThirdOpinion(t, exe, program.Name == "go", difference.Addrs)
				}
			}
			if share < 0.999*answered {
				t.Errorf("%.3f%% of llvm-symbolizer's answers agree, want 99.9%%", 100*share/answered)
			}
		})
	}
}

// wantThirdOpinion checks the answers that llvm-symbolizer lacks: names with
// binutils' addr2line, and Go's lines with debug/gosym.
func wantThirdOpinion(t *testing.T, exe string, isGo bool, addrs []uint64) {
	t.Helper()
	ours := open(t, exe).Frames(addrs)
	if isGo {
		table := goSymbols(t, exe)
		for i, addr := range addrs {
			if file, line, _ := table.PCToLine(addr); file != ours[i][0].File || line != ours[i][0].Line {
				t.Fatalf("%#x: %v, but debug/gosym gives %s:%d", addr, ours[i], file, line)
			}
		}
		return
	}
	cmd := exec.Command(testenv.Tool(t, "addr2line"), "-f", "-e", exe)
	cmd.Stdin = strings.NewReader(symtest.Hex(addrs))
	lines := strings.Split(testenv.Run(t, cmd), "\n")
	starts := map[string]uint64{}
	for _, s := range symtest.Functions(t, exe) {
		starts[s.Name] = s.Value
	}
	for i, addr := range addrs {
		if start := starts[lines[2*i]]; start == 0 || start != starts[ours[i][0].SystemName] {
			t.Fatalf("%#x: %v, but addr2line gives %s", addr, ours[i], lines[2*i])
		}
	}
}

func goSymbols(t *testing.T, exe string) *gosym.Table {
	t.Helper()
	f := symtest.Open(t, exe)
	data, err := f.Section(".gopclntab").Data()
	if err != nil {
		t.Fatal(err)
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, f.Section(".text").Addr))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func open(t testing.TB, path string) *symfile.File {
	symbolizer := symfile.New(symfile.Options{})
	t.Cleanup(func() { _ = symbolizer.Close() })
	return symbolizer.Open(symfile.Mapping{Path: path})
}
