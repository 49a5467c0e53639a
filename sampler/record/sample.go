package record

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// decodeSample fills d.sample, reading fields in the order of the kernel's perf_output_sample.
func (d *Decoder) decodeSample(misc uint16, raw []byte) error {
	attr := 0
	if len(d.shapes) > 1 {
		id := d.shapes[0].sample.id.in(raw)
		if attr = d.attrOf(id); attr < 0 {
			return fmt.Errorf("a sample has the id %d, which belongs to no known event", id)
		}
	}
	layout, s := &d.shapes[attr].Layout, &d.sample
	fields := layout.SampleType
	c := cursor{data: raw[headerSize:]}

	s.Attr, s.Mode, s.Exact = attr, Mode(misc&miscMode), misc&miscExactIP != 0
	s.IP, s.PID, s.TID, s.Time, s.Addr, s.CPU, s.Period = 0, 0, 0, 0, 0, -1, layout.Period
	if fields&hasIdentifier != 0 {
		c.u64()
	}
	if fields&hasIP != 0 {
		s.IP = c.u64()
	}
	if fields&hasTID != 0 {
		s.PID, s.TID = c.pair()
	}
	if fields&hasTime != 0 {
		s.Time = c.u64()
	}
	if fields&hasAddr != 0 {
		s.Addr = c.u64()
	}
	if fields&hasID != 0 {
		c.u64()
	}
	if fields&hasStreamID != 0 {
		c.u64()
	}
	if fields&hasCPU != 0 {
		s.CPU, _ = c.pair()
	}
	if fields&hasPeriod != 0 {
		s.Period = c.u64()
	}

	s.Readings, s.Callchain, s.Branches, s.Regs = s.Readings[:0], s.Callchain[:0], s.Branches[:0], s.Regs[:0]
	s.Raw, s.Stack, s.RegsMask, s.Latency, s.DataSource = nil, nil, 0, 0, 0
	if fields&hasRead != 0 {
		d.decodeReadings(&c, layout.ReadFormat)
	}
	if fields&hasCallchain != 0 {
		s.Callchain = c.words(s.Callchain, c.u64())
	}
	if fields&hasRaw != 0 {
		s.Raw = c.take(uint64(c.u32()), 1)
	}
	if fields&hasBranchStack != 0 {
		s.decodeBranches(&c, layout.BranchSampleType)
	}
	if fields&hasRegsUser != 0 && c.u64() != 0 { // a kernel thread has the ABI 0 and no registers
		s.RegsMask = layout.RegsUser
		s.Regs = c.words(s.Regs, uint64(bits.OnesCount64(layout.RegsUser)))
	}
	if fields&hasStackUser != 0 {
		if size := c.u64(); size != 0 {
			stack := c.take(size, 1)
			s.Stack = stack[:min(c.u64(), uint64(len(stack)))]
		}
	}
	if fields&hasWeight != 0 {
		s.Latency = c.u64()
	} else if fields&hasWeightStruct != 0 {
		s.Latency = c.u64() & 0xffffffff
	}
	if fields&hasDataSource != 0 {
		s.DataSource = c.u64()
	}
	if fields&unusedFields != 0 {
		skipUnused(&c, layout)
	}
	if c.short() {
		return tooShort(typeSample, raw)
	}
	return nil
}

// decodeReadings leaves out the counters of unknown events.
func (d *Decoder) decodeReadings(c *cursor, format uint64) {
	s := &d.sample
	times := bits.OnesCount64(format & (readsTimeEnabled | readsTimeRunning))
	members := uint64(1)
	if format&readsGroup != 0 {
		members = c.u64()
		c.skip(times)
		times = 0
	}
	for i := uint64(0); i < members && !c.short(); i++ {
		reading := Reading{Attr: s.Attr, Value: c.u64()}
		c.skip(times)
		if format&readsID != 0 {
			reading.ID = c.u64()
			reading.Attr = d.attrOf(reading.ID)
		} else if i > 0 {
			reading.Attr = -1
		}
		if format&readsLost != 0 {
			c.u64()
		}
		if reading.Attr >= 0 {
			s.Readings = append(s.Readings, reading)
		}
	}
}

func (s *Sample) decodeBranches(c *cursor, branchType uint64) {
	const entrySize = 24 // from, to, flags
	count := c.u64()
	if branchType&branchHardwareIndex != 0 {
		c.u64()
	}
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
	unusedWords  = hasPhysAddr | hasCgroup | hasDataPageSize | hasCodePageSize
	unusedFields = hasTransaction | hasRegsIntr | unusedWords | hasAux
)

// skipUnused steps over the last fields, only to notice a record that is too short.
func skipUnused(c *cursor, layout *Layout) {
	if layout.SampleType&hasTransaction != 0 {
		c.u64()
	}
	if layout.SampleType&hasRegsIntr != 0 && c.u64() != 0 {
		c.skip(bits.OnesCount64(layout.RegsIntr))
	}
	c.skip(bits.OnesCount64(layout.SampleType & unusedWords))
	if layout.SampleType&hasAux != 0 {
		c.take(c.u64(), 1)
	}
}
