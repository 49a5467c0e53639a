package align

import (
	"cmp"
	"slices"

	"github.com/hwprof/hwprof/internal/analyze/source"
)

const (
	// Line hashes have 16 bits. These higher bits keep a hash of 0 apart from "unknown", and mark a function's
	// first line.
	hashKnown, hashOfStart = 1 << 16, 1 << 17
	// openingLines is how many lines of code tell one closure from another.
	openingLines = 4
	// alikeLines is how many show that a function in another file is the same one.
	alikeLines = 8
)

// lineItems returns the items of a function's lines, and the number of each.
// With hashed they are the lines of code around those numbers, and positions
// count only code, so that comments shift nothing.
func (b *Build) lineItems(f *function, numbers []int64, hashed, withStart bool) (items []item, lines []int64) {
	add := func(number, position int64, hash uint32) {
		it := item{position: position, hash: hash}
		if withStart && number == f.start {
			it.hash = hashOfStart
		}
		if l := f.lines[number]; l != nil {
			b.weigh(&it, l.weight)
		}
		items, lines = append(items, it), append(lines, number)
	}
	if i, found := slices.BinarySearch(numbers, f.start); withStart && !found {
		numbers = slices.Insert(numbers, i, f.start)
	}
	if !hashed {
		for _, number := range numbers {
			add(number, number, 0)
		}
		return items, lines
	}
	code := b.sources[f.file].Lines
	next := 0
	if withStart { // what stands above is another function's
		next = search(code, numbers[0])
	}
	for _, number := range numbers {
		i := search(code, number)
		for next = max(next, i-source.ContextLines); next < min(i+source.ContextLines+1, len(code)); next++ {
			add(int64(code[next].Number), int64(next), hashKnown|uint32(code[next].Hash))
		}
	}
	return items, lines
}

func (b *Build) weigh(it *item, w weight) {
	it.samples += w.samples
	it.share += w.samples / b.samples
	it.perRun += w.value / b.runs
}

// search returns the index of the first line of code at or below a number.
func search(code []source.LineHash, number int64) int {
	i, _ := slices.BinarySearchFunc(code, number, func(l source.LineHash, n int64) int { return cmp.Compare(int64(l.Number), n) })
	return i
}

func (b *Build) closureItems(closures []*function) []item {
	items := make([]item, len(closures))
	for i, f := range closures {
		items[i] = item{position: f.start, hash: b.opening(f)}
		for _, l := range f.lines {
			b.weigh(&items[i], l.weight)
		}
	}
	return items
}

// opening returns a hash of a function's first lines, or 0 where they are unknown.
func (b *Build) opening(f *function) (hash uint32) {
	for _, l := range b.firstLines(f, openingLines) {
		hash = (hash^uint32(l.Hash))*16777619 | 1
	}
	return hash
}

func (b *Build) firstLines(f *function, n int) []source.LineHash {
	if f.start == 0 {
		return nil
	}
	code := b.sources[f.file].Lines
	code = code[search(code, f.start):]
	return code[:min(n, len(code))]
}
