package procfs

import (
	"strconv"
	"strings"
	"syscall"
)

// A SignalSet has bit N-1 set for signal N, as the kernel's sigset_t.
type SignalSet uint64

// Has reports whether the set holds a signal.
func (set SignalSet) Has(s syscall.Signal) bool { return set>>(s-1)&1 != 0 }

// PendingSignals returns the signals that were sent to a process and that it still blocks.
func (p FS) PendingSignals(pid int) SignalSet {
	_, rest, _ := strings.Cut(p.read(pid, "status"), "\nShdPnd:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	set, _ := strconv.ParseUint(digits, 16, 64)
	return SignalSet(set)
}
