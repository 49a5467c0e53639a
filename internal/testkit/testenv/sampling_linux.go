package testenv

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// samplingRefusal says why this user cannot open perf events, if so.
func samplingRefusal() error {
	fd, err := openOnThread(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_DUMMY)
	if err != nil {
		return fmt.Errorf("the kernel refuses perf_event_open: %w", err)
	}
	return unix.Close(fd)
}

// countingRefusal says why the core counters are of no use, if so. Some
// hypervisors announce a PMU and pass none of it on.
func countingRefusal() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	fd, err := openOnThread(unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_INSTRUCTIONS)
	if err != nil {
		return fmt.Errorf("this machine's counters refuse to count instructions: %w", err)
	}
	defer unix.Close(fd)
	// On a hybrid CPU this event belongs to one type of core, and may not have run.
	var reading struct{ count, running uint64 }
	if _, err := unix.Read(fd, (*[16]byte)(unsafe.Pointer(&reading))[:]); err != nil {
		return err
	}
	if reading.count == 0 && reading.running > 0 {
		return errors.New("this machine's counters open and count nothing, as under some hypervisors")
	}
	return nil
}

func openOnThread(typ uint32, config uint64) (fd int, err error) {
	attr := unix.PerfEventAttr{Type: typ, Config: config, Bits: unix.PerfBitExcludeKernel, Read_format: unix.PERF_FORMAT_TOTAL_TIME_RUNNING}
	attr.Size = uint32(unsafe.Sizeof(attr))
	return unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
}
