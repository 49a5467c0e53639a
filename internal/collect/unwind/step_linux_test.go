package unwind

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// A build is one way to compile the stepped programs.
type build struct {
	name, source, flags string
	framePointers       bool
}

var builds = []build{
	{"gcc-O0", "steps.c", "-O0", true},
	{"gcc-fp", "steps.c", "-fno-omit-frame-pointer -momit-leaf-frame-pointer", true},
	{"gcc-nofp", "steps.c", "-fomit-frame-pointer", false},
	{"gcc-debug-frame", "steps.c", "-fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables -gz", false},
	{"gcc-static", "steps.c", "-fomit-frame-pointer -static", false},
	{"go", "gosteps/main.go", "-ldflags=-w", true},
}

// guestFolder names the folder of programs that were built for the guest.
const guestFolder = "HWPROF_STEP_PROGRAMS"

// TestEveryInstruction compares the stack at each instruction with the calls that were seen to happen.
func TestEveryInstruction(t *testing.T) {
	if dir := os.Getenv(guestFolder); dir != "" {
		for _, exe := range must(filepath.Glob(dir + "/step-*")) {
			t.Run(filepath.Base(exe), func(t *testing.T) { stepThrough(t, exe, strings.HasSuffix(exe, "-true")) })
		}
		return
	}
	for _, b := range builds {
		t.Run(b.name, func(t *testing.T) {
			flags := strings.Fields(b.flags)
			if b.source == "steps.c" {
				flags = append(flags, "-no-pie", "-Wl,-z,lazy")
			}
			stepThrough(t, testenv.Build(t, b.source, flags...), b.framePointers)
		})
	}
	for _, flag := range []string{"-fno-omit-frame-pointer", "-fomit-frame-pointer"} {
		t.Run("clang-lld"+flag, func(t *testing.T) {
			testenv.Tool(t, "ld.lld")
			exe := filepath.Join(t.TempDir(), "steps")
			testenv.Run(t, exec.Command(testenv.Tool(t, "clang"), "-O2", flag, "-fuse-ld=lld", "-no-pie", "-o", exe, testenv.Root("testdata", "steps.c")))
			stepThrough(t, exe, flag == "-fno-omit-frame-pointer")
		})
	}
}

func TestEveryInstructionOnArm64(t *testing.T) {
	if runtime.GOARCH == "arm64" {
		t.Skip("TestEveryInstruction covers this machine's own architecture")
	}
	testenv.Tool(t, "qemu-system-aarch64")
	testenv.Tool(t, "cpio")
	g := &testenv.Guest{Dir: t.TempDir()}
	builds := []build{ // few, since emulation is slow
		{"gcc-signed", "steps.c", "-mbranch-protection=standard", true},
		{"gcc-debug-frame", "steps.c", "-fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables", false},
		{"go", "gosteps/main.go", "-ldflags=-w", true},
	}
	for _, b := range builds {
		g.Build(t, fmt.Sprintf("step-%s-%t", b.name, b.framePointers), b.source, strings.Fields(b.flags)...)
	}
	compile := exec.Command("go", "test", "-c", "-ldflags=-s -w", "-o", filepath.Join(g.Dir, "unwind.test"))
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=arm64")
	testenv.Run(t, compile)
	out := g.Run(t, "HWPROF_CI=1 "+guestFolder+"=$PWD ./unwind.test -test.v -test.run '^TestEveryInstruction$'")
	if got := strings.Count(out, "/dwarf ("); got != len(builds) {
		t.Errorf("%d of %d programs were stepped through:\n%s", got, len(builds), out)
	}
}

func stepThrough(t *testing.T, exe string, framePointers bool) {
	function := "walk"
	if strings.Contains(filepath.Base(exe), "go") {
		function = "main.walk"
	}
	t.Run("dwarf", func(t *testing.T) { checkSteps(t, trace(t, function, exe, "whole"), true, true) })
	t.Run("fp", func(t *testing.T) { checkSteps(t, trace(t, function, exe), false, framePointers) })
}

// startUpFrames is how many frames of glibc are above main. A stack that lacks only those is whole.
const startUpFrames = 3

// sameFrame allows for a caller standing one byte before its return address.
func sameFrame(got, want uint64) bool { return want-got <= 1 }

// checkSteps wants the true stack where complete is set. Otherwise frames may
// be missing, though not without a marker, and none may be wrong.
func checkSteps(t *testing.T, p *tracee, whole, complete bool) {
	// The calls that began before tracing did are taken from the first stack.
	s, chain := p.sample(true)
	first := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space)
	if names := describe(p.space, first); !strings.Contains(names, "_start@") && !strings.Contains(names, "runtime.goexit") || slices.Contains(first, truncated) {
		t.Fatalf("the first stack is not whole: %s", names)
	}
	var u Unwinder
	steps, failures, marked := 0, 0, uint64(0)
	for running := true; running && failures < 4; running = p.step() {
		steps++
		s, chain := p.sample(whole)
		if whole {
			s.RegsMask, s.Regs = perfsys.GeneralRegsMask(runtime.GOARCH), p.general
		}
		got, want := u.appendUser(nil, s, chain, s.IP, p.space), append(p.stack(), first[2:]...)
		var ok bool
		switch {
		case whole:
			ok = slices.EqualFunc(got, want, sameFrame)
		case complete: // the chain ends in the C library, above main
			ok = len(got) > len(p.stack()) && slices.EqualFunc(got, want[:min(len(got), len(want))], sameFrame)
		default:
			ok = len(got) > 1 && (got[1] >= gap || sameFrame(got[1], want[1])) && marksEveryOmission(got, want) &&
				(got[len(got)-1] == truncated || len(got) >= len(want)-startUpFrames)
		}
		if isMarked(got) {
			marked++
		}
		if !ok {
			failures++
			t.Errorf("step %d:\n got %s\nwant %s", steps, describe(p.space, got), describe(p.space, want))
		}
	}
	if steps < 100 && failures == 0 {
		t.Errorf("only %d instructions ran", steps)
	}
	// On arm64 gcc keeps most frame records even when it need not.
	report := u.TakeReport()
	if len(report.Damaged) > 0 || report.Frameless.Stacks != marked || complete && marked > 0 || !complete && runtime.GOARCH == "amd64" && marked == 0 {
		t.Errorf("report: %+v", report)
	}
}

// marksEveryOmission reports whether got has only frames of want, and a gap wherever it passes over some.
func marksEveryOmission(got, want []uint64) bool {
	for i, addr := range got {
		if addr >= gap {
			continue
		}
		skipped := slices.IndexFunc(want, func(w uint64) bool { return sameFrame(addr, w) })
		if skipped < 0 || skipped > 0 && (i == 0 || got[i-1] != gap) {
			return false
		}
		want = want[skipped+1:]
	}
	return true
}

func isMarked(stack []uint64) bool { return slices.Max(stack) >= gap }
