package align

import "slices"

// An item is a line in a function, or a closure in a file.
type item struct {
	position int64
	// hash is of its text, and 0 when that is unknown.
	hash uint32
	// samples counts the stacks that it is in, and share is that count over the build's.
	samples, share float64
	// perRun is what those stacks hold of the first event. A change elsewhere
	// alters the share, and a longer run alters this, so either may show a twin.
	perRun float64
}

// What a pair of items is worth, against the cost of explaining a shift
// between one pair and the next by an insertion. One well sampled line is
// worth a shift, but never worth parting lines whose text is the same.
const (
	sameText    = 1.0
	bothSampled = 0.5
	shiftCost   = 0.3
	sameSize    = 0.1
	inStep      = 0.02

	wellSampled = 10
	editReach   = 8
	// maxCells bounds the table of one alignment, which takes 8 bytes a cell.
	maxCells = 1 << 22
)

func worth(a, b *item) float32 {
	w := inStep
	if a.hash != 0 && a.hash == b.hash {
		w += sameText
	}
	if a.samples > 0 && b.samples > 0 {
		w += min(a.samples, b.samples, wellSampled) / wellSampled * (bothSampled + sameSize*max(likeness(a.share, b.share), likeness(a.perRun, b.perRun)))
	}
	return float32(w)
}

func likeness(x, y float64) float64 {
	if x <= 0 || y <= 0 {
		return 0
	}
	return min(x, y) / max(x, y)
}

// pairItems returns for each of a the index of its counterpart in b, or -1.
// Both are in the order of their positions.
func pairItems(a, b []item) []int {
	pairs := slices.Repeat([]int{-1}, len(a))
	twins := uniqueTwins(a, b)
	chainWithin(a, b, twins, pairs, 0)

	// Text that occurs once on each side is the same text, even out of order.
	taken := map[int]bool{}
	for _, j := range twins {
		taken[j] = true
	}
	for i, j := range twins {
		if j >= 0 || taken[pairs[i]] {
			pairs[i] = j
		}
	}
	return pairs
}

// dropStrays undoes the pairs of different text that are far from any twin.
// Near one they are a line and its edited form; elsewhere, two stretches of a
// long function that each only one build sampled.
func dropStrays(a, b []item, pairs []int) {
	twins := uniqueTwins(a, b)
	for i, j := range pairs {
		if j < 0 || a[i].hash == b[j].hash {
			continue
		}
		near := slices.ContainsFunc(twins[max(i-editReach, 0):min(i+editReach+1, len(a))], func(twin int) bool {
			return twin >= 0 && max(b[twin].position-b[j].position, b[j].position-b[twin].position) <= editReach
		})
		if !near {
			pairs[i] = -1
		}
	}
}

// uniqueTwins pairs the items whose hash occurs once in a and once in b.
func uniqueTwins(a, b []item) []int {
	type occurrences struct{ inA, inB, lastInB int }
	seen := map[uint32]occurrences{}
	for j, it := range b {
		if it.hash != 0 {
			seen[it.hash] = occurrences{0, seen[it.hash].inB + 1, j}
		}
	}
	for _, it := range a {
		if o, ok := seen[it.hash]; ok {
			o.inA++
			seen[it.hash] = o
		}
	}
	twins := slices.Repeat([]int{-1}, len(a))
	for i, it := range a {
		if o := seen[it.hash]; o.inA == 1 && o.inB == 1 {
			twins[i] = o.lastInB
		}
	}
	return twins
}

// chainWithin is chain in bounded memory. b starts at offset in the list to
// which twins and pairs refer. A long list is cut at a twin near its middle,
// or failing that at the middle of both.
func chainWithin(a, b []item, twins, pairs []int, offset int) {
	if len(a) < 4 || len(a)*len(b) <= maxCells {
		chain(a, b, func(i, j int) { pairs[i] = offset + j })
		return
	}
	i, j := len(a)/2, len(b)/2
	n := slices.IndexFunc(twins[i:i+i/2], func(twin int) bool { return twin >= offset && twin < offset+len(b) })
	if n >= 0 {
		i, j = i+n, twins[i+n]-offset
	}
	chainWithin(a[:i], b[:j], twins[:i], pairs[:i], offset)
	chainWithin(a[i:], b[j:], twins[i:], pairs[i:], offset+j)
}

// chain finds the pairs, in order on both sides, that are worth most after
// the cost of their shifts.
func chain(a, b []item, pair func(i, j int)) {
	// A link is a chain that ends in one cell. Cells count from 1, so the zero link is the empty chain.
	type link struct {
		worth float32
		cell  int32
	}
	better := func(x, y link) link {
		if y.worth > x.worth {
			return y
		}
		return x
	}
	previous := make([]int32, len(a)*len(b)+1)
	byShift := map[int64]link{}
	// best[j] is the best chain in the rows so far that ends before column j.
	best, next := make([]link, len(b)+1), make([]link, len(b)+1)
	for i := range a {
		for j := range b {
			shift := b[j].position - a[i].position
			before := better(byShift[shift], link{best[j].worth - shiftCost, best[j].cell})
			here := link{before.worth + worth(&a[i], &b[j]), int32(i*len(b) + j + 1)}
			previous[here.cell], byShift[shift] = before.cell, here
			next[j+1] = better(better(best[j+1], next[j]), here)
		}
		best, next = next, best
	}
	for cell := best[len(b)].cell; cell != 0; cell = previous[cell] {
		pair(int(cell-1)/len(b), int(cell-1)%len(b))
	}
}
