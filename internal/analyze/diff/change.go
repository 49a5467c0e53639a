package diff

import "math"

// A change is one figure in both builds, with what its tests need.
type change struct {
	base, next amount
	noise      noise
}

// known reports whether anything says how large the noise is. Where runs vary, each side
// needs two: any single run may be a slow one, however well the other side's agree.
func (c change) known() bool {
	return c.base.runs > 1 && c.next.runs > 1 || c.noise != unknownNoise && !c.base.varies && !c.next.varies
}

// twoCounts reports whether each side is one exact count. No test applies:
// they differ for certain, but so would two runs of one build.
func (c change) twoCounts() bool { return c.noise == noNoise && c.base.runs == 1 && c.next.runs == 1 }

// unsampled reports whether neither side has a sample, which is not the same as no change.
func (c change) unsampled() bool {
	return c.noise == poissonNoise && c.base.sum.Value == 0 && c.next.sum.Value == 0
}

func (c change) delta() float64 { return c.next.mean() - c.base.mean() }

// relative is the change over the base: infinite from a base of 0, and NaN without samples.
func (c change) relative() float64 {
	if c.unsampled() {
		return math.NaN()
	}
	if c.delta() == 0 {
		return 0
	}
	return c.delta() / c.base.mean()
}

// bounds returns the 95% interval of the relative change, whose noise must be known.
func (c change) bounds() (low, high float64) {
	if c.noise == noNoise && c.base.sum.Value == 0 && c.next.sum.Value == 0 {
		return 0, 0
	}
	return lowRatio(c.base, c.next, c.noise, intervalTail) - 1, 1/lowRatio(c.next, c.base, c.noise, intervalTail) - 1
}

// beyondNoise reports whether a change this large has a chance below tail, in its direction.
func (c change) beyondNoise(tail float64) bool {
	from, to := c.base, c.next
	if c.delta() < 0 {
		from, to = to, from
	}
	if c.delta() == 0 || !c.known() {
		return false
	}
	// Nearly all rows are within one standard error, and need no quantile.
	if c.noise == poissonNoise && c.delta()*c.delta() < from.sum.Variance/float64(from.runs*from.runs) {
		return false
	}
	if from.runs > 1 && to.runs > 1 { // Student's quantile is above the normal one
		standardError := math.Sqrt(from.spread()/float64(from.runs) + to.spread()/float64(to.runs))
		if math.Abs(c.delta()) < normalQuantile(tail)*standardError {
			return false
		}
	}
	return lowRatio(from, to, c.noise, tail) > 1
}
