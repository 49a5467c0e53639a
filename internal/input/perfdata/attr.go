package perfdata

import (
	"fmt"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	minAttrSize = 64
	maxAttrs    = 4096 // more than all the tracepoints of a kernel
)

// The fixed values of perf_event_attr.type.
const (
	pmuHardware = iota
	pmuSoftware
	pmuTracepoint
	pmuCache
	pmuRaw
	pmuBreakpoint
)

// Flag bits of perf_event_attr.
const (
	bitInherit       = 1 << 1
	bitExcludeUser   = 1 << 4
	bitExcludeKernel = 1 << 5
	bitFreq          = 1 << 10
	preciseShift     = 15
	bitSampleIDAll   = 1 << 18
	bitUseClockID    = 1 << 25
)

// Bits of sample_type, branch_sample_type and read_format.
const (
	sampleTime        = 1 << 2
	sampleRead        = 1 << 4
	sampleCallchain   = 1 << 5
	samplePeriod      = 1 << 8
	sampleRaw         = 1 << 10
	sampleBranchStack = 1 << 11
	sampleStackUser   = 1 << 13
	sampleWeight      = 1<<14 | 1<<24
	sampleDataSource  = 1 << 15
	branchCallStack   = 1 << 11
	readLost          = 1 << 4
)

// An attr is one perf_event_attr of the file.
type attr struct {
	record.Layout
	kind                     uint32
	config, config1, config2 uint64
	laterConfigs             uint64 // config3 and config4, or-ed together
	rate                     uint64 // a period or a frequency
	flags                    uint64
	breakpoint               uint32
	stackSize                uint64

	ids  []uint64
	name string // perf's; empty when unknown

	// The planner sets these for the attrs whose samples perf made up.
	injected *injection
	offCPU   bool
}

// parseAttr reads an attr of any size: the fields that it lacks are 0.
func parseAttr(raw []byte) *attr {
	f := fields{rest: raw}
	a := &attr{kind: uint32(f.u32())}
	f.u32() // size
	a.config, a.rate, a.SampleType, a.ReadFormat, a.flags = f.u64(), f.u64(), f.u64(), f.u64(), f.u64()
	f.u32() // wakeup
	a.breakpoint, a.config1, a.config2 = uint32(f.u32()), f.u64(), f.u64()
	a.BranchSampleType, a.RegsUser, a.stackSize = f.u64(), f.u64(), f.u32()
	f.u32() // clock
	a.RegsIntr = f.u64()
	f.bytes(3 * 8) // aux_watermark to sig_data
	config3, config4 := f.u64(), f.u64()
	a.laterConfigs = config3 | config4

	a.SampleIDAll = a.has(bitSampleIDAll)
	switch {
	case !a.has(bitFreq):
		a.Period = a.rate
	case a.isClock(): // the kernel turns its frequency into a fixed period: perf_swevent_init_hrtimer
		a.Period = max(1e9/max(a.rate, 1), 1)
	default:
		a.Period = 1
	}
	return a
}

// isClock reports whether the attr is cpu-clock or task-clock.
func (a *attr) isClock() bool { return a.kind == pmuSoftware && a.config <= 1 }

// lacksPeriods reports whether the period varied and was not recorded, as with perf record --no-period.
func (a *attr) lacksPeriods() bool {
	return a.has(bitFreq) && a.SampleType&(samplePeriod|sampleRead) == 0 && !a.isClock()
}

func (a *attr) has(flag uint64) bool { return a.flags&flag != 0 }

func (a *attr) precise() int { return int(a.flags >> preciseShift & 3) }

func (a *attr) hasCallStackLBR() bool {
	return a.SampleType&sampleBranchStack != 0 && a.BranchSampleType&branchCallStack != 0
}

func (r *reader) addAttr(a *attr) error {
	if len(r.attrs) == maxAttrs {
		return fmt.Errorf("it has more than %s events; record fewer at a time", text.Count(maxAttrs))
	}
	r.attrs = append(r.attrs, a)
	return nil
}

func newDecoder(attrs []*attr) *record.Decoder {
	layouts := make([]record.Layout, len(attrs))
	for i, a := range attrs {
		layouts[i] = a.Layout
	}
	decoder := record.NewDecoder(layouts)
	for i, a := range attrs {
		for _, id := range a.ids {
			decoder.AddID(id, i)
		}
	}
	return decoder
}

// callGraph names the richest kind of stack that the attrs ask for.
func callGraph(attrs []*attr) string {
	kind := "none"
	for _, a := range attrs {
		switch {
		case a.hasCallStackLBR():
			return "lbr"
		case a.SampleType&sampleStackUser != 0 && a.stackSize != 0:
			kind = "dwarf"
		case a.SampleType&sampleCallchain != 0 && kind == "none":
			kind = "fp"
		}
	}
	return kind
}
