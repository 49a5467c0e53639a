package insn

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

const (
	buildID = "0123456789abcdef0123456789abcdef01234567"
	base    = 0x7f0000000000
)

// build compiles a program, and maps all of its file at base.
func build(t *testing.T, compiler, id string) *pprof.Mapping {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the compilers here do not write ELF")
	}
	exe := filepath.Join(t.TempDir(), "phases")
	testenv.Run(t, exec.Command(testenv.Tool(t, compiler), "-O2", "-pie", "-fPIE", "-Wl,--build-id="+id, "-o", exe, testenv.Root("testdata", "report", "phases.c")))
	file, err := elf.Open(exe)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
			return &pprof.Mapping{File: exe, BuildID: buildID, Start: base + segment.Vaddr, Limit: base + segment.Vaddr + segment.Memsz, Offset: segment.Off}
		}
	}
	t.Fatal("no code segment")
	return nil
}

func TestAgainstObjdump(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^ +([0-9a-f]+):\t(?:cs |data16 )*(\w+)`)
	for _, prefix := range []string{"", "aarch64-linux-gnu-"} {
		t.Run(prefix+"gcc", func(t *testing.T) {
			mapping := build(t, prefix+"gcc", "0x"+buildID)
			reader := New(nil)
			defer reader.Close()
			listing := testenv.Run(t, exec.Command(testenv.Tool(t, prefix+"objdump"), "--disassemble=load", "--no-show-raw-insn", mapping.File))
			matches := listed.FindAllStringSubmatch(listing, -1)
			if len(matches) < 10 {
				t.Fatalf("objdump gave:\n%s", listing)
			}
			for _, match := range matches {
				address, _ := strconv.ParseUint(match[1], 16, 64)
				// The two differ in size suffixes alone.
				got, err := reader.At(mapping, base+address)
				if want := strings.TrimRight(match[2], "bwlq"); err != nil || got.Address != address || !strings.HasPrefix(got.Text, want) {
					t.Errorf("at %#x: %+v, %v; objdump has %s", address, got, err, match[2])
				}
			}
		})
	}
}

func TestABaseOfR12HasNoIndex(t *testing.T) {
	if got, want := decode("amd64", []byte{0x49, 0x8b, 0x44, 0x24, 0x50}, 0), "mov 0x50(%r12),%rax"; got != want {
		t.Errorf("got %s; objdump has %s", got, want)
	}
}

func TestOnlyTheRecordedBuildIsRead(t *testing.T) {
	moved := build(t, "gcc", "0x"+buildID)
	dir := t.TempDir()
	if err := os.Rename(moved.File, filepath.Join(dir, "phases")); err != nil {
		t.Fatal(err)
	}
	for want, mapping := range map[string]*pprof.Mapping{
		"--symbols":   moved,
		"was rebuilt": build(t, "gcc", "sha1"),
		"no build id": {File: moved.File},
		"in no file":  {File: "//anon"},
	} {
		reader := New(nil)
		if got, err := reader.At(mapping, mapping.Start); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %+v, %v; want an error with %q", got, err, want)
		}
		reader.Close()
	}
	reader := New([]string{dir})
	defer reader.Close()
	if _, err := reader.At(moved, moved.Start); err != nil {
		t.Errorf("in the folder given: %v", err)
	}
}
