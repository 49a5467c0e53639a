//go:build linux

package bench

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/datatype"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

func pythonAtWork(b *testing.B) []string {
	const work = `
import argparse, ast, collections, inspect, json, re, time
source = inspect.getsource(argparse)
while time.process_time() < 4:
    re.findall(r"\d+", json.dumps({str(i): sorted([i % 7, i % 5, i]) for i in range(2000)}))
    collections.Counter(type(n).__name__ for n in ast.walk(ast.parse(source)))
    compile(source, "argparse", "exec")`
	return []string{testenv.Tool(b, "python3.11d"), "-c", work}
}

// goCompilerAtWork builds the compiler again, since the released one has no DWARF.
func goCompilerAtWork(b *testing.B) []string {
	const compiled = "go/types"
	dir := b.TempDir()
	exe, imports := filepath.Join(dir, "compile"), filepath.Join(dir, "importcfg")
	testenv.Run(b, exec.Command("go", "build", "-o", exe, "cmd/compile"))
	list := func(args ...string) string {
		return testenv.Run(b, exec.Command("go", append(append([]string{"list"}, args...), compiled)...))
	}
	packages := list("-export", "-deps", "-f", "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}")
	if err := os.WriteFile(imports, []byte(packages), 0o600); err != nil {
		b.Fatal(err)
	}
	sources := strings.Fields(list("-f", "{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}"))
	return append([]string{exe, "-p", compiled, "-std", "-importcfg", imports, "-o", filepath.Join(dir, "out.a")}, sources...)
}

// BenchmarkFields records real programs with no flags. It reports how much of
// their time on memory gets a name, and what the naming costs.
func BenchmarkFields(b *testing.B) {
	testenv.Sampling(b)
	for name, command := range map[string]func(*testing.B) []string{"python": pythonAtWork, "go": goCompilerAtWork} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "fields.pb.gz")
			record := exec.Command(hwprofPath(b), append([]string{"record", "-o", path}, command(b)...)...)
			record.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
			testenv.Run(b, record)
			p, err := profile.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			reportCoverage(b, p.Pprof)
			naming := namingCost(b, leavesOf(b, p.Pprof))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*naming.wall.Seconds(), "ms")
			b.ReportMetric(naming.peakMB, "MB")
		})
	}
}

func reportCoverage(b *testing.B, p *pprof.Profile) {
	layouts, byReason := fields.Read(p), map[fields.Reason]float64{}
	var total float64
	for _, s := range p.Sample {
		if a := layouts.Of(s); a.Kind != "" && a.Unnamed != fields.StackSpill {
			samples := float64(s.Value[len(s.Value)-1])
			byReason[a.Unnamed] += samples
			total += samples
		}
	}
	b.ReportMetric(100*byReason[""]/total, "%named")
	b.ReportMetric(100*byReason[fields.TypeLost]/total, "%type-lost")
	b.ReportMetric(100*byReason[fields.NoDebugInfo]/total, "%no-debug-info")
}

// leavesOf returns the examined instructions of each file, by the file's own addresses.
func leavesOf(b *testing.B, p *pprof.Profile) map[string][]uint64 {
	leaves, files, layouts := map[string][]uint64{}, map[string]*elf.File{}, fields.Read(p)
	for _, s := range p.Sample {
		leaf, a := s.Location[0], layouts.Of(s)
		if a.Kind == "" && a.Unnamed != fields.NotMemory || !filepath.IsAbs(leaf.Mapping.File) {
			continue
		}
		path, offset := leaf.Mapping.File, leaf.Address-leaf.Mapping.Start+leaf.Mapping.Offset
		if files[path] == nil {
			files[path] = symtest.Open(b, path)
		}
		for _, segment := range files[path].Progs {
			if segment.Type == elf.PT_LOAD && offset-segment.Off < segment.Filesz {
				leaves[path] = append(leaves[path], offset-segment.Off+segment.Vaddr)
			}
		}
	}
	return leaves
}

// namingCost names fields five times, in files whose code has just been named.
// It returns the shortest time, and the most that the resident memory rose.
func namingCost(b *testing.B, leaves map[string][]uint64) cost {
	best := cost{wall: time.Hour}
	for range 5 {
		symbols := symfile.New(symfile.Options{})
		files := map[string]*symfile.File{}
		for path, addrs := range leaves {
			files[path] = symbols.Open(symfile.Mapping{Path: path})
			files[path].Frames(addrs)
		}
		debug.FreeOSMemory()
		const resetPeak = "5"
		if err := os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0); err != nil {
			b.Fatal(err)
		}
		before, start := ownPeakMB(b), time.Now()
		for path, addrs := range leaves {
			if _, err := datatype.Accesses(files[path], addrs); err != nil {
				b.Fatal(err)
			}
		}
		best.wall, best.peakMB = min(best.wall, time.Since(start)), max(best.peakMB, ownPeakMB(b)-before)
		_ = symbols.Close()
	}
	return best
}

func ownPeakMB(b *testing.B) float64 {
	_, line, _ := strings.Cut(string(symtest.Read(b, "/proc/self/status")), "VmHWM:")
	var kilobytes float64
	if _, err := fmt.Sscan(line, &kilobytes); err != nil {
		b.Fatal(err)
	}
	return kilobytes / 1024
}

// BenchmarkFieldsTenfold names the same addresses in a library of 20 units, and in one that has 180 more.
func BenchmarkFieldsTenfold(b *testing.B) {
	const units = 20
	link := linkerOfCopies(b)
	smallExe := link(units)
	count := len(symtest.Functions(b, smallExe))
	inFirstUnits := func(exe string) cost {
		return namingCost(b, map[string][]uint64{exe: symtest.Pick(symtest.Functions(b, exe)[:count], 10000)})
	}
	small, large := inFirstUnits(smallExe), inFirstUnits(link(10*units))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(large.wall.Seconds()/small.wall.Seconds(), "x-time")
	b.ReportMetric(large.peakMB/small.peakMB, "x-memory")
}
