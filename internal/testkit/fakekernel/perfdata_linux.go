package fakekernel

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/sampler/record"
)

// A PerfData is a recording to write as perf record would, following
// tools/perf/Documentation/perf.data-file-format.txt.
type PerfData struct {
	Attrs    []unix.PerfEventAttr // attr i has the id i+1
	Names    []string
	Arch     string            // as uname has it; empty for x86_64
	CPU      string            // as perf writes it, such as "AuthenticAMD,25,17,1"
	PMUs     map[uint32]string // by type
	BuildIDs map[string][]byte // by the path of a program
	Records  []byte
}

// Add appends records of one attr.
func (p *PerfData) Add(attr int, records ...record.Record) {
	for _, r := range records {
		p.Records = append(p.Records, Encode(&p.Attrs[attr], uint64(attr+1), r)...)
	}
}

// EndRound appends a FINISHED_ROUND.
func (p *PerfData) EndRound() { p.Records = append(p.Records, Buffer{}.Record(68, 0)...) }

func (b Buffer) attr(attr unix.PerfEventAttr) Buffer {
	attr.Size = uint32(binary.Size(attr))
	b, _ = binary.Append(b, binary.LittleEndian, attr)
	return b
}

func (b Buffer) counted(s string) Buffer {
	text := Buffer{}.Text(s)
	return append(b.U32(uint32(len(text))), text...)
}

// features returns the sections of the header by their bit numbers.
func (p *PerfData) features() map[uint64]Buffer {
	const hasSize, typeBuildID = 1 << 15, 67
	var buildIDs Buffer
	for path, id := range p.BuildIDs {
		entry := append(append(Buffer{}.U32(1<<32-1), id...), make([]byte, 20-len(id))...)
		buildIDs = append(buildIDs, entry.U32(uint32(len(id))).Text(path).Record(typeBuildID, unix.PERF_RECORD_MISC_USER|hasSize)...)
	}
	names := Buffer{}.U32(uint32(len(p.Names)), uint32(binary.Size(unix.PerfEventAttr{})))
	for i, name := range p.Names {
		names = names.attr(p.Attrs[i]).U32(1).counted(name).U64(uint64(i + 1))
	}
	pmus := Buffer{}.U32(uint32(len(p.PMUs)))
	for kind, name := range p.PMUs {
		pmus = pmus.U32(kind).counted(name)
	}
	return map[uint64]Buffer{
		2: buildIDs, 6: Buffer{}.counted(cmp.Or(p.Arch, "x86_64")), 9: Buffer{}.counted(p.CPU), 12: names, 16: pmus,
		99: Buffer{}.U64(filler), // of a perf yet to come
	}
}

// File returns the form that perf writes to a file.
func (p *PerfData) File() []byte {
	const headerSize = 104
	var ids, attrs Buffer
	for i, attr := range p.Attrs {
		attrs = attrs.attr(attr).U64(uint64(headerSize+len(ids)), 8)
		ids = ids.U64(uint64(i + 1))
	}
	attrsAt := uint64(headerSize + len(ids))
	dataAt := attrsAt + uint64(len(attrs))

	features := p.features()
	var bits [4]uint64
	var table, sections Buffer
	for _, id := range slices.Sorted(maps.Keys(features)) {
		bits[id/64] |= 1 << (id % 64)
		table = table.U64(dataAt+uint64(len(p.Records)+16*len(features)+len(sections)), uint64(len(features[id])))
		sections = append(sections, features[id]...)
	}
	header := Buffer("PERFILE2").U64(headerSize, uint64(len(attrs)/len(p.Attrs)), attrsAt, uint64(len(attrs)), dataAt, uint64(len(p.Records)), 0, 0).U64(bits[:]...)
	return slices.Concat(header, ids, attrs, p.Records, table, sections)
}

// Pipe returns the form that perf writes to a pipe.
func (p *PerfData) Pipe() []byte {
	const typeAttr, typeFeature = 64, 80
	pipe := Buffer("PERFILE2").U64(16)
	for i, attr := range p.Attrs {
		pipe = append(pipe, Buffer{}.attr(attr).U64(uint64(i+1)).Record(typeAttr, 0)...)
	}
	for id, section := range p.features() {
		pipe = append(pipe, append(Buffer{}.U64(id), section...).Record(typeFeature, 0)...)
	}
	return append(pipe, p.Records...)
}
