package sampler

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/event"
)

// watchExecute is HW_BREAKPOINT_X, the bp_type of a breakpoint on code.
const watchExecute = 4

func (c *Config) watchesVariable() bool {
	return slices.ContainsFunc(c.Plan.Attrs, func(a event.Attr) bool { return a.Variable != "" })
}

// watchesAddress reports whether a watchpoint is given by address. Data mappings then show whether that ever existed.
func (c *Config) watchesAddress() bool {
	return slices.ContainsFunc(c.Plan.Attrs, func(a event.Attr) bool { return a.BreakpointType != 0 && a.Variable == "" })
}

// checkVariables refuses watchpoints by name where there is no process to look them up in.
func (c *Config) checkVariables() error {
	switch {
	case !c.watchesVariable():
		return nil
	case c.cpuWide():
		return errors.New("a variable belongs to one process; watch it with a command or -p, and without -a, -C or --cgroup")
	case c.FindSymbol == nil || c.CallingThread:
		return errors.New("a variable cannot be looked up here; watch its address, as in mem:0x404028/8:w")
	}
	return nil
}

// locateVariables points the watchpoints at their variables in one process, before its events are opened.
func (s *Session) locateVariables(pid int) error {
	for i, planned := range s.cfg.Plan.Attrs {
		if planned.Variable == "" {
			continue
		}
		address, size, err := s.cfg.FindSymbol(pid, planned.Variable, planned.BreakpointType == watchExecute)
		if err == nil {
			s.plan.Attrs[i].Config1, s.plan.Attrs[i].Config2, err = watchedBytes(planned, address, size)
		}
		if err != nil {
			return &eventname.Refusal{Subject: planned.Event, Cause: err}
		}
	}
	return nil
}

// watchedBytes applies a watchpoint's offset and length to a variable.
func watchedBytes(a event.Attr, address, size uint64) (start, length uint64, err error) {
	offset := a.Config1
	start, length = address+offset, a.Config2
	if length == 0 {
		length = size - offset
	}
	switch {
	case a.BreakpointType == watchExecute:
	case offset >= size || length > size-offset:
		err = fmt.Errorf("%s has only %d bytes; give a smaller offset or length", a.Variable, size)
	case length > 8 || length&(length-1) != 0:
		err = fmt.Errorf("%s has %d bytes, and a watchpoint covers 1, 2, 4 or 8; choose some, as in mem:%[1]s+0/%[3]d:w",
			a.Variable, size, min(size&-size, 8))
	case start%length != 0:
		err = fmt.Errorf("its address %#x is not a multiple of the length %d; watch fewer bytes, as in mem:%s/1:w", start, length, a.Variable)
	}
	return start, length, err
}
