package profile

import (
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// callStacks turns samples into call stacks.
type callStacks struct {
	unwinder unwind.Unwinder
	stack    rawStack // reused
}

// collect returns a sample's stack, which is valid until the next call. ip is
// the sampled instruction: on precise hardware the chain starts a little after it.
func (c *callStacks) collect(s *record.Sample, attr *event.Attr, ip uint64, space *addrspace.Space) rawStack {
	kernel, user := splitChain(s)
	stack := append(c.stack[:0], 0)
	switch {
	case s.Mode != record.ModeKernel:
		// The instruction was the user's, even if the interrupt came in the kernel.
		if stack = c.unwinder.Append(stack, s, user, ip, space); len(stack) == 1 {
			stack = append(stack, ip)
		}
	case !attr.Kernel && len(kernel) == 0 && len(user) > 0:
		// A user-only event that skidded into the kernel belongs where it left user space.
		stack = c.unwinder.Append(stack, s, user, 0, space)
	default:
		stack = append(stack, ip)
		for _, pc := range kernel[min(1, len(kernel)):] {
			if pc != 0 && pc != unwind.Truncated {
				stack = append(stack, pc-1)
			}
		}
		stack[0] = uint64(len(stack) - 1)
		stack = c.unwinder.Append(stack, s, user, 0, space)
	}
	c.stack = stack
	return stack
}

// splitChain returns the parts of a call chain, without their markers. Each
// starts with an interrupted instruction, and goes on with return addresses.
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
		for n < len(rest) && (rest[n] < record.ContextMin || rest[n] == unwind.Truncated) {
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

const (
	// cutShare of the stacks makes their truncation worth a warning.
	cutShare = 0.01
	// framelessShare is higher, since some stacks of any program cross a library without frame pointers.
	framelessShare     = 0.10
	mostDamageWarnings = 5
)

// takeFindings reports on the stacks collected since it was last called.
func (c *callStacks) takeFindings(run Run) (findings []Finding) {
	report := c.unwinder.TakeReport()
	if run.Source == Simulated {
		return nil
	}
	share := func(stacks uint64) float64 { return float64(stacks) / float64(max(report.Stacks, 1)) }
	for _, damage := range report.Damaged[:min(len(report.Damaged), mostDamageWarnings)] {
		findings = append(findings, warning("unwind-table",
			"The unwind table of %s is damaged (%v), so call stacks through it may be incomplete. Rebuild or reinstall it.", damage.Path, damage.Err))
	}
	for cause, stacks := range report.Cut {
		finding := warning("truncated", "%s of %s call stacks end in %s: %s",
			text.Count(stacks), text.Count(report.Stacks), schema.Truncated, whyCut(unwind.Cause(cause), &report, run.Source))
		switch {
		case stacks == 0:
			continue
		case share(stacks) >= cutShare:
		case cause == int(unwind.StackSize):
			finding.Severity = Note
		default:
			continue
		}
		findings = append(findings, finding)
	}
	if frameless := report.Frameless; share(frameless.Stacks) >= framelessShare {
		findings = append(findings, warning("frame-pointers",
			"About %.0f%% of the call stacks may lack callers: %s seems built without frame pointers. Record with --call-graph dwarf, or build with -fno-omit-frame-pointer.",
			100*share(frameless.Stacks), codeIn(frameless.Paths)))
	}
	return findings
}

func whyCut(cause unwind.Cause, report *unwind.Report, source Source) string {
	switch cause {
	case unwind.StackSize:
		if source == Imported {
			return "the stack copy was too small. Record again with perf record --call-graph dwarf,65528, or hwprof record --call-graph dwarf --stack-size 64K."
		}
		return "the stack copy was too small. Record again with a larger --stack-size, up to 64K."
	case unwind.OtherStack:
		return "their callers were on another stack, or on a page that the kernel could not copy. With -fno-omit-frame-pointer, --call-graph fp may reach them."
	case unwind.OtherArch:
		return "only amd64 and arm64 code is unwound from tables. For a 32-bit program, build with -fno-omit-frame-pointer and use --call-graph fp."
	case unwind.KernelLimit:
		return "the kernel follows 127 frame pointers at most. Raise sysctl kernel.perf_event_max_stack."
	case unwind.BranchLimit:
		return "the CPU's branch record keeps only the latest calls, 32 at most. Use --call-graph dwarf for whole stacks."
	}
	return fmt.Sprintf("no usable unwind table was found for %s. Build with -fasynchronous-unwind-tables, or give the file's folder with --symbols.",
		codeIn(report.Undescribed.Paths))
}

func codeIn(paths []string) string {
	if len(paths) == 0 {
		return "some code"
	}
	return "code in " + text.Safe(strings.Join(paths, ", "))
}
