// Package binaries is what a profile has lost by the time that it is stored:
// the files that its code came from, and how each sample's leaf was taken.
package binaries

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/object/symfile"
)

// A Set belongs to one profile, and to one goroutine. It is valid only while the profile is being built.
type Set interface {
	// Mapping returns the file behind a mapping, or nil for one that a pass added.
	Mapping(*pprof.Mapping) (*symfile.File, symfile.Mapping)
	// Code returns the file that a location lies in, and the file's own address for it.
	// It reports false for a frame that is no code, or in no known mapping.
	Code(*pprof.Location) (file *symfile.File, addr uint64, ok bool)
	// Name gives functions and lines to the profile's locations that have none, such as those that a pass added.
	Name()
	// Leaf says how a sample's leaf was taken. It is zero for one that was not sampled, as under [unattributed].
	Leaf(*pprof.Sample) Leaf
	// SetLeaf says so for a sample that a pass has added or moved.
	SetLeaf(*pprof.Sample, Leaf)
}

// A Leaf says how the first frame of a sample was taken. Samples that differ in it are kept apart.
type Leaf struct {
	// Exact says that the hardware (PERF_RECORD_MISC_EXACT_IP) or the simulator
	// gave the instruction that caused the event. Software events never set it:
	// their event's Blame says that they are exact.
	Exact bool
	// Kernel says that the CPU was in kernel mode. The leaf can still be a user
	// frame: an event for user space alone is charged where it left user space.
	Kernel bool
	// Fault says what a page fault was on, where the sample has the address.
	Fault Fault
	// Global is set for a sample on a shared cache line whose data is a file's variable.
	Global Global
}

// A Global is a place in the variables of a file, by the file's own address.
type Global struct {
	File *symfile.File
	Addr uint64
}

// A Fault is what a sampled page fault was on.
type Fault uint8

// The faults.
const (
	UnknownFault Fault = iota // also for any other event
	DataFault
	FetchFault // on the instruction's own bytes
)
