// Package dwarf finds the source lines and inlined calls at addresses, in
// DWARF 2 to 5. It reads mapped bytes, decodes only the units that the
// addresses are in, and keeps no tables of lines or functions: it matches the
// sorted addresses as it passes through a unit.
package dwarf

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/object/mapped"
)

// A Place is what is known of an address. Any part may be missing.
type Place struct {
	Call *Call // the innermost
	File string
	Line int
}

// Body returns the function whose own code the place is in, or nil.
func (p Place) Body() *Function {
	if p.Call == nil {
		return nil
	}
	call := p.Call
	for call.Caller != nil {
		call = call.Caller
	}
	return call.Function
}

// A Call is a function's own body, or a copy of it inlined in another.
type Call struct {
	Function *Function
	// Caller is nil for a function's own body. Otherwise File and Line are of the call.
	Caller *Call
	File   string
	Line   int
}

// A Function is a function of the source.
type Function struct {
	Name string // the linkage name, if it has one
	Line int    // of its declaration
	// Path is the namespaces and classes of a C++ function without a linkage
	// name, and then its name. gcc gives none to what is local to a unit.
	Path []string
	// Display is left for the caller, to keep the name that it shows.
	Display string
}

// Links finds the other files that DWARF can be spread over.
type Links interface {
	// Supplement returns dwz's file of shared entries, or nil.
	Supplement(path, id string) *elffile.File
	// SplitFiles yields the .dwp and .dwo files that might have a unit's entries.
	SplitFiles(compDir, name string) iter.Seq[*elffile.File]
}

// A MissingError says that part of the DWARF is in a file that was not found.
type MissingError struct{ what string }

func (e *MissingError) Error() string { return e.what + " is missing or of another build" }

type sections struct {
	info, abbrev, line, lineStr, str, strOffsets, addr, ranges, rnglists, aranges []byte

	// Only readers of variables and types want these, and seldom all of them.
	loc, loclists, types *elffile.LazySection
	locStart             uint64 // where a unit's part of them begins in a .dwp
}

// load inflates all sections but the lines in parallel, the largest first. It skips those that it has.
func (s *sections) load(f *elffile.File, suffix string) error {
	s.loc, s.loclists, s.types = f.Lazy(".debug_loc"+suffix), f.Lazy(".debug_loclists"+suffix), f.Lazy(".debug_types"+suffix)
	parts := []struct {
		name string
		data *[]byte
	}{
		{"info", &s.info}, {"str", &s.str}, {"abbrev", &s.abbrev}, {"ranges", &s.ranges}, {"rnglists", &s.rnglists},
		{"str_offsets", &s.strOffsets}, {"addr", &s.addr}, {"line_str", &s.lineStr}, {"aranges", &s.aranges},
	}
	return mapped.Each(len(parts), func(i int) (err error) {
		if *parts[i].data == nil {
			*parts[i].data, err = f.Data(".debug_" + parts[i].name + suffix)
		}
		return err
	})
}

// Data is the DWARF of one file. It is safe for concurrent use.
type Data struct {
	sections
	inflating  *elffile.Inflation // of info
	code       span
	links      Links
	supplement *Data
	skeleton   *unit // in the main file, if this is split DWARF
	typesOf    *Data // if info is that file's .debug_types
	incomplete error
	loadLines  func() error // Go's DWARF is read for its types alone

	listed        map[uint64]bool
	listedIndex   index
	unlistedIndex func() (index, error)
	unitOffsets   func() []uint64
	definedNames  func() map[string]bool
	units         memo[uint64, *unit]
	abbrevs       memo[abbrevKey, abbrevTable]
	specs         memo[abbrevKey, [][]attributeSpec]
	typeHomes     memo[struct{}, map[uint64]typeHome]
	abbrevBytes   atomic.Int64
	splitFiles    memo[*elffile.File, *splitSections]
}

func newData(s sections, code span) *Data {
	d := &Data{sections: s, code: code}
	d.loadLines = func() error { return nil }
	d.unitOffsets = sync.OnceValue(d.listUnits)
	d.definedNames = sync.OnceValue(d.readDefinedNames)
	d.unlistedIndex = sync.OnceValues(d.indexUnlisted)
	return d
}

// Present reports whether a file has DWARF that describes code.
func Present(f *elffile.File) bool {
	return f.Section(".debug_info") != nil && f.Section(".debug_line") != nil
}

// Open inflates a file's DWARF and indexes its units. It and Lookup must run
// under mapped.Guard if the file is mapped. The largest section may still be
// inflating, so the file must stay mapped until Lookup or Wait has returned.
func Open(f *elffile.File, links Links) (opened *Data, err error) {
	start, end := f.Code()
	d := newData(sections{}, span{start, end})
	d.links = links
	d.loadLines = sync.OnceValue(func() (err error) {
		d.line, err = f.Data(".debug_line")
		return err
	})
	if d.info, d.inflating, err = f.StartData(".debug_info"); err != nil {
		return nil, err
	}
	defer func() {
		if opened == nil {
			d.Wait()
		}
	}()
	if err := d.load(f, ""); err != nil {
		return nil, err
	}
	if path, id := f.SupplementLink(); path != "" {
		shared := links.Supplement(path, id)
		if shared == nil {
			d.incomplete = &MissingError{"its shared DWARF " + path}
		} else {
			d.supplement = newData(sections{}, span{})
			d.incomplete = d.supplement.load(shared, "")
		}
	}
	d.readAranges()
	return d, nil
}

