package unwind

import (
	"hash/maphash"
	"unsafe"
)

// A Stack is a call stack, leaf first. It has at least one frame.
type Stack struct {
	addrs  []uint64 // with truncated, gap and kernelFrames in place of the frames that are no code
	kernel int      // how many of the first are in the kernel
}

// While it is built and hashed, a stack is one word for each frame. These
// words lie among the kernel's call chain markers, so no code has them.
const (
	truncated    = 1<<64 - 1
	gap          = 1<<64 - 2
	kernelFrames = 1<<64 - 3
)

// A Marker says what a frame that is no code stands for.
type Marker uint8

// The markers.
const (
	NoMarker  Marker = iota
	Truncated        // the rest of a stack that was cut short
	Gap              // callers that could not be found
	Kernel           // all the kernel's frames, on the user's
)

// A Frame is an address in code, or a marker. A caller's address lies inside its call instruction.
type Frame struct {
	Addr     uint64
	InKernel bool
	Marker   Marker
}

// Len returns the number of frames.
func (s Stack) Len() int { return len(s.addrs) }

// Frame returns the i-th frame from the leaf.
func (s Stack) Frame(i int) Frame {
	switch s.addrs[i] {
	case truncated:
		return Frame{Marker: Truncated}
	case gap:
		return Frame{Marker: Gap}
	case kernelFrames:
		return Frame{Marker: Kernel}
	}
	return Frame{Addr: s.addrs[i], InKernel: i < s.kernel}
}

var hashSeed = maphash.MakeSeed()

// Hash returns the stack's hash in one version of an address space.
func (s Stack) Hash(version uint64) uint64 {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&s.addrs[0])), 8*len(s.addrs)) // any word is 8 valid bytes
	return maphash.Bytes(hashSeed, bytes) + (version<<16+uint64(s.kernel))*golden
}
