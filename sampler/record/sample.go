package record

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
)

// regsABI64 is PERF_SAMPLE_REGS_ABI_64. A higher value may bring more fields, which would displace the rest.
const regsABI64 = 2

// decodeSample fills d.sample, reading fields in the order of the kernel's perf_output_sample.
func (d *Decoder) decodeSample(misc uint16, raw []byte) error {
	attr := 0
	if len(d.layouts) > 1 {
		id := d.layouts[0].sample.id.read(raw)
		attr = d.attrOf(id)
		if attr < 0 {
			return fmt.Errorf("a sample has the id %d, which belongs to no known event", id)
		}
	}
	layout, s := &d.layouts[attr].Layout, &d.sample
	fields := layout.SampleType
	c := cursor{data: raw[headerSize:]}

	s.Attr, s.Mode, s.Exact = attr, Mode(misc&miscCPUModeMask), misc&miscExactIP != 0
	c.u64If(fields&sampleIdentifier != 0)
	s.IP = c.u64If(fields&sampleIP != 0)
	s.PID, s.TID = halves(c.u64If(fields&sampleTID != 0))
	s.Time = c.u64If(fields&sampleTime != 0)
	s.Addr = c.u64If(fields&sampleAddr != 0)
	c.u64If(fields&sampleID != 0)
	c.u64If(fields&sampleStreamID != 0)
	s.CPU = int32(c.u64Or(fields&sampleCPU != 0, math.MaxUint32))
	s.Period = c.u64Or(fields&samplePeriod != 0, layout.Period)
	s.Readings, s.Callchain, s.Branches, s.Regs = s.Readings[:0], s.Callchain[:0], s.Branches[:0], s.Regs[:0]
	s.Raw, s.Stack, s.RegsMask = nil, nil, 0
	if fields&sampleRead != 0 {
		d.decodeReadings(&c, layout.ReadFormat)
	}
	if fields&sampleCallchain != 0 {
		s.Callchain = c.words(s.Callchain, c.u64())
	}
	if fields&sampleRaw != 0 {
		s.Raw = c.take(uint64(c.u32()), 1)
	}
	if fields&sampleBranchStack != 0 {
		s.decodeBranches(&c, layout.BranchSampleType)
	}
	abi := c.u64If(fields&sampleRegsUser != 0) // 0 for a kernel thread, which has no user registers
	if abi > regsABI64 {
		return fmt.Errorf("a sample has registers of the kind %#x, which is newer than hwprof", abi)
	}
	if abi != 0 {
		s.RegsMask = layout.RegsUser
		s.Regs = c.words(s.Regs, uint64(bits.OnesCount64(layout.RegsUser)))
	}
	stackSize := c.u64If(fields&sampleStackUser != 0)
	if stackSize != 0 {
		stack := c.take(stackSize, 1)
		s.Stack = stack[:min(c.u64(), uint64(len(stack)))] // dyn_size
	}
	s.Latency, s.InstructionLatency = c.u64If(fields&(sampleWeight|sampleWeightStruct) != 0), 0
	if fields&(sampleWeight|sampleWeightStruct) == sampleWeightStruct {
		s.Latency, s.InstructionLatency = s.Latency&math.MaxUint32, s.Latency>>32&math.MaxUint16
	}
	s.DataSource = c.u64If(fields&sampleDataSource != 0)
	if fields&unusedFields != 0 {
		skipUnused(&c, layout)
	}
	if c.short() {
		return tooShort(recordSample, raw)
	}
	return nil
}

// decodeReadings leaves out the counters of unknown events.
func (d *Decoder) decodeReadings(c *cursor, format uint64) {
	s := &d.sample
	times := bits.OnesCount64(format & (formatTimeEnabled | formatTimeRunning))
	members := uint64(1)
	if format&formatGroup != 0 {
		members = c.u64()
		c.skip(times)
		times = 0
	}
	for i := uint64(0); i < members && !c.short(); i++ {
		reading := Reading{Attr: s.Attr, Value: c.u64()}
		c.skip(times)
		if format&formatID != 0 {
			reading.ID = c.u64()
			reading.Attr = d.attrOf(reading.ID)
		} else if i > 0 {
			reading.Attr = -1
		}
		c.u64If(format&formatLost != 0)
		if reading.Attr >= 0 {
			s.Readings = append(s.Readings, reading)
		}
	}
}

func (s *Sample) decodeBranches(c *cursor, branchType uint64) {
	const entrySize = 24 // from, to, flags
	count := c.u64()
	c.u64If(branchType&branchHardwareIndex != 0)
	for entries := c.take(count, entrySize); len(entries) >= entrySize; entries = entries[entrySize:] {
		s.Branches = append(s.Branches, Branch{binary.LittleEndian.Uint64(entries), binary.LittleEndian.Uint64(entries[8:])})
	}
	// A stack that the hardware has not filled yet ends in empty entries.
	for len(s.Branches) > 0 && s.Branches[len(s.Branches)-1] == (Branch{}) {
		s.Branches = s.Branches[:len(s.Branches)-1]
	}
	if branchType&branchCounters != 0 {
		c.take(count, 8)
	}
}

const (
	unusedWords  = samplePhysAddr | sampleCgroup | sampleDataPageSize | sampleCodePageSize
	unusedFields = sampleTransaction | sampleRegsIntr | unusedWords | sampleAux
)

// skipUnused steps over the last fields, only to notice a record that is too short.
func skipUnused(c *cursor, layout *Layout) {
	c.u64If(layout.SampleType&sampleTransaction != 0)
	abi := c.u64If(layout.SampleType&sampleRegsIntr != 0)
	if abi != 0 {
		c.skip(bits.OnesCount64(layout.RegsIntr))
	}
	c.skip(bits.OnesCount64(layout.SampleType & unusedWords))
	c.take(c.u64If(layout.SampleType&sampleAux != 0), 1)
}
