//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

// A stallingProgram has loops that are named like the mark on their waiting line.
type stallingProgram struct {
	source    string
	compilers []string
	runs      [][]string // the arguments of each
	loops     []string
}

var stallingPrograms = []stallingProgram{
	{"blame/stalls.c", []string{"gcc", "clang"}, [][]string{{"chase"}, {"scatter"}, {"probe"}, {"divide"}, {"share"}},
		[]string{"chase", "scatter", "probe", "divide", "count_hits", "count_misses"}},
	{"blame/loops.c", []string{"gcc", "clang"}, [][]string{{"all", "200"}},
		[]string{"chase", "walk", "find", "nested", "divide", "atomic", "guess", "either"}},
	{"blame/loops.cc", []string{"g++", "clang++"}, [][]string{{"all", "200"}}, []string{"chase", "probe", "atomic", "guess"}},
	{"blame/loops.rs", []string{"rustc"}, [][]string{{"all", "200"}}, []string{"chase", "probe", "divide"}},
	{"blame/goloops/main.go", []string{"go"}, [][]string{{"all", "200"}}, []string{"chase", "probe", "count", "guess"}},
}

// BenchmarkBlame reports, for each build, the percentage of each loop's time
// that a plain record puts on the line that waits.
func BenchmarkBlame(b *testing.B) {
	testenv.Sampling(b)
	for _, program := range stallingPrograms {
		for _, compiler := range program.compilers {
			for level := range 4 {
				if compiler == "go" && level%2 == 1 {
					continue // it either optimizes or does not
				}
				b.Run(fmt.Sprintf("%s/%s/O%d", strings.TrimPrefix(program.source, "blame/"), compiler, level), func(b *testing.B) {
					program.report(b, program.build(b, compiler, level))
				})
			}
		}
	}
}

func (p stallingProgram) build(b *testing.B, compiler string, level int) string {
	switch {
	case compiler == "go" && level == 0:
		return testenv.Build(b, p.source, "-gcflags=-N -l")
	case compiler == "go":
		return testenv.Build(b, p.source)
	}
	flags := []string{fmt.Sprint("-O", level), "-pthread"}
	if compiler == "rustc" {
		flags = []string{fmt.Sprint("-Copt-level=", level)}
	}
	exe := filepath.Join(b.TempDir(), "loops")
	testenv.Run(b, exec.Command(testenv.Tool(b, compiler), append(flags, "-g", "-o", exe, testenv.Root("testdata", p.source))...))
	return exe
}

func (p stallingProgram) report(b *testing.B, exe string) {
	var samples []*pprof.Sample
	for _, args := range p.runs {
		path := filepath.Join(b.TempDir(), "loop.pb.gz")
		testenv.Run(b, exec.Command(hwprofPath(b), append([]string{"record", "-o", path, exe}, args...)...))
		recorded, err := profile.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		samples = append(samples, recorded.Pprof.Sample...)
	}
	b.ReportMetric(0, "ns/op")
	for _, loop := range p.loops {
		var all float64
		byLine := map[int64]float64{}
		for _, s := range samples {
			if line, ok := lineIn(s, loop, filepath.Base(p.source)); ok {
				all += float64(s.Value[0])
				byLine[line] += float64(s.Value[0])
			}
		}
		// Clang gives line 0 to an instruction that it merged from two.
		if byLine[0] > all/2 {
			b.ReportMetric(100*byLine[0]/all, "%"+loop+"-on-line-0")
			continue
		}
		b.ReportMetric(100*byLine[int64(testenv.Line(b, p.source, loop))]/all, "%"+loop)
	}
}

// lineIn returns the line that a sample's stack has in a function of a file.
func lineIn(s *pprof.Sample, function, file string) (line int64, ok bool) {
	for _, location := range s.Location {
		for _, frame := range location.Line {
			words := strings.FieldsFunc(frame.Function.Name, func(c rune) bool { return strings.ContainsRune(".:(", c) })
			if slices.Contains(words, function) && filepath.Base(frame.Function.Filename) == file {
				return frame.Line, true
			}
		}
	}
	return 0, false
}
