package record

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
)

const headerSize = 8

// Values of perf_event_header.type.
const (
	typeMmap        = 1
	typeLost        = 2
	typeComm        = 3
	typeExit        = 4
	typeThrottle    = 5
	typeUnthrottle  = 6
	typeFork        = 7
	typeSample      = 9
	typeMmap2       = 10
	typeLostSamples = 13
)

// Bits of perf_event_header.misc. Their meaning depends on the type.
const (
	miscMode        = 7
	miscMmapData    = 1 << 13
	miscCommExec    = 1 << 13
	miscExactIP     = 1 << 14
	miscMmapBuildID = 1 << 14
	miscFiltered    = 1 << 15 // a BPF filter dropped the samples on purpose
)

// A Decoder decodes the little-endian records of one set of attrs. It is not
// safe for concurrent use.
type Decoder struct {
	shapes []shape
	attrs  map[uint64]int // by id
	// recent spares most samples the map. The kernel hands out ids in sequence.
	recent [512]struct {
		id          uint64
		attrPlusOne int
	}
	// sameSample and sameOther are set when all attrs agree on the places of
	// that kind of record, so that its time can be read without its id.
	sameSample, sameOther bool

	sample Sample
}

// NewDecoder returns a decoder for attrs with these layouts. With more than
// one, records are told apart by their ids: see [Decoder.AddID].
func NewDecoder(layouts []Layout) *Decoder {
	d := &Decoder{attrs: map[uint64]int{}, sameSample: true, sameOther: true}
	for _, layout := range layouts {
		s := shapeOf(layout)
		d.shapes = append(d.shapes, s)
		first := &d.shapes[0]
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
	if len(d.shapes) == 1 {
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
	if len(raw) < headerSize || len(d.shapes) == 0 {
		return 0
	}
	s := &d.shapes[0]
	if binary.LittleEndian.Uint32(raw) == typeSample {
		if !d.sameSample {
			s = &d.shapes[max(d.attrOf(s.sample.id.in(raw)), 0)]
		}
		return s.sample.time.in(raw)
	}
	if !d.sameOther {
		s = &d.shapes[max(d.attrOf(s.other.id.in(raw)), 0)]
	}
	return s.other.time.in(raw)
}

// Decode decodes one whole record, header included. It returns nil, nil for a
// type that has no [Record]. The result may point into raw, and is valid until
// the next call. Decoding a sample does not allocate.
func (d *Decoder) Decode(raw []byte) (Record, error) {
	if len(raw) < headerSize {
		return nil, fmt.Errorf("a record of %d bytes is shorter than its header", len(raw))
	}
	if len(d.shapes) == 0 {
		return nil, errors.New("a record came without any event")
	}
	kind, misc := binary.LittleEndian.Uint32(raw), binary.LittleEndian.Uint16(raw[4:])
	if size := int(binary.LittleEndian.Uint16(raw[6:])); size != len(raw) {
		return nil, fmt.Errorf("a record of %d bytes claims to have %d", len(raw), size)
	}
	if kind != typeSample {
		return d.decodeOther(kind, misc, raw)
	}
	if err := d.decodeSample(misc, raw); err != nil {
		return nil, err
	}
	return &d.sample, nil
}

func (d *Decoder) decodeOther(kind uint32, misc uint16, raw []byte) (Record, error) {
	// The records that perf makes up have the id 0 and the first attr's layout.
	attr := d.attrOf(d.shapes[0].other.id.in(raw))
	s := &d.shapes[max(attr, 0)]
	time := s.other.time.in(raw)
	c := cursor{data: raw[headerSize:max(headerSize, len(raw)-s.trailerSize)]}

	var decoded Record
	switch kind {
	case typeMmap, typeMmap2:
		if mode := Mode(misc & miscMode); mode == ModeGuestKernel || mode == ModeGuestUser {
			return nil, nil
		}
		decoded = decodeMmap(&c, kind, misc, time)
	case typeComm:
		comm := &Comm{Time: time, Exec: misc&miscCommExec != 0}
		comm.PID, comm.TID = c.pair()
		comm.Name = c.text()
		decoded = comm
	case typeFork, typeExit:
		pid, parentPID := c.pair()
		tid, parentTID := c.pair()
		if own := c.u64(); s.other.time == 0 {
			time = own
		}
		decoded = &Exit{Time: time, PID: pid, TID: tid}
		if kind == typeFork {
			decoded = &Fork{Time: time, PID: pid, TID: tid, ParentPID: parentPID, ParentTID: parentTID}
		}
	case typeLost:
		decoded = &Lost{Attr: d.attrOf(c.u64()), Records: c.u64(), Time: time}
	case typeLostSamples:
		if misc&miscFiltered != 0 {
			return nil, nil
		}
		decoded = &Lost{Attr: attr, Records: c.u64(), Time: time, Samples: attr >= 0}
	case typeThrottle, typeUnthrottle:
		throttle := &Throttle{Time: c.u64(), Attr: d.attrOf(c.u64()), Resumed: kind == typeUnthrottle}
		c.skip(1) // stream_id
		if throttle.Attr < 0 && !c.short() {
			return nil, errors.New("a throttle record belongs to no known event")
		}
		decoded = throttle
	default:
		return nil, nil
	}
	if c.short() {
		return nil, tooShort(kind, raw)
	}
	return decoded, nil
}

func decodeMmap(c *cursor, kind uint32, misc uint16, time uint64) *Mmap {
	m := &Mmap{Time: time, Kernel: Mode(misc&miscMode) == ModeKernel, Executable: misc&miscMmapData == 0}
	m.PID, m.TID = c.pair()
	m.Start, m.Len, m.Offset = c.u64(), c.u64(), c.u64()
	if kind == typeMmap2 {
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
