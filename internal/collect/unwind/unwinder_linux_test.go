package unwind

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/object/mapped"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/record"
)

// stopIn traces steps.c up to the first instruction of a function.
func stopIn(t testing.TB, exe, function string, args ...string) *tracee {
	p := trace(t, "walk", exe, args...)
	p.stepTo(symbolAddress(t, exe, function))
	return p
}

func steps(t testing.TB, flags ...string) string {
	return testenv.Build(t, "steps.c", append(flags, "-no-pie", "-momit-leaf-frame-pointer")...)
}

func wantStack(t *testing.T, space *addrspace.Space, got []uint64, want string) {
	t.Helper()
	var names []string
	for frame := range strings.SplitSeq(describe(space, got), " < ") {
		name, _, _ := strings.Cut(frame, "@")
		names = append(names, name)
	}
	if !strings.HasPrefix(strings.Join(names, " ")+" ", want+" ") {
		t.Errorf("got %v, want %s …", names, want)
	}
}

func TestKnownStacksAllocateNothingAndReadOnlyTheirFiles(t *testing.T) {
	p := stopIn(t, steps(t), "frameless")
	for _, whole := range []bool{false, true} {
		var u Unwinder
		s, chain := p.sample(whole)
		stack := u.appendUser(nil, s, chain, s.IP, p.space)
		if n := testing.AllocsPerRun(1000, func() { stack = u.appendUser(stack[:0], s, chain, s.IP, p.space) }); n != 0 {
			t.Errorf("%v allocations a sample", n)
		}
		// The dynamic linker and the vDSO are mapped too.
		if len(u.cache.tables) != 2 || len(p.space.Code) < 4 {
			t.Errorf("%d of %d files were read for a stack in the program and libc", len(u.cache.tables), len(p.space.Code))
		}
	}
}

// A precise event is charged to an instruction some way before the one at which its stack is taken.
func TestSkid(t *testing.T) {
	exe := steps(t)
	p := stopIn(t, exe, "frameless")
	check := func(ip uint64, want string) {
		t.Helper()
		for _, whole := range []bool{false, true} {
			s, chain := p.sample(whole)
			if whole {
				s.Regs[len(s.Regs)-1] = ip // as PEBS has it
			}
			got := new(Unwinder).appendUser(nil, s, chain, ip, p.space)
			if wantStack(t, p.space, got, want); got[0] != ip {
				t.Errorf("the leaf is %#x, want %#x", got[0], ip)
			}
		}
	}
	inCallee, depth := p.pc, len(p.calls)
	check(p.stack()[1]-8, "saves_registers returns_early walk main") // a call came between
	for len(p.calls) == depth {
		p.step()
	}
	check(inCallee, "frameless saves_registers returns_early walk main") // a return came between
	check(p.pc-8, "saves_registers returns_early walk main")
}

// From Ice Lake on, recent kernels give PEBS samples the registers of the event
// (__setup_pebs_gpr_group), and still the call chain of the interrupt.
func TestSkidWithTheRegistersOfTheEvent(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only Intel has PEBS")
	}
	p := stopIn(t, steps(t), "frameless")
	ip := p.stack()[1] - 8
	for _, whole := range []bool{false, true} {
		s, chain := p.sample(whole)
		s.Stack, s.Regs = s.Stack[8:], []uint64{p.fp, p.sp + 8} // before the call
		if whole {
			s.Regs = []uint64{p.bx, p.fp, p.sp + 8, ip}
		}
		wantStack(t, p.space, new(Unwinder).appendUser(nil, s, chain, ip, p.space), "saves_registers returns_early walk main")
	}
}

func TestEveryCopySize(t *testing.T) {
	p := stopIn(t, steps(t, "-fomit-frame-pointer"), "compare", "whole")
	s, chain := p.sample(true)
	whole, memory := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space), s.Stack
	for size := 8; ; size += 8 {
		var u Unwinder
		s.Stack = memory[:size]
		got := u.appendUser(nil, s, chain, s.IP, p.space)
		if slices.Equal(got, whole) {
			break
		}
		// With no marker, only the C library's start-up code may be missing.
		report := u.TakeReport()
		tallied := report.Cut[StackSize] + report.Frameless.Stacks
		if !marksEveryOmission(got, whole) || isMarked(got) != (tallied == 1) || !isMarked(got) && len(got) < len(whole)-startUpFrames {
			t.Fatalf("%d bytes give %s, and %+v", size, describe(p.space, got), report)
		}
	}
}

