package event

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
)

// The catalog says what a CPU has. This file says how much of that its kernel and hypervisor pass on.

// keepSupported turns the drafts that cannot be measured here into lacking core types. If none is left,
// the error says why.
func (m *Machine) keepSupported(t resolution) (resolution, error) {
	var kept []draftAttr
	var cause error
	for _, s := range t.drafts {
		if err := m.unsupported(s); err != nil {
			t.lacking, cause = append(t.lacking, s.core.coreType()), cmp.Or(cause, err)
			continue
		}
		kept = append(kept, s)
	}
	t.drafts = kept
	if len(kept) > 0 {
		return t, nil
	}
	return t, cause
}

// unsupported says why the kernel would refuse a draft, or would accept it and count something else.
func (m *Machine) unsupported(s draftAttr) error {
	c := s.core
	switch {
	case c == nil:
		return nil
	case s.entry.Unusable != nil:
		return s.entry.Unusable
	case m.root == nil || c.absent:
		return nil
	case s.Type == typeHardware || s.Type == typeCache:
		return m.unmapped(s)
	case m.Vendor != Intel:
		return nil
	case (s.Config == slotsCode || s.isSlotMetric()) && !m.hasSlotsCounter(c):
		return errors.New("the kernel has no fixed counter for slots here, as in most virtual machines; " +
			"use TOPDOWN.SLOTS_P, or --topdown, which does")
	case s.Config&wideUnitMask != 0 && !strings.Contains(c.formats["umask"], "40-47"):
		return errors.New("its unit mask has a second byte, which this kernel or hypervisor would drop; hwprof list shows the other events")
	case c.hasGenericDriver() && s.Config1 != 0: // x86_pmu_extra_regs ignores config1
		return m.olderKernel("cannot set this event's second register")
	case c.hasGenericDriver() && !m.isSameOnEveryCoreType(s.entry):
		return m.olderKernel("cannot tell its types of core apart, which have different codes for this event")
	case c.OffModuleResponse && s.Config1 != 0 && s.Config&0xff == offModuleLoads && m.prober.ignoresConfig1(s):
		return fmt.Errorf("%s would ignore this event's second register; use a newer kernel, or LLC-load-misses", m.kernel())
	}
	return nil
}

const (
	wideUnitMask   = 0xff << 40
	offModuleLoads = 0xd6 // MEM_LOAD_L2_MISS_RETIRED, whose registers the first kernels for Nova Lake lack
)

// unmapped says that the kernel has no code for a generic event on a core.
func (m *Machine) unmapped(s draftAttr) error {
	c := s.core
	if c.hasGenericDriver() && s.Type == typeCache {
		return m.olderKernel("has no code for " + s.Event)
	}
	// The catalog has each x86 driver's codes. Arm's driver picks them at boot, by what the core implements.
	isCycles := uint32(s.Config) == 0 && s.Type == typeHardware
	if isCycles || c.Title != "" && m.Vendor != Arm || !m.prober.lacks(s) {
		return nil
	}
	if m.Name == "" {
		return fmt.Errorf("the kernel has no code for %s on this CPU, and the catalog lacks %s; "+
			"give its table with --events FILE, or see what hwprof list has", s.Event, m.CPU)
	}
	return fmt.Errorf("the kernel has no code for %s on this machine; hwprof list shows what it has", s.Event)
}

// hasSlotsCounter is false in a KVM guest, which gets three fixed counters. A kernel
// without td_is_visible lists slots there all the same, and refuses it in validate_event.
func (m *Machine) hasSlotsCounter(c *core) bool {
	return c.events["slots"] != "" && !m.prober.lacks(c.draft("slots", slotsCode))
}

// hasGenericDriver reports whether the kernel is older than an Intel CPU. The default case of intel_pmu_init
// then makes one PMU for all cores, with no cache events and no registers behind config1.
func (c *core) hasGenericDriver() bool { return strings.HasPrefix(c.caps["pmu_name"], "generic_arch") }

func (m *Machine) kernel() string { return strings.TrimSpace("Linux " + m.release) }

func (m *Machine) olderKernel(consequence string) error {
	return fmt.Errorf("%s is older than %s, and %s; use a newer kernel, or cycles, instructions, branch-misses and cache-misses",
		m.kernel(), m.title(), consequence)
}

// isSameOnEveryCoreType reports whether each type of core of the model has a catalog event, with the same code.
// It is true of a code that the catalog lacks, and of a user's event for all types.
func (m *Machine) isSameOnEveryCoreType(e catalog.Event) bool {
	if e.PMU == "" {
		return true
	}
	_, detail, _ := strings.Cut(e.Name, ".")
	for _, table := range m.smallCoreTables() {
		other, ok := table.Find(e.Name)
		if !ok { // the small cores have MEM_LOAD_UOPS_RETIRED for MEM_LOAD_RETIRED, and the like
			other, ok = table.ByCode(e.Config, e.Config1)
		}
		if !ok || other.Config != e.Config || !strings.HasSuffix(other.Name, "."+detail) {
			return false
		}
	}
	return true
}

// Arm numbers its common events up to here. The kernel lists in sysfs those that the core says it implements.
const lastCommonEvent = 0x3f

// implements is false for one of Arm's common events that the kernel found the
// core to lack. It would open, and count nothing.
func (c *core) implements(s draftAttr) bool {
	const softwareIncrement, chain = 0, 0x1e // never listed
	if !c.CycleCounter || len(c.events) == 0 || s.Config > lastCommonEvent || s.Config == softwareIncrement || s.Config == chain {
		return true
	}
	_, listed := findFold(slices.Collect(maps.Values(c.events)), fmt.Sprintf("event=0x%04x", s.Config))
	return listed
}

// hidesEvents reports whether a Neoverse lacks events that each of them has. KVM then filters
// them, as on a cloud's instances that are smaller than a socket.
func (c *core) hidesEvents() bool {
	isHidden := func(name string) bool { return c.events[name] == "" }
	everyNeoverse := []string{
		"l1d_cache", "l1d_cache_refill", "l1d_cache_wb", "l1i_cache", "l1d_tlb", "l2d_cache", "l2d_cache_wb",
		"mem_access", "bus_access", "inst_spec", "exc_taken", "br_pred",
	}
	return c.Neoverse && len(c.events) > 0 && slices.ContainsFunc(everyNeoverse, isHidden)
}

// mayBeHidden reports whether the hypervisor may filter an event without a trace in sysfs.
func (c *core) mayBeHidden(s draftAttr) bool {
	return s.Type == c.typ && s.Config > lastCommonEvent && c.hidesEvents()
}

func (c *core) notImplemented() error {
	if c.hidesEvents() {
		return errors.New("the hypervisor hides this event, so it would always be 0; use an instance that has a whole socket, or see hwprof list")
	}
	return errors.New("the kernel finds that this core does not implement the event, so it would always be 0; see hwprof list")
}
