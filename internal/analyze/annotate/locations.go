package annotate

import (
	"slices"

	pprof "github.com/google/pprof/profile"
)

// A locationTable adds each address of a mapping to a profile once.
type locationTable struct {
	p      *pprof.Profile
	known  map[mappedAddress]*pprof.Location
	lastID uint64
	added  bool
}

type mappedAddress struct {
	mapping *pprof.Mapping
	address uint64
}

func newLocationTable(p *pprof.Profile) *locationTable {
	t := &locationTable{p: p, known: make(map[mappedAddress]*pprof.Location, len(p.Location))}
	for _, l := range p.Location {
		t.known[mappedAddress{l.Mapping, l.Address}] = l
		t.lastID = max(t.lastID, l.ID)
	}
	return t
}

// at returns the location at a distance from another. A new one has no names yet.
func (t *locationTable) at(from *pprof.Location, distance int64) *pprof.Location {
	key := mappedAddress{from.Mapping, from.Address + uint64(distance)}
	if t.known[key] == nil {
		t.lastID++
		t.known[key], t.added = &pprof.Location{ID: t.lastID, Mapping: key.mapping, Address: key.address}, true
		t.p.Location = append(t.p.Location, t.known[key])
	}
	return t.known[key]
}

// dropUnused removes the locations and functions that no sample has, and numbers the rest from 1.
func dropUnused(p *pprof.Profile) {
	for _, l := range p.Location {
		l.ID = 0
	}
	for _, f := range p.Function {
		f.ID = 0
	}
	for _, s := range p.Sample {
		for _, l := range s.Location {
			l.ID = 1
		}
	}
	p.Location = slices.DeleteFunc(p.Location, func(l *pprof.Location) bool { return l.ID == 0 })
	for i, l := range p.Location {
		l.ID = uint64(i + 1)
		for _, line := range l.Line {
			line.Function.ID = 1
		}
	}
	p.Function = slices.DeleteFunc(p.Function, func(f *pprof.Function) bool { return f.ID == 0 })
	for i, f := range p.Function {
		f.ID = uint64(i + 1)
	}
}

// withoutAddress returns a new location that has those lines, and stands for several instructions.
func (t *locationTable) withoutAddress(from *pprof.Location, lines []pprof.Line) *pprof.Location {
	if len(lines) == 0 {
		return from // the address is all that it has
	}
	t.lastID++
	location := &pprof.Location{ID: t.lastID, Mapping: from.Mapping, Line: lines}
	t.p.Location = append(t.p.Location, location)
	return location
}
