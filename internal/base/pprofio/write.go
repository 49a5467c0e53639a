package pprofio

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	pprof "github.com/google/pprof/profile"
)

const (
	chunkSize = 64 << 10
	// maxLabelSets bounds the encoded labels that are kept for reuse.
	maxLabelSets = 1 << 14
)

// LabelIdentity stands for a sample's labels, as long as nobody changes them.
// Samples that share their maps have the same one.
type LabelIdentity [3]unsafe.Pointer

// LabelsOf returns the identity of a sample's labels.
func LabelsOf(s *pprof.Sample) LabelIdentity {
	return LabelIdentity{reflect.ValueOf(s.Label).UnsafePointer(), reflect.ValueOf(s.NumLabel).UnsafePointer(), reflect.ValueOf(s.NumUnit).UnsafePointer()}
}

// Write encodes a profile without compression. pprof encodes all but the
// samples, which follow, each string of their labels joining the table as it
// is first used. Nothing else may use p meanwhile.
func Write(w io.Writer, p *pprof.Profile) error {
	var others bytes.Buffer
	samples := p.Sample
	p.Sample = nil
	err := p.WriteUncompressed(&others)
	p.Sample = samples
	if err != nil {
		return err
	}
	e := encoder{out: others.Bytes(), indexes: map[string]uint64{"": 0}, labels: map[LabelIdentity][]byte{}}
	for top := (cursor{rest: e.out}); top.next(); {
		if top.number == profileString {
			e.strings++
		}
	}
	for _, s := range samples {
		if len(e.out) >= chunkSize {
			if _, err := w.Write(e.out); err != nil {
				return err
			}
			e.out = e.out[:0]
		}
		e.sample(s)
	}
	_, err = w.Write(e.out)
	return err
}

type encoder struct {
	out     []byte
	strings uint64 // in the table so far
	indexes map[string]uint64
	labels  map[LabelIdentity][]byte

	message, packed []byte // scratch
}

func (e *encoder) sample(s *pprof.Sample) {
	e.packed = e.packed[:0]
	for _, location := range s.Location {
		e.packed = binary.AppendUvarint(e.packed, location.ID)
	}
	e.message = appendBytes(e.message[:0], sampleLocation, e.packed)
	e.packed = e.packed[:0]
	for _, value := range s.Value {
		e.packed = binary.AppendUvarint(e.packed, uint64(value))
	}
	e.message = appendBytes(e.message, sampleValue, e.packed)

	identity := LabelsOf(s)
	labels, ok := e.labels[identity]
	if !ok {
		if len(e.labels) == maxLabelSets {
			clear(e.labels)
		}
		labels = e.encodeLabels(s)
		e.labels[identity] = labels
	}
	e.message = append(e.message, labels...)
	e.out = appendBytes(e.out, profileSample, e.message)
}

func (e *encoder) encodeLabels(s *pprof.Sample) (labels []byte) {
	for _, key := range slices.Sorted(maps.Keys(s.Label)) {
		for _, text := range s.Label[key] {
			label := appendInteger(e.packed[:0], labelKey, e.index(key))
			labels = appendBytes(labels, sampleLabel, appendInteger(label, labelText, e.index(text)))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.NumLabel)) {
		for i, number := range s.NumLabel[key] {
			label := appendInteger(appendInteger(e.packed[:0], labelKey, e.index(key)), labelNumber, uint64(number))
			if units := s.NumUnit[key]; i < len(units) {
				label = appendInteger(label, labelUnit, e.index(units[i]))
			}
			labels = appendBytes(labels, sampleLabel, label)
		}
	}
	return labels
}

func (e *encoder) index(text string) uint64 {
	index, ok := e.indexes[text]
	if !ok {
		index, e.indexes[text] = e.strings, e.strings
		e.strings++
		e.out = appendBytes(e.out, profileString, []byte(text))
	}
	return index
}

func appendBytes(out []byte, field byte, payload []byte) []byte {
	return append(binary.AppendUvarint(append(out, field<<3|delimited), uint64(len(payload))), payload...)
}

// appendInteger leaves out a 0, which is the default.
func appendInteger(out []byte, field byte, value uint64) []byte {
	if value == 0 {
		return out
	}
	return binary.AppendUvarint(append(out, field<<3|varint), value)
}
