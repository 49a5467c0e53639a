package symfile

import (
	"debug/elf"
	"runtime"
	"time"

	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/mapped"
)

// Prefetch starts to load the file's tables in the background, so that a later
// Frames is quick. While programs run, PrefetchData follows once they can spare the time.
func (f *File) Prefetch() {
	f.prefetch.Do(func() {
		go f.using(func() {
			f.kernel()
			if f.goTable() == nil {
				f.loadNative()
			}
			if f.owner.options.Live && f.hasLocalDWARF() {
				time.AfterFunc(f.timeToAffordData(), f.PrefetchData)
			}
		})
	})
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

// timeToAffordData returns how long a program that keeps every CPU busy must
// have run for the inflating in PrefetchData to cost it under 1%.
func (f *File) timeToAffordData() time.Duration {
	const perByte = 25 * time.Nanosecond // of compressed data
	names := []string{".debug_loc", ".debug_loclists"}
	if f.goTable() != nil { // its code is named without DWARF
		names = append(names, ".debug_info", ".debug_ranges", ".debug_rnglists")
	}
	cost := 5 * time.Millisecond // for the symbols
	for _, name := range names {
		s := f.localDebug().Section(name)
		if s != nil && s.Flags&elf.SHF_COMPRESSED != 0 {
			cost += time.Duration(s.Size) * perByte
		}
	}
	return 100 * cost / time.Duration(runtime.NumCPU())
}
