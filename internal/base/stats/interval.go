// Package stats holds the statistics of sampling: intervals, and the choice of periods.
package stats

import "math"

// FewSamples is the number of samples below which an estimate is marked: its
// interval is then wider than about ±35%.
const FewSamples = 30

// An Estimate sums samples that may stand for different numbers of events.
type Estimate struct {
	Value    float64 // Σ weight
	Samples  uint64
	Variance float64 // Σ weight²
	// Restored is the part of Value that no sample stands for: throttling hid it, and it was given back.
	Restored float64
}

// Add adds samples of equal weight that together stand for value events.
func (e *Estimate) Add(value float64, samples uint64) {
	e.Value += value
	e.Samples += samples
	if samples > 0 {
		e.Variance += value * value / float64(samples)
	}
}

// Merge adds the samples of another estimate.
func (e *Estimate) Merge(more Estimate) {
	e.Value += more.Value
	e.Samples += more.Samples
	e.Variance += more.Variance
	e.Restored += more.Restored
}

// Bounds returns the 95% interval, treating samples as Poisson arrivals: Fay
// and Feuer's gamma interval, which for equal weights is Garwood's exact one.
// weight is what one more sample would stand for, so that no samples at all
// still give an upper bound. The interval is of the samples alone, without Restored.
func (e Estimate) Bounds(weight float64) (low, high float64) {
	sampled := e.Value - e.Restored
	return gammaQuantile(sampled, e.Variance, 0.025),
		gammaQuantile(sampled+weight, e.Variance+weight*weight, 0.975)
}

// gammaQuantile returns a quantile of the gamma distribution with that mean and variance.
func gammaQuantile(mean, variance, p float64) float64 {
	if mean <= 0 || variance <= 0 {
		return max(mean, 0)
	}
	shape := mean * mean / variance
	// Wilson and Hilferty's cube is within 0.01% from here on, and a good start below.
	root := 1 - 1/(9*shape) + math.Sqrt2*math.Erfinv(2*p-1)/(3*math.Sqrt(shape))
	x := max(shape*root*root*root, 1e-3)
	if shape < 100 {
		logGamma, _ := math.Lgamma(shape)
		for range 6 {
			// The distribution function is density × x × series; this is Newton's step.
			series, term := 0.0, 1/shape
			for k := 1.0; term > series*1e-12; k++ {
				series += term
				term *= x / (shape + k)
			}
			density := math.Exp((shape-1)*math.Log(x) - x - logGamma)
			x = max(x-(x*series-p/density), x/10)
		}
	}
	return x * variance / mean
}