// The kernel copies nothing when sp is in a page that is only now faulted in.
func TestEmptyCopy(t *testing.T) {
	exe := steps(t)
	p := stopIn(t, exe, "frameless")
	for depth := len(p.calls); len(p.calls) == depth; {
		p.step()
	}
	var u Unwinder
	s, chain := p.sample(true)
	u.appendUser(nil, s, chain, s.IP, p.space)
	s.Stack = nil
	got := u.appendUser(nil, s, chain, s.IP, p.space)
	wantStack(t, p.space, got, "saves_registers returns_early walk main")
	if cut := u.TakeReport().Cut; cut != [causes]uint64{} || isMarked(got) {
		t.Errorf("got %s, cut for %v", describe(p.space, got), cut)
	}
}

func TestInitializersHaveCallers(t *testing.T) {
	for _, function := range []string{"_init", "frame_dummy"} {
		p := trace(t, function, steps(t))
		s, chain := p.sample(true)
		if got := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space); len(got) < 3 || got[1] != p.stack()[1]-1 || slices.Contains(got, truncated) {
			t.Errorf("got %s", describe(p.space, got))
		}
	}
}

func TestChainThroughData(t *testing.T) {
	p := stopIn(t, steps(t), "frameless")
	s, chain := p.sample(false)
	want := new(Unwinder).appendUser(nil, s, chain[:3], s.IP, p.space)
	if got := new(Unwinder).appendUser(nil, s, append(chain[:3:3], p.sp, p.pc), s.IP, p.space); !slices.Equal(got, want) {
		t.Errorf("got %s", describe(p.space, got))
	}
}

func TestRealignedFrame(t *testing.T) {
	exe := steps(t)
	p := trace(t, "realigns", exe)
	p.stepTo(symbolAddress(t, exe, "frameless"))
	for _, whole := range []bool{false, true} {
		s, chain := p.sample(whole)
		got := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space)
		if wantStack(t, p.space, got, "frameless realigns main"); slices.Contains(got, truncated) {
			t.Errorf("got %s", describe(p.space, got))
		}
	}
}

// In its first and last instructions, a function that realigns or probes its stack has the CFA in a scratch register.
func TestEveryInstructionOfARealignedFrame(t *testing.T) {
	exe := steps(t, "-fstack-clash-protection")
	for _, function := range []string{"realigns", "probes"} {
		p := trace(t, function, exe)
		s, chain := p.sample(true)
		want := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space)[2:]
		for running := true; running; running = p.step() {
			s, chain = p.sample(true)
			s.RegsMask, s.Regs, s.Stack = perfsys.GeneralRegsMask(runtime.GOARCH), p.general, p.read(p.sp, 60<<10)
			if got := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space); !slices.EqualFunc(got, append(p.stack(), want...), sameFrame) {
				t.Fatalf("got %s", describe(p.space, got))
			}
			s, chain = p.sample(false)
			if got := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space); !marksEveryOmission(got, append(p.stack(), want...)) {
				t.Fatalf("with frame pointers alone, got %s", describe(p.space, got))
			}
		}
	}
}

// vfork's child would overwrite the return address, so glibc's amd64 code keeps it in a register meanwhile.
func TestReturnAddressInARegister(t *testing.T) {
	p := trace(t, "spawns", steps(t, "-Wl,-z,now"))
	for running := true; running; running = p.step() {
		s, chain := p.sample(true)
		s.RegsMask, s.Regs = perfsys.GeneralRegsMask(runtime.GOARCH), p.general
		got := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space)
		if names := describe(p.space, got); isMarked(got) || !strings.Contains(names, "spawns@") || !strings.Contains(names, "_start@") {
			t.Fatalf("got %s", names)
		}
	}
}

