//go:build linux

package symfile_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestPLTStubsAsObjdumpNamesThem(t *testing.T) {
	stub := regexp.MustCompile(`(?m)^([0-9a-f]+) <(\w+@plt)>:$`)
	for name, build := range map[string]struct {
		prefix string
		flags  []string
	}{
		"lazy":            {},
		"now":             {flags: []string{"-Wl,-z,now", "-no-pie"}},
		"protected":       {flags: []string{"-Wl,-z,ibtplt"}},
		"lld":             {flags: []string{"-fuse-ld=lld"}},
		"arm64":           {prefix: "aarch64-linux-gnu-"},
		"gold":            {flags: []string{"-fuse-ld=gold"}},
		"lld protected":   {flags: []string{"-fuse-ld=lld", "-Wl,-z,force-ibt,-z,now"}},
		"arm64 gold":      {prefix: "aarch64-linux-gnu-", flags: []string{"-fuse-ld=gold"}},
		"arm64 protected": {prefix: "aarch64-linux-gnu-", flags: []string{"-no-pie", "-Wl,-z,force-bti,-z,pac-plt,-z,now"}},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(name, "lld") {
				testenv.Tool(t, "ld.lld")
			}
			exe := filepath.Join(t.TempDir(), "app")
			testenv.Run(t, exec.Command(testenv.Tool(t, build.prefix+"gcc"), append(build.flags, "-o", exe, testenv.Root("testdata/symbols/known.c"))...))
			stubs := stub.FindAllStringSubmatch(testenv.Run(t, exec.Command(testenv.Tool(t, build.prefix+"objdump"), "-d", exe)), -1)
			if len(stubs) < 5 {
				t.Fatalf("objdump shows %d stubs for 5 imported functions", len(stubs))
			}
			file := open(t, exe)
			for _, want := range stubs {
				addr, _ := strconv.ParseUint(want[1], 16, 64)
				if got := file.Frames([]uint64{addr + 4})[0]; len(got) != 1 || got[0].Function != want[2] {
					t.Errorf("%#x is %v, want %s", addr, got, want[2])
				}
			}
			if err := file.Problem(); err != nil {
				t.Errorf("stubs have no lines to lack, but: %v", err)
			}
		})
	}
}

// objdump does not decode mold's stubs, but mold gives them symbols of its own.
func TestPLTStubsAsMoldNamesThem(t *testing.T) {
	linker := t.TempDir()
	if err := os.Symlink(testenv.Tool(t, "mold"), filepath.Join(linker, "ld")); err != nil {
		t.Fatal(err)
	}
	for _, prefix := range []string{"", "aarch64-linux-gnu-"} {
		for _, flag := range []string{"-Wl,-z,lazy", "-Wl,-z,now"} {
			exe := filepath.Join(t.TempDir(), "app")
			testenv.Run(t, exec.Command(testenv.Tool(t, prefix+"gcc"), "-B", linker, flag, "-o", exe, testenv.Root("testdata/symbols/known.c")))
			testenv.Run(t, exec.Command(testenv.Tool(t, prefix+"strip"), "-o", exe+".bare", exe))
			symbols, _ := symtest.Open(t, exe).Symbols()
			stubs := 0
			for _, s := range symbols {
				function, _, isStub := strings.Cut(s.Name, "$plt")
				if !isStub {
					continue
				}
				stubs++
				for _, path := range []string{exe, exe + ".bare"} {
					got := open(t, path).Frames([]uint64{s.Value + 4})[0]
					if len(got) != 1 || got[0].Function != function+"@plt" {
						t.Errorf("%sgcc %s: %s in %s is %v", prefix, flag, s.Name, filepath.Base(path), got)
					}
				}
			}
			if stubs < 5 {
				t.Errorf("mold names %d stubs for 5 imported functions", stubs)
			}
		}
	}
}

func TestVariable(t *testing.T) {
	exe := testenv.Build(t, "symbols/known.c")
	symbols, _ := symtest.Open(t, exe).Symbols()
	for _, s := range symbols {
		if s.Name == "page" {
			if got, _ := open(t, exe).Variable(s.Value + s.Size - 1); got != s.Name {
				t.Errorf("the last byte of page is in %q", got)
			}
			return
		}
	}
	t.Fatal("the program has no variable page")
}

func TestBestKnownAlias(t *testing.T) {
	libc := testenv.Installed(t, "/usr/lib/*-linux-gnu/libc.so.6")
	testenv.Installed(t, symtest.DebugPath(t, libc))
	for _, want := range []string{"malloc", "__printf_fp_l"} {
		frames := open(t, libc).Frames([]uint64{symtest.Address(t, libc, want)})[0]
		if len(frames) == 0 || frames[len(frames)-1].Function != want {
			t.Errorf("%s is named %v", want, frames)
		}
	}
}