// PrepareLookup does the inflating that a Lookup would have to. That reports what went wrong with it.
func (d *Data) PrepareLookup() {
	_ = d.loadLines()
	d.Wait()
}

// PrepareLocations does the same for the location lists of variables.
func (d *Data) PrepareLocations() {
	_, _ = d.loc.Prefix(math.MaxUint64)
	_, _ = d.loclists.Prefix(math.MaxUint64)
	d.Wait()
}

// Wait ends the work that Open began. Lookup reports what went wrong with it.
func (d *Data) Wait() { _ = d.inflating.Wait() }

// A batch is the addresses in one unit, as runs of the caller's.
type batch struct {
	unit  uint64
	runs  [][2]int
	count int
}

// Lookup fills the place of each address, which must be sorted, and returns
// the functions of the inlined calls. With paths it fills Function.Path. A
// damaged unit costs only its own addresses, and the error is that of one such unit.
func (d *Data) Lookup(addrs []uint64, places []Place, paths bool) (inlined []*Function, err error) {
	defer d.Wait()
	if err := d.loadLines(); err != nil {
		return nil, err
	}
	// The listed units can be read as they are inflated; finding the others takes the whole section.
	inlined, err = d.fill(d.divide(addrs, d.listedIndex.find), addrs, places, paths)
	var indexErr error
	more, moreErr := d.fill(d.divide(addrs, func(addr uint64) (unitSpan, bool) {
		if s, listed := d.listedIndex.find(addr); listed || !d.isCode(addr) {
			return s, false
		}
		var unlisted index
		unlisted, indexErr = d.unlistedIndex()
		s, found := unlisted.find(addr)
		s.end = min(s.end, d.listedIndex.nextStart(addr))
		return s, found
	}), addrs, places, paths)
	if err := d.inflating.Wait(); err != nil {
		clear(places)
		return nil, err
	}
	return append(inlined, more...), cmp.Or(err, moreErr, indexErr, d.incomplete)
}

func (d *Data) fill(batches []*batch, addrs []uint64, places []Place, paths bool) (inlined []*Function, err error) {
	byBatch := make([][]*Function, len(batches))
	err = mapped.Each(len(batches), func(i int) error {
		b := batches[i]
		u, err := d.unitAt(b.unit)
		if err != nil {
			return err
		}
		w := walkers.Get().(*walker)
		defer walkers.Put(w)
		w.reset()
		err = b.asOneRun(addrs, places, func(addrs []uint64, places []Place) error {
			w.addrs, w.places = addrs, places
			err := w.lookup(u, paths)
			if err != nil && !errors.As(err, new(*MissingError)) {
				clear(places) // the rows before the damage cannot be trusted either
			}
			return err
		})
		byBatch[i] = w.inlined
		return err
	})
	return slices.Concat(byBatch...), err
}

// asOneRun lets fill work on the batch's addresses and places, side by side.
func (b *batch) asOneRun(addrs []uint64, places []Place, fill func([]uint64, []Place) error) error {
	if len(b.runs) == 1 {
		from, to := b.runs[0][0], b.runs[0][1]
		return fill(addrs[from:to], places[from:to])
	}
	own, found := make([]uint64, 0, b.count), make([]Place, b.count)
	for _, run := range b.runs {
		own = append(own, addrs[run[0]:run[1]]...)
	}
	err := fill(own, found)
	for _, run := range b.runs {
		found = found[copy(places[run[0]:run[1]], found):]
	}
	return err
}

// divide groups addresses by unit: the largest group first, or in the order of
// inflating. Where find refuses an address, it may give a span to skip.
func (d *Data) divide(addrs []uint64, find func(addr uint64) (unitSpan, bool)) (batches []*batch) {
	byUnit := map[uint64]*batch{}
	for i := 0; i < len(addrs); {
		s, found := find(addrs[i])
		if !found {
			i += max(1, firstAtOrAfter(addrs[i:], s.end))
			continue
		}
		b := byUnit[s.unit]
		if b == nil {
			b = &batch{unit: s.unit}
			byUnit[s.unit] = b
			batches = append(batches, b)
		}
		n := firstAtOrAfter(addrs[i:], s.end)
		if last := len(b.runs) - 1; last >= 0 && b.runs[last][1] == i {
			b.runs[last][1] += n
		} else {
			b.runs = append(b.runs, [2]int{i, i + n})
		}
		b.count += n
		i += n
	}
	slices.SortStableFunc(batches, func(a, b *batch) int {
		if d.inflating != nil {
			return cmp.Compare(a.unit, b.unit)
		}
		return b.count - a.count
	})
	return batches
}
