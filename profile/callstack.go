package profile

import (
	"github.com/hwprof/hwprof/internal/addrspace"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// callStacks turns samples into call stacks.
type callStacks struct {
	stack rawStack // reused
}

// collect returns a sample's stack, which is valid until the next call. ip is
// the sampled instruction: on precise hardware the chain starts a little after it.
func (c *callStacks) collect(s *record.Sample, attr *event.Attr, ip uint64, _ *addrspace.Space) rawStack {
	stack := append(c.stack[:0], 0)
	inKernel := s.Mode == record.ModeKernel
	exact := true // the next address is an interrupted instruction, not a return address
	for _, pc := range s.Callchain {
		switch {
		case pc >= record.ContextMin:
			inKernel, exact = pc == record.ContextKernel, true
			continue
		case pc == 0:
			continue
		case !exact:
			pc--
		}
		stack, exact = append(stack, pc), false
		if inKernel {
			stack[0]++
		}
	}
	sampledInKernel := s.Mode == record.ModeKernel
	switch {
	case len(stack) > 1 && (stack[0] > 0) == sampledInKernel:
		stack[1] = ip
	case len(stack) > 1 && sampledInKernel && !attr.Kernel:
		// A user-only event that skidded into the kernel belongs where it left user space.
	case sampledInKernel:
		stack = append(stack, 0)
		copy(stack[2:], stack[1:])
		stack[0], stack[1] = 1, ip
	default:
		// The instruction was the user's, though the interrupt came in the kernel.
		stack = append(stack[:1], stack[1+stack[0]:]...)
		stack[0] = 0
		if len(stack) == 1 {
			stack = append(stack, 0)
		}
		stack[1] = ip
	}
	c.stack = stack
	return stack
}

// takeFindings reports on the stacks collected since it was last called.
func (c *callStacks) takeFindings(Run) []Finding { return nil }
