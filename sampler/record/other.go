package record

import (
	"encoding/hex"
	"errors"
)

// decodeOther decodes every type but PERF_RECORD_SAMPLE. These all end in a struct sample_id.
func (d *Decoder) decodeOther(kind uint32, misc uint16, raw []byte) (Record, error) {
	// The records that perf synthesizes have the id 0 and the first attr's layout.
	attr := d.attrOf(d.layouts[0].other.id.read(raw))
	s := &d.layouts[max(attr, 0)]
	time := s.other.time.read(raw)
	c := cursor{data: raw[headerSize:max(headerSize, len(raw)-s.trailerSize)]}

	var decoded Record
	switch kind {
	case recordMmap, recordMmap2:
		mode := Mode(misc & miscCPUModeMask)
		if mode == ModeGuestKernel || mode == ModeGuestUser {
			return nil, nil
		}
		decoded = decodeMmap(&c, kind, misc, time)
	case recordComm:
		comm := &Comm{Time: time, Exec: misc&miscCommExec != 0}
		comm.PID, comm.TID = c.pair()
		comm.Name = c.text()
		decoded = comm
	case recordFork, recordExit:
		pid, parentPID := c.pair()
		tid, parentTID := c.pair()
		ownTime := c.u64()
		if s.other.time == 0 {
			time = ownTime
		}
		decoded = &Exit{Time: time, PID: pid, TID: tid}
		if kind == recordFork {
			decoded = &Fork{Time: time, PID: pid, TID: tid, ParentPID: parentPID, ParentTID: parentTID}
		}
	case recordAux:
		c.skip(2) // aux_offset and aux_size
		flags := c.u64()
		if flags&(auxTruncated|auxCollision) == 0 && !c.short() {
			return nil, nil
		}
		decoded = &AuxLoss{Attr: attr, Time: time, Truncated: flags&auxTruncated != 0, Collision: flags&auxCollision != 0}
	case recordLost:
		decoded = &Lost{Attr: d.attrOf(c.u64()), Records: c.u64(), Time: time}
	case recordLostSamples:
		if misc&miscLostSamplesBPF != 0 {
			return nil, nil
		}
		decoded = &Lost{Attr: attr, Records: c.u64(), Time: time, Samples: attr >= 0}
	case recordThrottle, recordUnthrottle:
		throttle := &Throttle{Time: c.u64(), Attr: d.attrOf(c.u64()), Resumed: kind == recordUnthrottle}
		throttle.Stream, throttle.TID = c.u64(), int32(s.other.tid.read(raw)>>32)
		if throttle.Attr < 0 && !c.short() {
			return nil, errors.New("a throttle record belongs to no known event")
		}
		decoded = throttle
	case recordSwitch, recordSwitchCPUWide:
		decoded = d.decodeSwitch(attr, misc, time, s.other.tid.read(raw))
	default:
		return nil, nil
	}
	if c.short() {
		return nil, tooShort(kind, raw)
	}
	return decoded, nil
}

func decodeMmap(c *cursor, kind uint32, misc uint16, time uint64) *Mmap {
	m := &Mmap{Time: time, Kernel: Mode(misc&miscCPUModeMask) == ModeKernel, Executable: misc&miscMmapData == 0}
	m.PID, m.TID = c.pair()
	m.Start, m.Len, m.Offset = c.u64(), c.u64(), c.u64()
	if kind == recordMmap2 {
		if misc&miscMmapBuildID != 0 {
			size := int(c.u32() & 0xff)
			id := c.take(20, 1)
			m.BuildID = hex.EncodeToString(id[:min(size, len(id))])
		} else {
			c.skip(1) // device
			m.Inode = c.u64()
			c.skip(1) // inode generation
		}
		c.skip(1) // prot and flags
	}
	m.Path = c.text()
	return m
}
