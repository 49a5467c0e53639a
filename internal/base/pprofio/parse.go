// Package pprofio reads and writes pprof's file format with little allocation.
//
// Samples are nearly all of a large profile, and pprof's own decoder makes
// about a dozen allocations for each. Here they come from slabs and share
// their label maps. The other fields are left to pprof.
package pprofio

import (
	"errors"
	"fmt"

	pprof "github.com/google/pprof/profile"
)

// Field numbers in profile.proto.
const (
	profileSampleType = 1
	profileSample     = 2
	profileLocation   = 4
	profileString     = 6
	profileComment    = 13

	locationLine = 4

	sampleLocation = 1
	sampleValue    = 2
	sampleLabel    = 3

	labelKey    = 1
	labelText   = 2
	labelNumber = 3
	labelUnit   = 4
)

// Parse decodes and checks an uncompressed profile. Samples with equal labels
// share their maps.
func Parse(data []byte) (*pprof.Profile, error) {
	size, err := survey(data)
	if err != nil {
		return nil, err
	}
	var d decoder
	others := make([]byte, 0, size.otherBytes)
	top := cursor{rest: data}
	for top.next() {
		switch top.number {
		case profileSample:
			continue
		case profileString:
			d.strings = append(d.strings, top.bytes())
		}
		others = append(others, top.whole...)
	}
	p, err := pprof.ParseUncompressed(others)
	if err != nil {
		return nil, err
	}
	if err := p.CheckValid(); err != nil {
		return nil, err
	}
	if err := checkComments(p); err != nil {
		return nil, err
	}
	if size.samples == 0 {
		return p, nil
	}
	if len(p.SampleType) == 0 {
		return nil, errors.New("it has samples but no sample types")
	}
	d.index(p)
	var slab []pprof.Sample
	p.Sample = make([]*pprof.Sample, 0, size.samples)
	for top = (cursor{rest: data}); top.next(); {
		if top.number != profileSample {
			continue
		}
		s := &carve(&slab, 1)[0]
		if err := d.sample(top.bytes(), s); err != nil {
			return nil, err
		}
		p.Sample = append(p.Sample, s)
	}
	if top.err != nil {
		return nil, top.err
	}
	if err := checkInlining(p); err != nil {
		return nil, err
	}
	return p, nil
}

type decoder struct {
	strings [][]byte
	texts   map[uint64]string // the strings that labels use, each copied once
	columns int
	dense   []*pprof.Location // by id
	sparse  map[uint64]*pprof.Location
	labels  map[string]*pprof.Sample // encoded labels → the first sample that had them

	stackSlab []*pprof.Location
	valueSlab []int64

	ids, values   []uint64 // scratch
	encodedLabels []byte   // scratch
}

func (d *decoder) index(p *pprof.Profile) {
	d.columns = len(p.SampleType)
	d.dense = make([]*pprof.Location, len(p.Location)+1)
	d.sparse = map[uint64]*pprof.Location{}
	d.texts = map[uint64]string{}
	d.labels = map[string]*pprof.Sample{}
	for _, location := range p.Location {
		if location.ID < uint64(len(d.dense)) {
			d.dense[location.ID] = location
		} else {
			d.sparse[location.ID] = location
		}
	}
}

// carve cuts n elements off a slab, which it renews when it runs out.
func carve[T any](slab *[]T, n int) []T {
	if len(*slab) < n {
		*slab = make([]T, max(n, 1024))
	}
	part := (*slab)[:n:n]
	*slab = (*slab)[n:]
	return part
}

func (d *decoder) sample(message []byte, s *pprof.Sample) error {
	d.ids, d.values, d.encodedLabels = d.ids[:0], d.values[:0], d.encodedLabels[:0]
	c := cursor{rest: message}
	for c.next() {
		switch c.number {
		case sampleLocation:
			d.ids = c.appendIntegers(d.ids)
		case sampleValue:
			d.values = c.appendIntegers(d.values)
		case sampleLabel:
			d.encodedLabels = append(d.encodedLabels, c.whole...)
		}
	}
	if c.err != nil {
		return c.err
	}
	if len(d.values) != d.columns {
		return fmt.Errorf("a sample has %d values for %d sample types", len(d.values), d.columns)
	}
	s.Value = carve(&d.valueSlab, d.columns)
	for i, value := range d.values {
		s.Value[i] = int64(value)
	}
	s.Location = carve(&d.stackSlab, len(d.ids))
	for i, id := range d.ids {
		if id < uint64(len(d.dense)) {
			s.Location[i] = d.dense[id]
		} else {
			s.Location[i] = d.sparse[id]
		}
		if s.Location[i] == nil {
			return fmt.Errorf("a sample names location %d, which is missing", id)
		}
	}
	if first := d.labels[string(d.encodedLabels)]; first != nil {
		s.Label, s.NumLabel, s.NumUnit = first.Label, first.NumLabel, first.NumUnit
		return nil
	}
	d.labels[string(d.encodedLabels)] = s
	return d.decodeLabels(s)
}

func (d *decoder) decodeLabels(s *pprof.Sample) error {
	labels := cursor{rest: d.encodedLabels}
	for labels.next() {
		var field [labelUnit + 1]uint64
		c := cursor{rest: labels.bytes()}
		for c.next() {
			if c.number >= labelKey && c.number <= labelUnit {
				field[c.number] = c.integer()
			}
		}
		if c.err != nil {
			return c.err
		}
		if max(field[labelKey], field[labelText], field[labelUnit]) >= uint64(len(d.strings)) {
			return errors.New("a label names a string that is missing")
		}
		key := d.text(field[labelKey])
		switch {
		case field[labelText] != 0:
			add(&s.Label, key, d.text(field[labelText]))
		case field[labelNumber] != 0 || field[labelUnit] != 0:
			add(&s.NumLabel, key, int64(field[labelNumber]))
			add(&s.NumUnit, key, d.text(field[labelUnit]))
		}
	}
	return labels.err
}

func (d *decoder) text(index uint64) string {
	text, ok := d.texts[index]
	if !ok {
		text = string(d.strings[index])
		d.texts[index] = text
	}
	return text
}

func add[V any](labels *map[string][]V, key string, value V) {
	if *labels == nil {
		*labels = map[string][]V{}
	}
	(*labels)[key] = append((*labels)[key], value)
}
