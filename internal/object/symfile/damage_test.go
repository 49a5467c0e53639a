//go:build linux

package symfile_test

import (
	"debug/elf"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// readAll uses every reader on a file's content, and fails where only the
// guard against changing files saved one.
func readAll(t *testing.T, path string, content []byte, addrs []uint64) ([][]symfile.Frame, error) {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	symbolizer := symfile.New(symfile.Options{})
	defer symbolizer.Close()
	mapping := symfile.Mapping{Path: path, Start: 0x1000, Len: 0x1000, Offset: 0x1000}
	file := symbolizer.Open(mapping)
	frames := file.Frames(addrs)
	file.Variable(file.Address(mapping, 0x4010))
	if errors.As(file.Problem(), new(runtime.Error)) {
		t.Fatal(file.Problem())
	}
	return frames, file.Problem()
}

func TestDamagedFiles(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "app"), rand.New(rand.NewPCG(1, 1))
	for _, build := range [][]string{{"symbols/known.c"}, {"symbols/known.c", "-gdwarf-4", "-gz"}, {"symbols/known/main.go", "-ldflags=-w"}} {
		exe := testenv.Build(t, build[0], build[1:]...)
		whole, addrs := symtest.Read(t, exe), symtest.Pick(symtest.Functions(t, exe), 300)
		sections := slices.DeleteFunc(symtest.Open(t, exe).Sections, func(s *elf.Section) bool {
			return s.FileSize == 0 || s.Type == elf.SHT_NOBITS || s.Name == ".text"
		})
		rounds := min(500, 50<<20/len(whole))
		for round := range rounds {
			content, section := slices.Clone(whole), sections[random.IntN(len(sections))]
			part := content[section.Offset:][:section.FileSize]
			switch round % 8 {
			case 0:
				content = content[:random.IntN(len(content))]
			case 1:
				part = content[:1024] // the file's header and segments
			case 2:
				part = content[len(content)-2048:] // the section table
			}
			for range 1 + random.IntN(8) {
				part[random.IntN(len(part))] = []byte{0, 0xff, 0x80, byte(random.Uint32())}[random.IntN(4)]
			}
			_, _ = readAll(t, path, content, addrs)
		}
	}
}

func TestCutOffFileSaysSo(t *testing.T) {
	exe := testenv.Build(t, "symbols/known.c")
	whole, addrs := symtest.Read(t, exe), []uint64{symtest.Address(t, exe, "few")}
	for _, size := range []int{0, 10, 100, len(whole) / 2, len(whole) - 1} {
		frames, problem := readAll(t, exe, whole[:size], addrs)
		if frames[0] != nil || problem == nil || size > 0 && !strings.Contains(problem.Error(), "cut off") {
			t.Errorf("the first %d bytes give %v and the problem %v", size, frames, problem)
		}
	}
}

// Units are read while their section is inflated, and its checksum comes last.
func TestWrongChecksumTakesBackTheLines(t *testing.T) {
	exe := testenv.Build(t, "symbols/known.c", "-gz")
	content, info := symtest.Read(t, exe), symtest.Open(t, exe).Section(".debug_info")
	addrs := []uint64{symtest.Address(t, exe, "few")}
	content[info.Offset+info.FileSize-1]++
	frames, problem := readAll(t, exe, content, addrs)
	if want := []symfile.Frame{{Function: "few", SystemName: "few"}}; !slices.Equal(frames[0], want) || !strings.Contains(fmt.Sprint(problem), ".debug_info is damaged") {
		t.Errorf("frames %v and the problem %v", frames, problem)
	}
}

func TestFileTruncatedWhileMapped(t *testing.T) {
	for _, size := range []int64{0, 4096} {
		exe := testenv.Build(t, "symbols/known.c")
		file, addrs := open(t, exe), []uint64{symtest.Address(t, exe, "few")}
		if frames := file.Frames(addrs); len(frames[0]) == 0 {
			t.Fatal("the whole file has no frames")
		}
		if err := os.Truncate(exe, size); err != nil {
			t.Fatal(err)
		}
		file.Variable(addrs[0])
		if frames := file.Frames(addrs); frames[0] != nil || file.Problem() == nil {
			t.Errorf("cut to %d bytes, it gives %v and the problem %v", size, frames, file.Problem())
		}
	}
}

// FuzzFile reaches the readers of ELF, symbols, PLT stubs and compressed sections.
func FuzzFile(f *testing.F) {
	for _, flags := range [][]string{{"-gz"}, {"-s"}} {
		f.Add(symtest.Read(f, testenv.Build(f, "symbols/clock.c", append(flags, "-Wl,-z,noseparate-code,-z,norelro")...)))
	}
	path := filepath.Join(f.TempDir(), "app")
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = readAll(t, path, content, []uint64{0x500, 0x540, 0x560, 0x580, 0x5c0, 0x600})
	})
}
