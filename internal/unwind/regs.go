// Package unwind turns a sample's registers, stack copy and frame-pointer
// chain into a call stack, using the unwind tables of the files on it.
package unwind

// LeafStackSize is how many bytes of stack a frame-pointer recording copies
// with each sample: enough to find the return address of a leaf that saves
// every register and has a few locals.
const LeafStackSize = 128

// Register numbers of perf_event (asm/perf_regs.h).
const (
	perfAMD64BX, perfAMD64BP, perfAMD64SP, perfAMD64IP = 1, 6, 7, 8
	perfARM64FP, perfARM64LR, perfARM64SP, perfARM64PC = 29, 30, 31, 32
)

// RegsMask returns the sample_regs_user that unwinding needs on "amd64" or
// "arm64", and 0 for any other architecture.
func RegsMask(arch string) uint64 {
	switch arch {
	case "amd64":
		return 1<<perfAMD64BX | 1<<perfAMD64BP | 1<<perfAMD64SP | 1<<perfAMD64IP
	case "arm64":
		return 1<<perfARM64FP | 1<<perfARM64LR | 1<<perfARM64SP | 1<<perfARM64PC
	}
	return 0
}
