package unwind

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/record"
)

// A tracee is a program that runs one instruction at a time. Its true stack is
// known from watching its calls and returns, with no table and no frame pointer.
type tracee struct {
	t      testing.TB
	pid    int
	memory *os.File
	space  *addrspace.Space
	registers
	general []uint64 // in the order of perfsys.GeneralRegsMask
	calls   []call   // those in progress, oldest first
}

// A call is over when the program is back at its pc and sp.
type call struct{ pc, sp uint64 }

// trace runs a program, which is not position-independent, up to a function.
func trace(t testing.TB, function, exe string, args ...string) *tracee {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	cmd := exec.Command(exe, args...)
	cmd.Env = []string{"GODEBUG=asyncpreemptoff=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); err != nil {
		testenv.Missing(t, fmt.Sprintf("ptrace (%v)", err))
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	p := &tracee{t: t, pid: cmd.Process.Pid}
	p.wait()
	p.memory = must(os.OpenFile(fmt.Sprintf("/proc/%d/mem", p.pid), os.O_RDWR, 0))
	t.Cleanup(func() { _ = p.memory.Close() })

	// The trap replaces the instruction, and is taken back once it has been hit.
	entry, trap := symbolAddress(t, exe, function), []byte{0xcc}
	if runtime.GOARCH == "arm64" {
		trap = []byte{0, 0, 0x20, 0xd4}
	}
	original := p.read(entry, len(trap))
	must(p.memory.WriteAt(trap, int64(entry)))
	p.ptrace(unix.PTRACE_CONT, 0)
	for signal := p.wait(); signal != unix.SIGTRAP; signal = p.wait() {
		p.ptrace(unix.PTRACE_CONT, signal)
	}
	must(p.memory.WriteAt(original, int64(entry)))
	p.loadRegisters(entry)
	p.calls = []call{p.entered()}
	p.space = spaceOf(t, p.pid)
	return p
}

func symbolAddress(t testing.TB, exe, name string) uint64 {
	f := must(elf.Open(exe))
	defer f.Close()
	symbols := must(f.Symbols())
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("%s has no %s", exe, name)
	}
	return symbols[i].Value
}

func spaceOf(t testing.TB, pid int) *addrspace.Space {
	symbols := symfile.New(symfile.Options{Live: true})
	t.Cleanup(func() { _ = symbols.Close() })
	table := addrspace.NewTable(symbols)
	for line := range strings.Lines(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))))) {
		m := record.Mmap{PID: int32(pid), Executable: true}
		var end uint64
		var permissions, device string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x %s %d %s", &m.Start, &end, &permissions, &m.Offset, &device, &m.Inode, &m.Path); err == nil && permissions[2] == 'x' {
			m.Len = end - m.Start
			table.Apply(&m)
		}
	}
	return &table.Thread(int32(pid), int32(pid)).Process.Space
}

func (p *tracee) ptrace(request int, signal unix.Signal) {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(p.pid), 0, uintptr(signal), 0, 0); errno != 0 {
		p.t.Fatalf("ptrace %d: %v", request, errno)
	}
}

func (p *tracee) wait() unix.Signal {
	var status unix.WaitStatus
	if must(unix.Wait4(p.pid, &status, 0, nil)); !status.Stopped() {
		p.t.Fatalf("the program ended with status %#x", status)
	}
	return status.StopSignal()
}

// loadRegisters also moves the program to pc, unless that is 0.
func (p *tracee) loadRegisters(pc uint64) {
	words := make([]uint64, 34) // struct user_regs_struct
	set := unix.Iovec{Base: (*byte)(unsafe.Pointer(&words[0])), Len: uint64(8 * len(words))}
	transfer := func(request uintptr) {
		if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(p.pid), uintptr(elf.NT_PRSTATUS), uintptr(unsafe.Pointer(&set)), 0, 0); errno != 0 {
			p.t.Fatalf("ptrace %d: %v", request, errno)
		}
	}
	transfer(unix.PTRACE_GETREGSET)
	at := registerNumbers{pc: 16, sp: 19, fp: 4, bx: 5}
	if runtime.GOARCH == "arm64" {
		at = registerNumbers{pc: 32, sp: 31, fp: 29, lr: 30}
	}
	if pc != 0 {
		words[at.pc] = pc
		transfer(unix.PTRACE_SETREGSET)
	}
	p.registers = registers{pc: words[at.pc], sp: words[at.sp], fp: words[at.fp], lr: words[at.lr], bx: words[at.bx]}
	p.general = words[:33]
	if runtime.GOARCH == "amd64" {
		p.general = nil
		for _, i := range []int{10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0} {
			p.general = append(p.general, words[i])
		}
	}
}

