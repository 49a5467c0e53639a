package sums

import (
	"github.com/hwprof/hwprof/internal/collect/unwind"
	"github.com/hwprof/hwprof/sampler/record"
)

// execs holds the processes that are inside execve(2). Their user registers are
// still the old program's, and may happen to point into the new one's code.
type execs map[int32]bool

func (e execs) apply(r record.Record) {
	switch r := r.(type) {
	case *record.Comm:
		if r.Exec {
			e[r.PID] = true
		}
	case *record.Mmap:
		if r.Path == "[vdso]" { // the last that the kernel maps
			delete(e, r.PID)
		}
	case *record.Exit:
		if r.PID == r.TID {
			delete(e, r.PID)
		}
	}
}

// unwindToCaller returns the stack of a sample of an attr with KernelToCaller.
func (c *Collector) unwindToCaller(r *resolvedSample) unwind.Stack {
	s := r.Sample
	switch {
	case s.Mode != record.ModeKernel:
		delete(c.execs, s.PID) // a kernel may be told to map no vDSO
		return c.unwinder.Unwind(s, s.IP, false, r.Space)
	case c.execs[s.PID]:
		return unwind.KernelAlone()
	}
	return c.unwinder.UnwindCaller(s, r.Space)
}
