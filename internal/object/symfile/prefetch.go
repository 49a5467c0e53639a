package symfile

import (
	"debug/elf"
	"runtime"
	"time"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/mapped"
)

// Prefetch starts to load the file's tables in the background, so that a later Frames is quick.
// While programs run, it waits until they can spare the CPU time, and PrefetchData follows.
func (f *File) Prefetch() {
	f.prefetch.Do(func() {
		if !f.owner.options.Live {
			go f.using(f.loadNames)
			return
		}
		go func() {
			var cost time.Duration
			f.using(func() {
				if f.goTable() == nil {
					f.debug() // a download waits for the network, so it need not be put off
				}
				cost = f.loadingCost()
			})
			awaitSpareTime(cost, runtime.NumCPU(), procfs.RunningKernel())
			f.using(f.loadNames)
			f.PrefetchData()
		}()
	})
}

func (f *File) loadNames() {
	f.kernel()
	if f.goTable() == nil {
		f.loadNative()
	}
}

// PrefetchData starts to load what ReadDebugInfo gives, so that it is quick. It reads no types.
func (f *File) PrefetchData() {
	f.prefetchData.Do(func() {
		go f.using(func() {
			if !f.hasLocalDWARF() {
				return
			}
			_ = mapped.Guard(func() error { // whoever reads them is told of damage
				data := f.dwarf()
				if data != nil {
					data.PrepareLocations()
				}
				return nil
			})
			f.variables()
			f.evict()
		})
	})
}

func (f *File) hasLocalDWARF() bool {
	debug := f.localDebug()
	return debug != nil && dwarf.Present(debug.File)
}

// loadingCost estimates the CPU time of Prefetch and PrefetchData, which is mostly that of inflating.
func (f *File) loadingCost() time.Duration {
	const (
		perCompressedByte = 25 * time.Nanosecond
		ofSymbols         = 5 * time.Millisecond
		ofKallsyms        = 100 * time.Millisecond
	)
	if f.mapping.Kernel {
		return ofKallsyms
	}
	cost := ofSymbols
	if !f.hasLocalDWARF() {
		return cost
	}
	for _, s := range f.localDebug().Sections {
		if s.Flags&elf.SHF_COMPRESSED != 0 {
			cost += time.Duration(s.Size) * perCompressedByte
		}
	}
	return cost
}

// awaitSpareTime returns when a CPU is idle, or when work of this cost is under 1% of the CPUs' time so far.
// Sooner, that work would make the profiled threads take turns, which slows them and hides their contention.
// The first look comes late enough for a new program to have started its threads.
func awaitSpareTime(cost time.Duration, cpus int, kernel procfs.Kernel) {
	const betweenLooks = 100 * time.Millisecond
	for left := 100 * cost / time.Duration(cpus); left > 0; left -= betweenLooks {
		time.Sleep(min(left, betweenLooks))
		if kernel.Runnable() <= cpus { // this thread is one of them
			return
		}
	}
}
