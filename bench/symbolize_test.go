//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/symtest/peer"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// The released Go compiler has no DWARF for the peers to read, so it is built again.
var symbolizedPrograms = append(symtest.Native, symtest.Program{Name: "go", Path: func(t testing.TB) string {
	exe := filepath.Join(t.TempDir(), "compile")
	testenv.Run(t, exec.Command("go", "build", "-o", exe, "cmd/compile"))
	return exe
}})

// lookUp measures a symbolizer that reads addresses from a file.
func lookUp(b *testing.B, addrs []uint64, runs int, name string, args ...string) cost {
	b.Helper()
	path := filepath.Join(b.TempDir(), "addresses")
	if err := os.WriteFile(path, []byte(symtest.Hex(addrs)), 0o600); err != nil {
		b.Fatal(err)
	}
	return fastest(b, runs, func() *exec.Cmd {
		in, err := os.Open(path)
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(func() { _ = in.Close() })
		cmd := exec.Command(name, args...)
		cmd.Stdin, cmd.Env = in, append(os.Environ(), "DEBUGINFOD_URLS=")
		return cmd
	})
}

// BenchmarkSymbolize compares time with the faster of llvm-symbolizer and
// addr2line, and memory with llvm-symbolizer.
func BenchmarkSymbolize(b *testing.B) {
	for _, program := range symbolizedPrograms {
		b.Run(program.Name, func(b *testing.B) {
			exe := program.Path(b)
			for _, n := range []int{10000, 100000} {
				b.Run(fmt.Sprint(n), func(b *testing.B) {
					addrs := symtest.Pick(symtest.Functions(b, exe), n)
					ours := lookUp(b, addrs, 5, hwprofPath(b), "symbolize", "--exe", exe)
					best := lookUp(b, addrs, 3, testenv.Tool(b, "llvm-symbolizer"), "--obj", exe)
					if program.Name != "go" { // addr2line gives no lines for Go
						if binutils := lookUp(b, addrs, 2, testenv.Tool(b, "addr2line"), "-a", "-f", "-i", "-C", "-e", exe); binutils.wall < best.wall {
							best.wall, best.cpu = binutils.wall, binutils.cpu
						}
					}
					compare(b, ours, best)
				})
			}
		})
	}
}

// BenchmarkSymbolizeAgreement reports how many of 100,000 addresses get
// llvm-symbolizer's answer. An address that only one of the two answers is a difference.
func BenchmarkSymbolizeAgreement(b *testing.B) {
	for _, program := range symbolizedPrograms {
		b.Run(program.Name, func(b *testing.B) {
			exe := program.Path(b)
			addrs := symtest.Pick(symtest.Functions(b, exe), 100000)
			share, rest := peer.Agreement(b, exe, exe, addrs)
			for kind, difference := range rest {
				b.Logf("%d × %s, such as %s", len(difference.Addrs), kind, difference.Example)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*share, "%agree")
			// llvm-symbolizer reads the symbols of a debug file only if it is given that file.
			if unnamed := rest[peer.OnlyOurName]; unnamed != nil && program.Name == "libc" {
				share, _ = peer.Agreement(b, exe, symtest.DebugPath(b, exe), unnamed.Addrs)
				b.ReportMetric(100*share, "%of-rest-agree-given-debug-file")
			}
		})
	}
}

// linkerOfCopies returns a function that links a library of some copies of one C++ unit.
func linkerOfCopies(b *testing.B) func(units int) string {
	dir := b.TempDir()
	object := filepath.Join(dir, "unit.o")
	testenv.Run(b, exec.Command(testenv.Tool(b, "g++"), "-std=c++17", "-O2", "-g", "-fPIC", "-c", "-o", object, testenv.Root("testdata", "symbols", "words.cc")))
	// Without its groups and global names, the linker keeps every copy.
	testenv.Run(b, exec.Command(testenv.Tool(b, "objcopy"), "-R", ".group", "--keep-global-symbol=none", object))
	return func(units int) string {
		exe := filepath.Join(dir, fmt.Sprint(units))
		args := append([]string{"-shared", "--allow-multiple-definition", "-o", exe}, strings.Fields(strings.Repeat("unit.o ", units))...)
		cmd := exec.Command(testenv.Tool(b, "ld.lld"), args...)
		cmd.Dir = dir
		testenv.Run(b, cmd)
		return exe
	}
}

// BenchmarkSymbolizeTenfold looks up the same 10,000 addresses in a library of
// 20 units, and in one that has 180 more.
func BenchmarkSymbolizeTenfold(b *testing.B) {
	link := linkerOfCopies(b)
	const units = 20
	measureFirstUnits := func(exe string, count int) (cost, float64) {
		addrs := symtest.Pick(symtest.Functions(b, exe)[:count], 10000)
		return lookUp(b, addrs, 9, hwprofPath(b), "symbolize", "--exe", exe), float64(len(symtest.Read(b, exe))) / 1e6
	}
	smallExe := link(units)
	count := len(symtest.Functions(b, smallExe))
	small, smallMB := measureFirstUnits(smallExe, count)
	large, largeMB := measureFirstUnits(link(10*units), count)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(largeMB, "file-MB")
	b.ReportMetric(largeMB/smallMB, "x-size")
	b.ReportMetric(large.wall.Seconds()/small.wall.Seconds(), "x-time")
	b.ReportMetric(large.peakMB/small.peakMB, "x-memory")
}

// BenchmarkExitToLines times hwprof record from its program's exit until the hot
// lines are printed, beside perf report on a recording at the same rate.
func BenchmarkExitToLines(b *testing.B) {
	const work = `
import json, os, re, sys, time
while time.process_time() < 3.3:
    re.findall(r"\d+", json.dumps({str(i): sorted([i % 7, i % 5, i]) for i in range(2000)}))
print(time.time_ns(), flush=True)
os._exit(0)`
	testenv.Sampling(b)
	dir, perf := b.TempDir(), testenv.Tool(b, "perf")
	program := []string{testenv.Tool(b, "python3.11d"), "-c", work}
	inDir := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "DEBUGINFOD_URLS=")
		return cmd
	}

	var exitTime, summary strings.Builder
	record := inDir(hwprofPath(b), append([]string{"record", "-e", "cpu-clock:sa=250000"}, program...)...)
	record.Stdout, record.Stderr = &exitTime, &summary
	err := record.Run()
	printed := time.Now()
	var exited int64
	if _, scanErr := fmt.Sscan(exitTime.String(), &exited); err != nil || scanErr != nil || !strings.Contains(summary.String(), ".c:") {
		b.Fatalf("no source lines (%v, %v):\n%s", err, scanErr, &summary)
	}
	ours := printed.Sub(time.Unix(0, exited))

	testenv.Run(b, inDir(perf, append([]string{"record", "-o", "perf.data", "-N", "-e", "cpu-clock:u", "-c", "250000"}, program...)...))
	report := measure(b, inDir(perf, "report", "--stdio", "--sort", "srcline"))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds(), "s")
	b.ReportMetric(report.wall.Seconds(), "peer-s")
	b.ReportMetric(report.wall.Seconds()/ours.Seconds(), "x-faster")
}
