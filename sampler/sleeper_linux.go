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
	to.Awaits, to.Expects = record.AwaitsOther, 0

	call, blocked, err := r.proc.Blocked(int(pid), int(tid))
	switch {
	case err != nil: // Yama lets only ancestors look
		return r.proc.Asleep(int(pid), int(tid))
	case !blocked || call.PC == 0: // a thread that has ended has no registers
		return false
	}
	s.IP, to.Awaits = call.PC, awaitedBy(call)
	if call.Number == unix.SYS_FUTEX {
		to.Expects = uint32(call.Args[2])
	}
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
)

// contendedValues are what the futex of a lock holds while it has waiters.
var contendedValues = []uint32{
	2,         // a mutex in glibc, Rust and the others that follow Drepper's "Futexes Are Tricky"
	3,         // glibc's rwlock, while a writer has it
	1<<31 - 1, // Rust's RwLock, while a writer has it and only readers wait
}

func awaitedBy(call procfs.Syscall) record.Awaited {
	command, expected, timeout := call.Args[1]&futexCommandMask, uint32(call.Args[2]), call.Args[3]
	switch {
	case call.Number == unix.SYS_WAIT4, call.Number == unix.SYS_WAITID:
		return record.AwaitsPeer
	case call.Number != unix.SYS_FUTEX:
		return record.AwaitsOther
	case command != futexWait && command != futexWaitBitset: // the others that block are for priority inheritance
		return record.AwaitsLock
	case timeout != 0: // seldom a lock, and a condition variable's counter passes through contendedValues too
		return record.AwaitsPeerOrTime
	case slices.Contains(contendedValues, expected):
		return record.AwaitsLock
	}
	return record.AwaitsPeer
}
