package datatype_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A fault is an access to protected memory, as the kernel reported it.
type fault struct{ pc, addr uint64 }

// A tracer runs one thread under ptrace. Its methods keep the first error.
type tracer struct {
	pid       int
	syscallAt uint64 // of an instruction that makes a system call
	err       error
}

// traceFaults runs a program up to its first SIGUSR1, by when it has printed its facts. It then takes away
// all access to the pages that they lie on, and returns each page fault up to the second SIGUSR1.
func traceFaults(t *testing.T, exe string) (facts []fact, faults map[fault]bool) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	out, err := os.Create(filepath.Join(t.TempDir(), "facts"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	cmd := exec.Command(exe)
	cmd.Stdout, cmd.SysProcAttr = out, &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); errors.Is(err, syscall.EPERM) {
		t.Skip("ptrace is not allowed here")
	} else if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	tr := &tracer{pid: cmd.Process.Pid}
	tr.wait()
	for isReady := false; tr.err == nil && !isReady; {
		isReady = tr.resume(unix.PtraceCont) == unix.SIGUSR1
	}
	tr.syscallAt = tr.registers().Rip - 2
	printed, _ := os.ReadFile(out.Name())
	facts = parseFacts(t, string(printed))
	protected := map[uint64]bool{}
	for _, f := range facts {
		for page := f.start / pageSize; page <= (f.end-1)/pageSize; page++ {
			if !protected[page] {
				protected[page] = true
				tr.protect(page, unix.PROT_NONE)
			}
		}
	}
	faults, bias := map[fault]bool{}, loadBias(t, tr.pid, exe)
	for signal := tr.resume(unix.PtraceCont); tr.err == nil && signal != unix.SIGUSR1; signal = tr.resume(unix.PtraceCont) {
		var opened []uint64
		for tr.err == nil && signal != unix.SIGTRAP && (signal == unix.SIGSEGV || len(opened) > 0) {
			if signal == unix.SIGSEGV {
				addr := tr.faultAddress()
				if !protected[addr/pageSize] {
					t.Fatalf("the program crashed on %#x", addr)
				}
				if len(opened) == 0 {
					faults[fault{tr.registers().Rip - bias, addr}] = true
				}
				opened = append(opened, addr/pageSize)
				tr.protect(addr/pageSize, unix.PROT_READ|unix.PROT_WRITE)
			}
			signal = tr.step()
		}
		for _, page := range opened {
			tr.protect(page, unix.PROT_NONE)
		}
	}
	if tr.err != nil {
		t.Fatal(tr.err)
	}
	return facts, faults
}

const pageSize = 4096

// loadBias returns by how much a program was moved from its own addresses.
func loadBias(t *testing.T, pid int, exe string) (bias uint64) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		t.Fatal(err)
	}
	first, _, _ := strings.Cut(string(maps), "-")
	if _, err := fmt.Sscanf(first, "%x", &bias); err != nil {
		t.Fatalf("%s: %v", exe, err)
	}
	if bias < 1<<32 {
		return 0
	}
	return bias
}

func (tr *tracer) check(err error) {
	if tr.err == nil {
		tr.err = err
	}
}

func (tr *tracer) wait() unix.Signal {
	var status unix.WaitStatus
	_, err := unix.Wait4(tr.pid, &status, unix.WALL, nil)
	tr.check(err)
	if !status.Stopped() {
		tr.check(fmt.Errorf("the program ended with status %#x", status))
	}
	return status.StopSignal()
}

// resume drops the signal that the thread stopped for.
func (tr *tracer) resume(how func(pid, signal int) error) unix.Signal {
	if tr.check(how(tr.pid, 0)); tr.err != nil {
		return 0
	}
	return tr.wait()
}

func (tr *tracer) step() unix.Signal {
	return tr.resume(func(pid, _ int) error { return unix.PtraceSingleStep(pid) })
}

func (tr *tracer) registers() (regs unix.PtraceRegs) {
	tr.check(unix.PtraceGetRegs(tr.pid, &regs))
	return regs
}

func (tr *tracer) faultAddress() uint64 {
	var info [16]uint64 // siginfo_t
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tr.pid), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 {
		tr.check(errno)
	}
	return info[2]
}

// protect makes the thread call mprotect.
func (tr *tracer) protect(page, access uint64) {
	saved := tr.registers()
	call := saved
	call.Rip, call.Rax, call.Rdi, call.Rsi, call.Rdx = tr.syscallAt, unix.SYS_MPROTECT, page*pageSize, pageSize, access
	tr.check(unix.PtraceSetRegs(tr.pid, &call))
	for hasRun := false; tr.err == nil && !hasRun; {
		hasRun = tr.step() == unix.SIGTRAP
	}
	tr.check(unix.PtraceSetRegs(tr.pid, &saved))
}
