package align

import "slices"

// An item is a line in a function, or a closure in a file.
type item struct {
	position int64
	// hash is of its text, and 0 when that is unknown.
	hash uint32
	// samples counts the stacks that it is in, and share is that count over the build's.
	samples, share float64
	// perRun is the value of the first event in those stacks, for one run. A change elsewhere alters the share,
	// and a longer run alters this, so two items are of the same size if either agrees.
	perRun float64
}

// The scores of an alignment. Each pair of items earns some, and it costs shiftCost where lines must have been
// inserted or removed between one pair and the next. So one well sampled line justifies a shift, but never
// outweighs a pair of lines whose text is the same.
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
	anchors := findAnchors(a, b)
	chainWithin(a, b, anchors, pairs, 0)

	// Text that occurs once on each side is the same text, even out of order.
	taken := map[int]bool{}
	for _, j := range anchors {
		taken[j] = true
	}
	for i, j := range anchors {
		if j >= 0 || taken[pairs[i]] {
			pairs[i] = j
		}
	}
	return pairs
}

// dropStrays undoes the pairs of different text that are far from any anchor. Near one they are a line and its
// edited form. Elsewhere they are two stretches of a long function, each sampled in only one build.
func dropStrays(a, b []item, pairs []int) {
	anchors := findAnchors(a, b)
	for i, j := range pairs {
		if j < 0 || a[i].hash == b[j].hash {
			continue
		}
		near := slices.ContainsFunc(anchors[max(i-editReach, 0):min(i+editReach+1, len(a))], func(anchor int) bool {
			return anchor >= 0 && max(b[anchor].position-b[j].position, b[j].position-b[anchor].position) <= editReach
		})
		if !near {
			pairs[i] = -1
		}
	}
}

// findAnchors returns for each of a its anchor's index in b, or -1. An anchor is an item whose hash occurs once in
// a and once in b, so that its pairing is certain.
func findAnchors(a, b []item) []int {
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
	anchors := slices.Repeat([]int{-1}, len(a))
	for i, it := range a {
		if o := seen[it.hash]; o.inA == 1 && o.inB == 1 {
			anchors[i] = o.lastInB
		}
	}
	return anchors
}

// chainWithin is chain in bounded memory. b starts at offset in the list to
// which anchors and pairs refer. A long list is cut at an anchor near its middle,
// or failing that at the middle of both.
func chainWithin(a, b []item, anchors, pairs []int, offset int) {
	if len(a) < 4 || len(a)*len(b) <= maxCells {
		chain(a, b, func(i, j int) { pairs[i] = offset + j })
		return
	}
	i, j := len(a)/2, len(b)/2
	n := slices.IndexFunc(anchors[i:i+i/2], func(anchor int) bool { return anchor >= offset && anchor < offset+len(b) })
	if n >= 0 {
		i, j = i+n, anchors[i+n]-offset
	}
	chainWithin(a[:i], b[:j], anchors[:i], pairs[:i], offset)
	chainWithin(a[i:], b[j:], anchors[i:], pairs[i:], offset+j)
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
