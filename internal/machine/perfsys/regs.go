package perfsys

import "math/bits"

// LeafStackSize is how many bytes of stack a frame-pointer recording copies
// with each sample: enough to find the return address of a leaf that saves
// every register and has a few locals.
const LeafStackSize = 128

// DWARFStackSize is how many bytes --call-graph dwarf copies, unless it is given a size.
const DWARFStackSize = 16 << 10

// Registers, numbered as in asm/perf_regs.h.
const (
	amd64BX, amd64BP, amd64SP, amd64IP, amd64R8, amd64R15 = 1, 6, 7, 8, 16, 23
	arm64FP, arm64LR, arm64SP, arm64PC                    = 29, 30, 31, 32
)

// RegsMask returns the sample_regs_user for "amd64" or "arm64", and 0 for any
// other architecture. whole asks for what unwinding a whole stack needs. A
// frame-pointer chain needs less, and brings its own pc.
func RegsMask(arch string, whole bool) uint64 {
	var frame, rest uint64
	switch arch {
	case "amd64":
		frame, rest = 1<<amd64SP|1<<amd64BP, 1<<amd64IP|1<<amd64BX
	case "arm64":
		frame, rest = 1<<arm64SP|1<<arm64FP|1<<arm64LR, 1<<arm64PC
	}
	if whole {
		return frame | rest
	}
	return frame
}

// RegsAt returns registers as a sample with all of RegsMask's holds them, where only pc and sp are known. The others are 0.
func RegsAt(arch string, pc, sp uint64) (mask uint64, regs []uint64) {
	mask = RegsMask(arch, true)
	if mask == 0 {
		return 0, nil
	}
	// On both architectures these two have the highest numbers.
	return mask, append(make([]uint64, bits.OnesCount64(mask)-2), sp, pc)
}

// GeneralRegsMask is as RegsMask, for the pc and all general-purpose registers.
func GeneralRegsMask(arch string) uint64 {
	switch arch {
	case "amd64":
		return bitRange(0, amd64IP) | bitRange(amd64R8, amd64R15)
	case "arm64":
		return bitRange(0, arm64PC)
	}
	return 0
}

func bitRange(first, last int) uint64 { return 1<<(last+1) - 1<<first }
