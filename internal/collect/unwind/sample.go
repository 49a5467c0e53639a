package unwind

import (
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/sampler/record"
)

// Unwind returns a sample's stack, which is valid until the next call. ip is the
// sampled instruction: on precise hardware the call chain starts a little after
// it. measuresKernel says that the sample's event includes the kernel.
//
// It allocates only when it meets a function for the first time.
func (u *Unwinder) Unwind(s *record.Sample, ip uint64, measuresKernel bool, space *addrspace.Space) Stack {
	kernel, user := splitChain(s)
	stack := Stack{addrs: u.buffer[:0]}
	switch {
	case s.Mode != record.ModeKernel:
		// The instruction was the user's, even if the interrupt came in the kernel.
		stack.addrs = u.appendUser(stack.addrs, s, user, ip, space)
	case !measuresKernel && len(kernel) == 0 && len(user) > 0:
		// A user-only event that skidded into the kernel belongs where it left user space.
		stack.addrs = u.appendUser(stack.addrs, s, user, 0, space)
	default:
		stack.addrs = appendCallers(append(stack.addrs, ip), kernel[min(1, len(kernel)):])
		stack.kernel = len(stack.addrs)
		stack.addrs = u.appendUser(stack.addrs, s, user, 0, space)
	}
	if len(stack.addrs) == 0 {
		stack.addrs = append(stack.addrs, ip)
	}
	if s.Truncated {
		stack.addrs = append(stack.addrs, truncated)
	}
	u.buffer = stack.addrs
	return stack
}

// splitChain returns the parts of a call chain, without their PERF_CONTEXT_*
// markers. Each starts with an interrupted instruction, and goes on with return addresses.
func splitChain(s *record.Sample) (kernel, user []uint64) {
	inKernel := s.Mode == record.ModeKernel
	for rest := s.Callchain; len(rest) > 0; {
		if rest[0] == record.ContextUser { // always the last part
			return kernel, withoutZeroLeaf(rest[1:])
		}
		if rest[0] >= record.ContextMin {
			inKernel, rest = rest[0] == record.ContextKernel, rest[1:]
			continue
		}
		n := 1
		for n < len(rest) && rest[n] < record.ContextMin {
			n++
		}
		if inKernel {
			kernel = rest[:n]
		} else if user == nil {
			user = withoutZeroLeaf(rest[:n])
		}
		rest = rest[n:]
	}
	return kernel, user
}

// withoutZeroLeaf drops the user part of a kernel worker, whose registers are blank.
func withoutZeroLeaf(user []uint64) []uint64 {
	if len(user) == 1 && user[0] == 0 {
		return nil
	}
	return user
}
