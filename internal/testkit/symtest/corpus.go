// Package symtest gives tests and benchmarks real programs, and addresses in them.
package symtest

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// A Program is a file that has debug information, or whose debug package is installed.
type Program struct {
	Name string
	Path func(testing.TB) string
}

// Native lists programs in C, C++ and Rust.
var Native = []Program{
	{"python", func(t testing.TB) string { return testenv.Tool(t, "python3.11d") }},
	{"libc", func(t testing.TB) string {
		path := testenv.Installed(t, "/usr/lib/*-linux-gnu/libc.so.6")
		testenv.Installed(t, DebugPath(t, path))
		return path
	}},
	{"libstdc++", func(t testing.TB) string {
		return testenv.Installed(t, "/usr/lib/*-linux-gnu/debug/libstdc++.so.6")
	}},
	{"c++", func(t testing.TB) string { return testenv.Build(t, "symbols/words.cc", "-std=c++17") }},
	{"rust", func(t testing.TB) string { return testenv.Build(t, "symbols/words.rs") }},
}

// Open opens an ELF file until the test ends.
func Open(t testing.TB, path string) *elf.File {
	t.Helper()
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f
}

// BuildID returns the GNU build id of a file in hex.
func BuildID(t testing.TB, path string) string {
	t.Helper()
	const noteHeader = 16
	section := Open(t, path).Section(".note.gnu.build-id")
	if section == nil {
		t.Fatalf("%s has no build id", path)
	}
	note, err := section.Data()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("%x", note[noteHeader:])
}

// DebugPath returns where a debug package puts the debug file of path.
func DebugPath(t testing.TB, path string) string {
	t.Helper()
	id := BuildID(t, path)
	return "/usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug"
}

// Functions returns the function symbols of a file, or of its debug file if it is stripped.
func Functions(t testing.TB, path string) (functions []elf.Symbol) {
	t.Helper()
	symbols, err := Open(t, path).Symbols()
	if err != nil {
		symbols, err = Open(t, DebugPath(t, path)).Symbols()
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range symbols {
		if kind := elf.ST_TYPE(s.Info); (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC) && s.Size > 0 && s.Section != elf.SHN_UNDEF {
			functions = append(functions, s)
		}
	}
	return functions
}

// Address returns the address of a function.
func Address(t testing.TB, path, function string) uint64 {
	t.Helper()
	for _, s := range Functions(t, path) {
		if s.Name == function {
			return s.Value
		}
	}
	t.Fatalf("%s has no function %s", path, function)
	return 0
}

// Bytes returns the address of every byte of the functions.
func Bytes(functions []elf.Symbol) (addrs []uint64) {
	seen := map[uint64]bool{}
	for _, s := range functions {
		if !seen[s.Value] {
			seen[s.Value] = true
			for i := range s.Size {
				addrs = append(addrs, s.Value+i)
			}
		}
	}
	return addrs
}

// Pick draws n addresses evenly from the bytes of the functions, the same ones each time.
func Pick(functions []elf.Symbol, n int) []uint64 {
	all, random := Bytes(functions), rand.New(rand.NewPCG(1, 2))
	addrs := make([]uint64, n)
	for i := range addrs {
		addrs[i] = all[random.IntN(len(all))]
	}
	return addrs
}

// Hex writes addresses one to a line.
func Hex(addrs []uint64) string {
	var b strings.Builder
	for _, addr := range addrs {
		fmt.Fprintf(&b, "%#x\n", addr)
	}
	return b.String()
}

// Read returns the content of a file.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
