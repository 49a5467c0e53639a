package unwind

import (
	"math/bits"

	"github.com/hwprof/hwprof/internal/collect/addrspace"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/sampler/record"
)

// A FrameFinder completes the registers that /proc gives of a blocked thread, which
// are only pc and sp. Code that was built at -O0 or with frame pointers cannot be
// unwound without fp, but its instructions tell how far that lies above sp.
// The zero value is ready.
type FrameFinder struct {
	depths map[codeAddress]int64 // -1 where the instructions do not tell
}

type codeAddress struct{ addr, version uint64 }

// mostDepths bounds a FrameFinder's memory over the many processes of a long recording.
const mostDepths = 1 << 12

// SetFP sets a sample's fp, where unwinding needs it before any callee has saved it.
func (f *FrameFinder) SetFP(u *Unwinder, s *record.Sample, space *addrspace.Space) {
	a := archOf(s)
	if a.hasLinkRegister || !has(s, a.frameRegs) {
		return
	}
	u.cache.enter(space)
	w := u.start(s, a, s.IP, nil)
	for range maxFrames {
		r := u.here().rule
		if r.kind == fromFP {
			break
		}
		if r.kind != fromSP || !w.step(&r) || w.fp != 0 {
			return
		}
	}
	depth := f.depth(w.address(), space)
	if depth >= 0 {
		s.Regs[bits.OnesCount64(s.RegsMask&(1<<a.perf.fp-1))] = w.sp + uint64(depth)
	}
}

func (f *FrameFinder) depth(addr uint64, space *addrspace.Space) int64 {
	key := codeAddress{addr, space.Version}
	if depth, ok := f.depths[key]; ok {
		return depth
	}
	if f.depths == nil || len(f.depths) == mostDepths {
		f.depths = map[codeAddress]int64{}
	}
	f.depths[key] = readDepth(space.Code.Find(addr), addr)
	return f.depths[key]
}

func readDepth(m *addrspace.Mapping, addr uint64) int64 {
	if m == nil {
		return -1
	}
	own := m.File.Address(m.Origin, addr)
	function := insn.Open(m.File).Function(own)
	if !function.Contains(own) {
		return -1
	}
	i, _ := function.Index(own)
	depth, ok := function.FrameDepth(i)
	if !ok {
		return -1
	}
	return depth
}
