package topdown

import "math"

// A part is a piece of code with its share of the samples: a function, a line, or a line under one call stack.
type part struct {
	clock   float64 // the estimate of the clock event
	samples int64   // how many samples that rests on
	counts  []float64
	split   []float64 // each node's fraction of its parent
}

const (
	// minPrior keeps every cell of the fit above 0, so that it can take its
	// share of what skidded to a neighbour.
	minPrior = 0.002

	maxRounds = 500
	converged = 1e-5 // of the whole
)

// fit changes the parts' own splits so that each part keeps its clock and all
// together have the split of their whole. It works down the tree, and at each
// family does iterative proportional fitting: the table of parts by children
// is scaled by row and by column in turn, until both margins hold.
func (s shape) fit(whole []float64, parts []*part) {
	rows := make([]float64, len(parts))
	for i, p := range s {
		if len(p.children) == 0 {
			continue
		}
		for n, part := range parts {
			rows[n] = part.clock
			for at := i; at > 0; at = s[at].parent {
				rows[n] *= part.split[at]
			}
		}
		fitFamily(p.children, whole, parts, rows)
	}
}

func fitFamily(children []int, whole []float64, parts []*part, rows []float64) {
	width := len(children)
	seeds := make([]float64, 0, len(parts)*width)
	total := 0.0
	for n, part := range parts {
		// The whole counts as one more sample of the part.
		prior := max(minPrior, 1/float64(part.samples+1))
		for _, child := range children {
			seeds = append(seeds, (1-prior)*part.split[child]+prior*whole[child])
		}
		total += rows[n]
	}
	factors, sums := make([]float64, width), make([]float64, width)
	for j, child := range children {
		factors[j] = math.Ceil(whole[child]) // a child that the whole lacks gets nothing
	}
	for round, off := 0, total; round < maxRounds && off > converged*total; round++ {
		clear(sums)
		for n, row := range rows {
			cells := seeds[n*width:][:width]
			scale := row / dot(cells, factors)
			for j, cell := range cells {
				sums[j] += scale * cell * factors[j]
			}
		}
		off = 0
		for j, child := range children {
			want := total * whole[child]
			if sums[j] > 0 {
				off = max(off, math.Abs(sums[j]-want))
				factors[j] *= want / sums[j]
			}
		}
	}
	for n, part := range parts {
		cells := seeds[n*width:][:width]
		sum := dot(cells, factors)
		for j, child := range children {
			part.split[child] = cells[j] * factors[j] / sum
		}
	}
}

func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

// apportion divides values[0] down the tree in whole numbers that add up exactly.
func (s shape) apportion(split []float64, values []int64) {
	for i, p := range s {
		whole, given, reached, last := values[i], int64(0), 0.0, 0
		for _, child := range p.children {
			reached += split[child]
			upTo := min(whole, int64(float64(whole)*reached+0.5))
			values[child], given = upTo-given, upTo
			if split[child] > 0 {
				last = child
			}
		}
		if last > 0 {
			values[last] += whole - given
		}
	}
}
