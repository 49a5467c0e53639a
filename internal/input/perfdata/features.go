package perfdata

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// features is what perf wrote down about the machine and the run.
type features struct {
	host, release string
	arch, cpu     string
	smt           *bool
	command       []string
	pmus          map[uint32]string // by attr type
	names         map[uint64]string // of events, by id
	buildIDs      map[string]string // by path
	threaded      bool              // the records are in other files
	// wallClock and sampleClock are one instant, in nanoseconds.
	wallClock, sampleClock uint64
}

// featureParser returns nil for a feature that we have no use for.
func (r *reader) featureParser(id uint64) func(*fields) {
	f := &r.features
	switch id {
	case 2: // HEADER_BUILD_ID
		return f.readBuildIDs
	case 3: // HEADER_HOSTNAME
		return func(in *fields) { f.host = in.string() }
	case 4: // HEADER_OSRELEASE
		return func(in *fields) { f.release = in.string() }
	case 6: // HEADER_ARCH
		return func(in *fields) { f.arch = goArch(in.string()) }
	case 9: // HEADER_CPUID
		return func(in *fields) { f.cpu = cpuID(in.string()) }
	case 11: // HEADER_CMDLINE
		return func(in *fields) { f.command = in.strings() }
	case 12: // HEADER_EVENT_DESC
		return r.readEventNames
	case 13: // HEADER_CPU_TOPOLOGY
		return f.readTopology
	case 16: // HEADER_PMU_MAPPINGS
		return f.readPMUs
	case 24: // HEADER_DIR_FORMAT
		return func(*fields) { f.threaded = true }
	case 29: // HEADER_CLOCK_DATA
		return func(in *fields) {
			in.u64() // version and clock id
			f.wallClock, f.sampleClock = in.u64(), in.u64()
		}
	}
	return nil
}

func goArch(machine string) string {
	switch machine {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	}
	return machine
}

// cpuID turns "GenuineIntel,6,85,4" into the form of perf's event tables, "GenuineIntel-6-55-4".
func cpuID(id string) string {
	vendor, numbers, _ := strings.Cut(id, ",")
	var family, model, stepping uint
	if _, err := fmt.Sscanf(numbers, "%d,%d,%d", &family, &model, &stepping); err != nil {
		return id
	}
	return fmt.Sprintf("%s-%d-%X-%X", vendor, family, model, stepping)
}

func (f *features) readBuildIDs(in *fields) {
	const miscHasSize = 1 << 15
	if f.buildIDs == nil {
		f.buildIDs = map[string]string{}
	}
	for len(in.rest) > 0 {
		in.u32() // type
		misc, size := in.number(2), in.number(2)
		entry := fields{rest: in.bytes(size - recordHeaderSize)}
		entry.u32() // pid
		id, idSize := entry.bytes(20), entry.u32()&0xff
		if entry.short {
			in.short = true
			return
		}
		if misc&miscHasSize != 0 {
			id = id[:min(idSize, 20)]
		} else { // an older perf pads a short id with zeros
			id = id[:(len(bytes.TrimRight(id, "\x00"))+3)&^3]
		}
		name := untilZero(entry.rest)
		switch record.Mode(misc & 7) {
		case record.ModeGuestKernel, record.ModeGuestUser:
			continue
		case record.ModeKernel:
			name = kernelKey(name)
		}
		f.buildIDs[name] = hex.EncodeToString(id)
	}
}

// readEventNames reads a name for each attr, in their order.
func (r *reader) readEventNames(in *fields) {
	count, attrSize := in.u32(), in.u32()
	for _, a := range r.attrs[:min(count, uint64(len(r.attrs)))] {
		in.bytes(attrSize)
		ids := in.u32()
		name := in.string()
		if name != "" {
			a.name = name
		}
		in.bytes(8 * ids)
	}
}

func (f *features) nameByID(id uint64, name string) {
	if f.names == nil {
		f.names = map[uint64]string{}
	}
	f.names[id] = name
}

// nameOf returns perf's name for an attr, or "".
func (f *features) nameOf(a *attr) string {
	if a.name == "" && len(a.ids) > 0 {
		return f.names[a.ids[0]]
	}
	return a.name
}

func (f *features) readTopology(in *fields) {
	in.strings() // the CPUs of each package
	cores := in.strings()
	if len(cores) > 0 && !in.short {
		f.smt = new(slices.ContainsFunc(cores, func(cpus string) bool { return strings.ContainsAny(cpus, ",-") }))
	}
}

func (f *features) readPMUs(in *fields) {
	f.pmus = map[uint32]string{}
	in.repeat(in.u32(), func() {
		kind := uint32(in.u32())
		f.pmus[kind] = in.string()
	})
}

// wallTime converts a sample's time, where perf was run with a clock (-k).
func (f *features) wallTime(sampleTime uint64) time.Time {
	if f.wallClock == 0 || sampleTime == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(f.wallClock+sampleTime-f.sampleClock))
}
