package unwind

import (
	"debug/elf"
	"slices"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/sampler/record"
)

// UnwindCaller returns the stack of a sample in kernel mode whose IP is where
// the thread left user space: the marker Kernel, on the instruction that made
// the system call, took the fault or was interrupted. It is valid until the next call.
func (u *Unwinder) UnwindCaller(s *record.Sample, space *addrspace.Space) Stack {
	if space.Code.Find(s.IP) == nil { // it is starting or ending, or a thread of the kernel's own
		return KernelAlone()
	}
	_, user := splitChain(s)
	stack := u.appendUser(u.buffer[:0], s, user, s.IP, space)
	stack[0] -= u.systemCallBefore(stack[0])
	u.buffer = slices.Insert(stack, 0, kernelFrames)
	return Stack{addrs: u.buffer}
}

var kernelAlone = []uint64{kernelFrames}

// KernelAlone returns the stack of kernel time that has no caller.
func KernelAlone() Stack { return Stack{addrs: kernelAlone} }

// systemCallBefore returns the length of the system call instruction that ends
// at pc, or 0. A system call saves the address that follows it, which may belong
// to another line; a fault saves that of its own instruction.
func (u *Unwinder) systemCallBefore(pc uint64) (length uint64) {
	m := u.cache.space.Code.Find(pc)
	if m == nil {
		return 0
	}
	t, own := u.cache.translate(m, pc)
	if t.elf == nil || t.arch == nil {
		return 0
	}
	instruction := "\x0f\x05" // syscall
	if t.arch.machine == elf.EM_AARCH64 {
		instruction = "\x01\x00\x00\xd4" // svc #0
	}
	n := len(instruction)
	t.guard(func() {
		code := t.elf.At(own - uint64(n))
		if len(code) >= n && string(code[:n]) == instruction {
			length = uint64(n)
		}
	})
	return length
}
