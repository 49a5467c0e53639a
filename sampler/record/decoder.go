package record

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
)

const headerSize = 8

// Values of perf_event_header.type: PERF_RECORD_* in linux/perf_event.h.
const (
	recordMmap          = 1
	recordLost          = 2
	recordComm          = 3
	recordExit          = 4
	recordThrottle      = 5
	recordUnthrottle    = 6
	recordFork          = 7
	recordSample        = 9
	recordMmap2         = 10
	recordAux           = 11
	recordLostSamples   = 13
	recordSwitch        = 14
	recordSwitchCPUWide = 15
)

// Bits of perf_event_header.misc: PERF_RECORD_MISC_*. Their meaning depends on the type.
const (
	miscCPUModeMask    = 7
	miscMmapData       = 1 << 13
	miscCommExec       = 1 << 13
	miscExactIP        = 1 << 14
	miscMmapBuildID    = 1 << 14
	miscLostSamplesBPF = 1 << 15 // a BPF filter dropped the samples on purpose
)

// A Decoder decodes the little-endian records of one set of attrs. It is not
// safe for concurrent use.
type Decoder struct {
	layouts []indexedLayout
	attrs   map[uint64]int // by id
	// recent caches attrs. The kernel hands out ids in sequence, so their low bits make a good index.
	recent [512]struct {
		id          uint64
		attrPlusOne int
	}
	// sameSample and sameOther are set when all attrs agree on the offsets in
	// that kind of record, so that its time can be read without its id.
	sameSample, sameOther bool

	sample   Sample
	switched Switch
}

// NewDecoder returns a decoder for attrs with these layouts. With more than
// one, records are told apart by their ids: see [Decoder.AddID].
func NewDecoder(layouts []Layout) *Decoder {
	d := &Decoder{attrs: map[uint64]int{}, sameSample: true, sameOther: true}
	for _, layout := range layouts {
		s := indexLayout(layout)
		d.layouts = append(d.layouts, s)
		first := &d.layouts[0]
		d.sameSample = d.sameSample && s.sample == first.sample
		d.sameOther = d.sameOther && s.other == first.other && s.trailerSize == first.trailerSize
	}
	return d
}

// AddID says that records with this id belong to layouts[attr].
func (d *Decoder) AddID(id uint64, attr int) {
	d.attrs[id] = attr
	d.recent[id%uint64(len(d.recent))].attrPlusOne = 0
}

// attrOf returns -1 for an unknown id.
func (d *Decoder) attrOf(id uint64) int {
	if len(d.layouts) == 1 {
		return 0
	}
	slot := &d.recent[id%uint64(len(d.recent))]
	if slot.id != id || slot.attrPlusOne == 0 {
		attr, ok := d.attrs[id]
		if !ok {
			return -1
		}
		slot.id, slot.attrPlusOne = id, attr+1
	}
	return slot.attrPlusOne - 1
}

// Time returns a record's time without decoding it, or 0 if it has none.
func (d *Decoder) Time(raw []byte) uint64 {
	if len(raw) < headerSize || len(d.layouts) == 0 {
		return 0
	}
	s := &d.layouts[0]
	if binary.LittleEndian.Uint32(raw) == recordSample {
		if !d.sameSample {
			s = &d.layouts[max(d.attrOf(s.sample.id.read(raw)), 0)]
		}
		return s.sample.time.read(raw)
	}
	if !d.sameOther {
		s = &d.layouts[max(d.attrOf(s.other.id.read(raw)), 0)]
	}
	return s.other.time.read(raw)
}

// Decode decodes one whole record, header included. It returns nil, nil for a
// type that has no [Record]. The result may point into raw, and is valid until
// the next call. Decoding a sample does not allocate.
func (d *Decoder) Decode(raw []byte) (Record, error) {
	if len(raw) < headerSize {
		return nil, fmt.Errorf("a record of %d bytes is shorter than its header", len(raw))
	}
	if len(d.layouts) == 0 {
		return nil, errors.New("a record came without any event")
	}
	kind, misc := binary.LittleEndian.Uint32(raw), binary.LittleEndian.Uint16(raw[4:])
	size := int(binary.LittleEndian.Uint16(raw[6:]))
	if size != len(raw) {
		return nil, fmt.Errorf("a record of %d bytes claims to have %d", len(raw), size)
	}
	if kind != recordSample {
		return d.decodeOther(kind, misc, raw)
	}
	if err := d.decodeSample(misc, raw); err != nil {
		return nil, err
	}
	return &d.sample, nil
}

func (d *Decoder) decodeOther(kind uint32, misc uint16, raw []byte) (Record, error) {
	// The records that perf makes up have the id 0 and the first attr's layout.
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
		c.skip(2) // where the data lies
		flags := c.u64()
		if flags&(auxTruncated|auxCollision) == 0 && !c.short() {
			return nil, nil
		}
		decoded = &TraceLoss{Attr: attr, Time: time, Truncated: flags&auxTruncated != 0, Collision: flags&auxCollision != 0}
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

func tooShort(kind uint32, raw []byte) error {
	return fmt.Errorf("a record of type %d has %d bytes, too few for its fields", kind, len(raw))
}
