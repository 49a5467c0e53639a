package sums

import (
	"fmt"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/collect/unwind"
)

const (
	// Truncation gets a warning from this share of the stacks on.
	cutShare = 0.01
	// fewestCut keeps a short run from a warning over one or two stacks.
	fewestCut = 3
	// framelessShare is higher, since some stacks of any program cross a library without frame pointers.
	framelessShare     = 0.10
	mostDamageWarnings = 5
)

// causeSubjects keep the findings on different causes apart. Profiles store them.
var causeSubjects = map[unwind.Cause]string{
	unwind.StackSize:   "stack-size",
	unwind.OtherStack:  "other-stack",
	unwind.NoTable:     "no-table",
	unwind.OtherArch:   "other-arch",
	unwind.KernelLimit: "kernel-limit",
	unwind.BranchLimit: "branch-limit",
}

// StackFindings say why call stacks are incomplete. The advice is worded for a value of --call-graph, and for perf record if imported.
func (s *Sums) StackFindings(callGraph string, imported bool) (findings []rule.Finding) {
	report := &s.unwinding
	share := func(stacks uint64) float64 { return float64(stacks) / float64(max(report.Stacks, 1)) }
	for _, damage := range report.Damaged[:min(len(report.Damaged), mostDamageWarnings)] {
		findings = append(findings, rule.UnwindTable.Finding(rule.Warning,
			"The unwind table of %s is damaged (%v), so call stacks through it may be incomplete. Rebuild or reinstall it.",
			damage.Path, damage.Err).About(damage.Path))
	}
	for i, stacks := range report.Cut {
		cause, few := unwind.Cause(i), share(stacks) < cutShare || stacks < fewestCut
		if stacks == 0 || few && cause != unwind.StackSize {
			continue
		}
		finding := rule.Truncated.Finding(rule.Warning, "%s of %s call stacks end in %s: %s",
			text.Count(stacks), text.Count(report.Stacks), schema.Truncated, whyCut(cause, report, imported))
		if few {
			finding.Severity = rule.Note
		}
		findings = append(findings, finding.About(causeSubjects[cause]))
	}
	if share(report.Frameless.Stacks) >= framelessShare {
		finding := rule.FramePointers.Finding(rule.Warning, "About %.0f%% of the call stacks %s",
			100*share(report.Frameless.Stacks), s.whyFrameless(callGraph, imported))
		if len(report.Frameless.Paths) > 0 {
			finding.Subject = report.Frameless.Paths[0]
		}
		findings = append(findings, finding)
	}
	return findings
}

func (s *Sums) whyFrameless(callGraph string, imported bool) string {
	report := &s.unwinding
	culprit := codeIn(report.Frameless.Paths) + " seems built without frame pointers"
	marked := fmt.Sprintf("lack callers, where they show %s or %s: %s", schema.MissingCallers, schema.Truncated, culprit)
	flag := "-fno-omit-frame-pointer"
	if report.Frameless.IsRust {
		flag = "rustc's -Cforce-frame-pointers=yes"
	}
	switch {
	case imported:
		return "may lack callers: " + culprit + ". Record with --call-graph dwarf, or build with " + flag + "."
	case callGraph == "auto":
		moreRoom := "a larger --ring-size"
		if s.Status.RingLimit > 0 {
			moreRoom = "more locked memory (ulimit -l)"
		}
		return fmt.Sprintf("%s, and at this sample rate the rings had room for only %s bytes of each stack. "+
			"Use a larger SAV or %s, or build with %s. A --stack-size copies more, and may lose samples.",
			marked, text.Count(report.FramelessCopy), moreRoom, flag)
	case callGraph == "dwarf":
		return marked + ". Record again with a larger --stack-size, up to 64K."
	}
	return marked + ". Record with --call-graph dwarf, or build with " + flag + "."
}

func whyCut(cause unwind.Cause, report *unwind.Report, imported bool) string {
	switch cause {
	case unwind.StackSize:
		if imported {
			return "the stack copy was too small. Record again with perf record --call-graph dwarf,65528, or hwprof record --call-graph dwarf --stack-size 64K."
		}
		return "the stack copy was too small. Record again with a larger --stack-size, up to 64K."
	case unwind.OtherStack:
		return "their callers were on another stack, or on a page that the kernel could not copy. Build with -fno-omit-frame-pointer to reach them."
	case unwind.OtherArch:
		return "only amd64 and arm64 code is unwound from tables. For a 32-bit program, build with -fno-omit-frame-pointer and use --call-graph fp."
	case unwind.KernelLimit:
		return "the kernel follows 127 frame pointers at most. Raise sysctl kernel.perf_event_max_stack."
	case unwind.BranchLimit:
		return "the CPU's branch record keeps only the latest calls, 32 at most. Use --call-graph dwarf for whole stacks."
	}
	if report.UndescribedIsGenerated {
		return "code generated at run time has no unwind table, and this keeps no frame pointers. Run java with -XX:+PreserveFramePointer."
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