// On arm64, perf record -g adds the link register, which may carry an authentication code.
func TestLinkRegisterFromPerf(t *testing.T) {
	g := testenv.Guest{Dir: t.TempDir()}
	g.Build(t, "steps", "steps.c")
	exe := filepath.Join(g.Dir, "steps")
	symbols := symfile.New(symfile.Options{})
	defer symbols.Close()
	table := addrspace.NewTable(symbols)
	table.Apply(&record.Mmap{PID: 1, Executable: true, Path: exe, Start: 0x400000, Len: 1 << 20})
	space := &table.Thread(1, 1).Process.Space
	leaf, caller, walk := symbolAddress(t, exe, "frameless"), symbolAddress(t, exe, "saves_registers")+32, symbolAddress(t, exe, "walk")+32
	s := &record.Sample{RegsMask: 1 << 30, Regs: []uint64{0x2b<<48 | caller}}
	wantStack(t, space, new(Unwinder).appendUser(nil, s, []uint64{leaf, walk}, 0, space), "frameless saves_registers walk")
	// Once a function has saved the register, that holds what its last call left there.
	wantStack(t, space, new(Unwinder).appendUser(nil, s, []uint64{caller, walk}, 0, space), "saves_registers walk")
}

func TestFileCutShortWhileMapped(t *testing.T) {
	exe := steps(t)
	f := must(os.Open(exe))
	defer f.Close()
	contents := must(mapped.Map(f, must(f.Stat()).Size()))
	defer mapped.Unmap(contents)
	table, walk := newTable(memoryFile(contents), exe), symbolAddress(t, exe, "walk")
	if err := os.Truncate(exe, 0); err != nil {
		t.Fatal(err)
	}
	if r, _ := table.rule(walk); r.kind != noTable || !errors.Is(table.err, mapped.ErrShrunk) {
		t.Errorf("got %+v, %v", r, table.err)
	}
}

func TestSignalFramesInACircle(t *testing.T) {
	p := stopIn(t, steps(t), "handler", "whole")
	s, chain := p.sample(true)
	frame, a := p.entered(), archOf(s)
	context := s.Stack[frame.sp-p.sp:]
	binary.LittleEndian.PutUint64(context[a.signal.pc:], frame.pc)
	binary.LittleEndian.PutUint64(context[a.signal.sp:], frame.sp)
	if got := new(Unwinder).appendUser(nil, s, chain, s.IP, p.space); len(got) != maxFrames+1 || got[maxFrames] != truncated {
		t.Errorf("got %d frames", len(got))
	}
}

// FuzzSample unwinds any registers and stack in this test's own code. Each
// pair of bytes becomes a word, half of them addresses in that code.
func FuzzSample(f *testing.F) {
	space := spaceOf(f, os.Getpid())
	code := space.Code[0]
	f.Add([]byte("a stack that has some words in it, so that walks can begin"), uint8(0))
	f.Add([]byte("\x01\x10\x08\x00\x00\x00\x21\x31\x11\x22\x10\x00\x41\x51\x00\x00"), uint8(1))
	var u Unwinder
	f.Fuzz(func(t *testing.T, data []byte, form uint8) {
		var words []uint64
		var memory []byte
		for pair := range slices.Chunk(data[:len(data)&^1], 2) {
			word := uint64(binary.LittleEndian.Uint16(pair))
			if word&1 != 0 {
				word = code.Start + word*(code.End-code.Start)>>16
			}
			words, memory = append(words, word), binary.LittleEndian.AppendUint64(memory, word)
		}
		if len(words) < 6 {
			return
		}
		chain := words[3:][:form>>2&3]
		s := &record.Sample{RegsMask: perfsys.RegsMask([]string{"amd64", "arm64"}[form>>1&1], form&1 == 0), Regs: words[:4], Stack: memory, Callchain: chain}
		if form&16 != 0 {
			s.Branches = []record.Branch{{From: words[0], To: words[1]}}
		}
		if got := u.appendUser(nil, s, chain, words[5], space); len(got) > maxFrames+8 {
			t.Errorf("%d frames", len(got))
		}
	})
}

// BenchmarkAppend measures a stack whose addresses are known, under a leaf without a frame.
func BenchmarkAppend(b *testing.B) {
	for _, mode := range []string{"fp", "dwarf"} {
		b.Run(mode, func(b *testing.B) {
			p := stopIn(b, steps(b), "frameless")
			s, chain := p.sample(mode == "dwarf")
			var u Unwinder
			var stack []uint64
			for b.Loop() {
				stack = u.appendUser(stack[:0], s, chain, s.IP, p.space)
			}
			b.ReportMetric(float64(len(stack)), "frames")
		})
	}
}
