package simulate

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"maps"
	"path"
	"slices"
	"strings"
)

// A place is where the costs of a counted line go. The zero place is unknown.
type place struct {
	object  string
	address uint64 // the object's own
	match   match
}

// A match says how near a place comes to the instructions that were counted.
type match int

const (
	noMatch      match = iota
	sameFunction       // its start
	sameLine           // of a file with the same base name
	samePath           // one of the line's instructions
	sameInstruction
)

// A placeFinder turns cachegrind's names back into addresses, through the tables that valgrind took them from.
type placeFinder struct {
	lines      []countedLine
	places     []place          // by line
	byFunction map[string][]int // the lines that are not in an address table
	byLine     map[lineKey][]int
}

type lineKey struct {
	function, baseName string
	number             int
}

// findPlaces returns the place of each line. The first of the files is the executable.
func findPlaces(lines []countedLine, files []loadedFile) []place {
	f := placeFinder{lines, make([]place, len(lines)), map[string][]int{}, map[lineKey][]int{}}
	if len(files) == 0 {
		return f.places
	}
	for i, l := range lines {
		if address, ok := tableAddress(l.file, l.number); ok {
			f.places[i] = place{files[0].path, address, sameInstruction}
			continue
		}
		key := lineKey{l.function, path.Base(l.file), l.number}
		f.byFunction[l.function], f.byLine[key] = append(f.byFunction[l.function], i), append(f.byLine[key], i)
	}
	// Cachegrind names no object. The dynamic loader comes early and has copies of the C library's functions, so it is asked late.
	f.search(files[0])
	for _, file := range slices.Backward(files[1:]) {
		if !strings.HasPrefix(path.Base(file.path), string(Cachegrind)+"-") {
			f.search(file)
		}
	}
	return f.places
}

func (f *placeFinder) offer(line int, p place) {
	if p.match > f.places[line].match {
		f.places[line] = p
	}
}

// search offers the places in one object. What cannot be read there stays unknown.
func (f *placeFinder) search(object loadedFile) {
	var functions []elf.Symbol
	var withLines *elf.File
	for _, name := range []string{object.path, object.debugPath} {
		file, err := elf.Open(name)
		if err != nil {
			continue
		}
		defer file.Close()
		functions = append(functions, f.countedFunctions(file)...)
		if withLines == nil && cmp.Or(file.Section(".debug_line"), file.Section(".zdebug_line")) != nil {
			withLines = file
		}
	}
	for _, function := range functions {
		for _, i := range f.byFunction[function.Name] {
			f.offer(i, place{object.path, function.Value, sameFunction})
		}
	}
	if withLines == nil || len(functions) == 0 {
		return
	}
	slices.SortFunc(functions, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	eachRow(withLines, func(row *dwarf.LineEntry) {
		after, _ := slices.BinarySearchFunc(functions, row.Address+1, func(s elf.Symbol, address uint64) int { return cmp.Compare(s.Value, address) })
		if after == 0 || row.Address-functions[after-1].Value >= functions[after-1].Size {
			return
		}
		for _, i := range f.byLine[lineKey{functions[after-1].Name, path.Base(row.File.Name), row.Line}] {
			p := place{object.path, row.Address, sameLine}
			if path.Clean(row.File.Name) == path.Clean(f.lines[i].file) {
				p.match = samePath
			}
			f.offer(i, p)
		}
	})
}

// countedFunctions returns the symbols of a file that the dump names.
func (f *placeFinder) countedFunctions(file *elf.File) []elf.Symbol {
	static, _ := file.Symbols() // either table may be missing
	dynamic, _ := file.DynamicSymbols()
	byAddress := map[uint64]elf.Symbol{}
	for _, s := range slices.Concat(dynamic, static) {
		if s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) != elf.STT_OBJECT && f.byFunction[s.Name] != nil {
			byAddress[s.Value] = s
		}
	}
	return slices.Collect(maps.Values(byAddress))
}

// eachRow visits the rows of a file's line tables that cover any code.
func eachRow(file *elf.File, visit func(*dwarf.LineEntry)) {
	data, err := file.DWARF()
	if err != nil {
		return
	}
	for units := data.Reader(); ; units.SkipChildren() {
		unit, err := units.Next()
		if unit == nil || err != nil {
			return
		}
		rows, _ := data.LineReader(unit) // nil for a unit without lines, or a damaged one
		var row, next dwarf.LineEntry
		for ; rows != nil && rows.Next(&next) == nil; row = next {
			if row.File != nil && !row.EndSequence && next.Address > row.Address {
				visit(&row)
			}
		}
	}
}
