package record

import (
	"encoding/binary"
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

func tooShort(kind uint32, raw []byte) error {
	return fmt.Errorf("a record of type %d has %d bytes, too few for its fields", kind, len(raw))
}