// read returns as many of the bytes as there are.
func (p *tracee) read(addr uint64, size int) []byte {
	data := make([]byte, size)
	n, _ := p.memory.ReadAt(data, int64(addr))
	return data[:n]
}

// entered describes the call that led here, if this is a function's first instruction.
func (p *tracee) entered() call {
	if runtime.GOARCH == "arm64" {
		return call{p.lr, p.sp}
	}
	return call{binary.LittleEndian.Uint64(p.read(p.sp, 8)), p.sp + 8}
}

// step runs one instruction, and reports whether the traced function is still running.
func (p *tracee) step() bool {
	before := p.registers
	p.ptrace(unix.PTRACE_SINGLESTEP, 0)
	signal := p.wait()
	p.loadRegisters(0)
	const longestCall = 8
	switch here, last := (call{p.pc, p.sp}), len(p.calls)-1; {
	case signal != unix.SIGTRAP:
		p.ptrace(unix.PTRACE_SINGLESTEP, signal)
		p.wait()
		p.loadRegisters(0)
		p.calls = append(p.calls, here, p.entered())
	case here == p.calls[last]:
		p.calls = p.calls[:last]
	case runtime.GOARCH == "arm64" && p.lr == before.pc+4 && p.pc != p.lr,
		runtime.GOARCH == "amd64" && p.sp == before.sp-8 && p.entered().pc-before.pc-1 < longestCall && p.pc != p.entered().pc:
		p.calls = append(p.calls, p.entered())
	}
	return len(p.calls) > 0
}

func (p *tracee) stepTo(pc uint64) {
	for p.pc != pc {
		if !p.step() {
			p.t.Fatalf("the instruction at %#x never ran", pc)
		}
	}
}

// stack returns the instruction and the return addresses of the calls in progress.
func (p *tracee) stack() []uint64 {
	stack := []uint64{p.pc}
	for _, c := range slices.Backward(p.calls) {
		stack = append(stack, c.pc)
	}
	return stack
}

// sample returns what the kernel would record here, and the user part of its chain.
func (p *tracee) sample(whole bool) (*record.Sample, []uint64) {
	s := &record.Sample{IP: p.pc, RegsMask: perfsys.RegsMask(runtime.GOARCH, whole), Callchain: []uint64{record.ContextUser, p.pc}}
	// These are the orders of asm/perf_regs.h.
	switch s.Stack = p.read(p.sp, perfsys.LeafStackSize); {
	case runtime.GOARCH == "arm64" && whole:
		s.Regs = []uint64{p.fp, p.lr, p.sp, p.pc}
	case runtime.GOARCH == "arm64":
		s.Regs = []uint64{p.fp, p.lr, p.sp}
	case whole:
		s.Regs = []uint64{p.bx, p.fp, p.sp, p.pc}
	default:
		s.Regs = []uint64{p.fp, p.sp}
	}
	if whole {
		s.Stack = p.read(p.sp, 24<<10)
	}
	for frame := p.read(p.fp, 16); len(frame) == 16 && len(s.Callchain) <= kernelDepth; frame = p.read(binary.LittleEndian.Uint64(frame), 16) {
		s.Callchain = append(s.Callchain, binary.LittleEndian.Uint64(frame[8:])&(1<<48-1))
	}
	return s, s.Callchain[1:]
}

// describe names the frames of a stack.
func describe(space *addrspace.Space, stack []uint64) string {
	var names []string
	for _, addr := range stack {
		name := fmt.Sprintf("%#x", addr)
		if m := space.Code.Find(addr); m != nil {
			own := m.File.Address(m.Origin, addr)
			if frames := m.File.Frames([]uint64{own})[0]; len(frames) > 0 {
				name = fmt.Sprintf("%s@%x", frames[len(frames)-1].Function, own)
			}
		}
		names = append(names, name)
	}
	return strings.Join(names, " < ")
}
