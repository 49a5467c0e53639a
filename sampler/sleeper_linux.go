package sampler

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/record"
)

const sleeperStackSize = 64 << 10

// A sleeperReader reads where a blocked thread is, without stopping it.
type sleeperReader struct {
	proc    procfs.FS
	arch    string
	callers bool
}

func newSleeperReader(proc procfs.FS, cfg *Config) sleeperReader {
	return sleeperReader{proc: proc, arch: cfg.Machine.Arch, callers: cfg.CallGraph != NoCallGraph}
}

// read fills in a sleeper, whose buffers it reuses, and reports whether the thread is blocked.
func (r sleeperReader) read(pid, tid int32, to *record.Sleeper) bool {
	s := &to.Sample
	s.PID, s.TID, s.CPU, s.Mode, s.Period = pid, tid, -1, record.ModeUser, 1
	s.IP, s.RegsMask, s.Regs, s.Stack = 0, 0, nil, s.Stack[:0]
	to.ForPeer, to.Timed = false, false

	call, blocked, err := r.proc.Blocked(int(pid), int(tid))
	switch {
	case err != nil: // Yama lets only ancestors look
		return r.proc.Asleep(int(pid), int(tid))
	case !blocked || call.PC == 0: // a thread that has ended has no registers
		return false
	}
	s.IP = call.PC
	to.ForPeer, to.Timed = waitsForPeer(call)
	if r.callers {
		s.RegsMask, s.Regs = perfsys.RegsAt(r.arch, call.PC, call.SP)
		s.Stack = readStack(int(tid), call.SP, s.Stack)
	}
	return true
}

// readStack copies a thread's stack from sp up, as far as it is mapped.
func readStack(tid int, sp uint64, buffer []byte) []byte {
	buffer = slices.Grow(buffer[:0], sleeperStackSize)[:sleeperStackSize]
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(len(buffer))
	// process_vm_readv(2) promises to stop short only between two of these.
	var pages []unix.RemoteIovec
	page := uint64(os.Getpagesize())
	for at, end := sp, sp+sleeperStackSize; at < end; {
		next := min(at+page-at%page, end)
		pages = append(pages, unix.RemoteIovec{Base: uintptr(at), Len: int(next - at)})
		at = next
	}
	n, err := unix.ProcessVMReadv(tid, local, pages, 0)
	if err != nil {
		return buffer[:0]
	}
	return buffer[:n]
}

// Of futex(2).
const (
	futexCommandMask = 0x7f
	futexWait        = 0
	futexWaitBitset  = 9
	// futexContended is the value of a lock that has waiters, in glibc, Rust and
	// the others that follow Drepper's "Futexes Are Tricky".
	futexContended = 2
)

// waitsForPeer reports whether a system call waits for another thread or a child, other than for a lock.
func waitsForPeer(call procfs.Syscall) (forPeer, timed bool) {
	switch call.Number {
	case unix.SYS_WAIT4, unix.SYS_WAITID:
		return true, false
	case unix.SYS_FUTEX:
		command, expected, timeout := call.Args[1]&futexCommandMask, uint32(call.Args[2]), call.Args[3]
		waits := command == futexWait || command == futexWaitBitset
		return waits && expected != futexContended, timeout != 0
	}
	return false, false
}
