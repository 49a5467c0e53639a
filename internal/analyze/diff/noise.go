package diff

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/hwprof/hwprof/internal/base/stats"
)

const (
	// intervalTail is each tail of the 95% intervals.
	intervalTail = 0.025
	// falseAlarms is the chance that a table of two equal builds marks any row.
	falseAlarms = 0.01
)

// An amount is one side's figure for a row or a total.
type amount struct {
	runs    int
	sum     stats.Estimate // over the runs
	squares float64        // Σ over the runs of value²
	// weight is what one more sample would stand for.
	weight float64
	// unplaced is the count, over the runs, that has no sample and so may belong to this row.
	unplaced float64
	// varies is set where runs of one build differ by more than sampling explains.
	varies bool
}

func (a *amount) addRun(e stats.Estimate) {
	a.sum.Merge(e)
	a.squares += e.Value * e.Value
}

func (a amount) mean() float64 { return a.sum.Value / float64(a.runs) }

// spread is the variance between runs, of which there must be two or more.
func (a amount) spread() float64 {
	return max(a.squares-a.sum.Value*a.mean(), 0) / float64(a.runs-1)
}

// eventsAsSamples returns a count as if each of its events were a sample.
func (a amount) eventsAsSamples() amount {
	a.sum.Variance, a.weight, a.unplaced = a.sum.Value, 1, 0
	return a
}

// A noise says how one run's figure strays from the truth.
type noise int

const (
	unknownNoise noise = iota // values without sample counts
	noNoise                   // an exact count
	poissonNoise              // a count of samples
	normalNoise               // a formula over counts of samples
)

func (n noise) sampled() bool { return n == poissonNoise || n == normalNoise }

// lowRatio returns the least that to ÷ from can be, but for a chance of tail.
// It must hold against both the sampling and the spread between runs, since a
// few runs may agree by luck, and many samples say nothing of the next run.
func lowRatio(from, to amount, n noise, tail float64) float64 {
	if to.sum.Value <= 0 {
		return 0
	}
	low := to.mean() / from.mean()
	switch {
	case n == noNoise && (from.varies || to.varies): // small counts, as of context switches, often agree by luck
		low = poissonLowRatio(from.eventsAsSamples(), to.eventsAsSamples(), tail)
	case n == poissonNoise:
		low = poissonLowRatio(from, to, tail)
	case n == normalNoise:
		varianceOfMean := func(a amount) float64 { return (a.sum.Variance + a.weight*a.weight) / float64(a.runs*a.runs) }
		low = fieller((from.sum.Value+from.unplaced)/float64(from.runs), varianceOfMean(from), to.mean(), varianceOfMean(to), normalQuantile(tail))
	}
	if from.runs > 1 || to.runs > 1 {
		low = min(low, pooledLowRatio(from, to, tail))
	}
	if from.runs > 1 && to.runs > 1 {
		low = min(low, welchLowRatio(from, to, tail))
	}
	return low
}

// poissonLowRatio is the exact bound on the ratio of two Poisson rates, by the
// binomial split of their samples. Samples of unequal weights count as the
// number of equal ones with their variance.
func poissonLowRatio(from, to amount, tail float64) float64 {
	fromValue := from.sum.Value + from.weight
	fromWeight := (from.sum.Variance + from.weight*from.weight) / fromValue
	toWeight := to.weight
	if to.sum.Variance > 0 {
		toWeight = to.sum.Variance / to.sum.Value
	}
	odds := lowOdds(to.sum.Value/toWeight, (fromValue+from.unplaced)/fromWeight, tail)
	return odds * (toWeight / float64(to.runs)) / (fromWeight / float64(from.runs))
}

// lowOdds is the quantile of the ratio of two gamma variables of shapes a and b.
func lowOdds(a, b, tail float64) float64 {
	if min(a, b) > 1e4 { // the beta function converges slowly here, and the logarithm is normal
		return (a - 0.5) / (b - 0.5) * math.Exp(-normalQuantile(tail)*math.Sqrt(1/a+1/b))
	}
	// A shape this large adds no noise beside the other, and would cost the beta function its precision.
	cappedA, cappedB := min(a, 1e8), min(b, 1e8)
	p := mathext.InvRegIncBeta(cappedA, cappedB, tail)
	return p / (1 - p) * (a / cappedA) / (b / cappedB)
}

// pooledLowRatio takes the spread between runs from both sides together. Equal
// builds have equal spreads, so this keeps their false alarms to tail however the
// runs are split. Welch's test alone does not: two runs may agree by luck.
//
// Slow runs stray further than quick ones, so the spread is pooled both as it is
// and relative to each side's mean, and the larger holds.
func pooledLowRatio(from, to amount, tail float64) float64 {
	freedom := float64(from.runs + to.runs - 2)
	var absolute, relative float64
	for _, a := range []amount{from, to} {
		if a.runs > 1 && a.mean() > 0 {
			part := a.spread() * float64(a.runs-1) / freedom
			absolute += part
			relative += part / (a.mean() * a.mean())
		}
	}
	t := studentQuantile(freedom, tail)
	low := fieller(from.mean(), absolute/float64(from.runs), to.mean(), absolute/float64(to.runs), t)
	if from.mean() > 0 {
		standardError := math.Sqrt(relative/float64(from.runs) + relative/float64(to.runs))
		low = min(low, to.mean()/from.mean()*math.Exp(-t*standardError))
	}
	return low
}

// welchLowRatio takes each side's own spread between runs, since a change may alter that too.
func welchLowRatio(from, to amount, tail float64) float64 {
	fromRuns, toRuns := float64(from.runs), float64(to.runs)
	fromVariance, toVariance := from.spread()/fromRuns, to.spread()/toRuns
	if fromVariance+toVariance == 0 {
		return to.mean() / from.mean()
	}
	// Satterthwaite's degrees of freedom, for to − r × from at the ratio that was seen.
	scaled := 0.0
	if fromVariance > 0 {
		ratio := to.mean() / from.mean()
		scaled = fromVariance * ratio * ratio
	}
	both := scaled + toVariance
	freedom := both * both / (scaled*scaled/(fromRuns-1) + toVariance*toVariance/(toRuns-1))
	// Two slow runs may agree by luck. They must not borrow the freedom of a side with many.
	freedom = min(freedom, 2*(min(fromRuns, toRuns)-1))
	return fieller(from.mean(), fromVariance, to.mean(), toVariance, studentQuantile(freedom, tail))
}

func studentQuantile(freedom, tail float64) float64 {
	x := mathext.InvRegIncBeta(freedom/2, 0.5, 2*tail)
	return math.Sqrt(freedom * (1 - x) / x)
}

// fieller returns the least r for which to − r × from is within t standard errors of 0.
func fieller(from, fromVariance, to, toVariance, t float64) float64 {
	if fromVariance+toVariance == 0 {
		return to / from
	}
	a, c := from*from-t*t*fromVariance, to*to-t*t*toVariance
	if c <= 0 {
		return 0
	}
	return c / (from*to + math.Sqrt(max(from*from*to*to-a*c, 0)))
}

func normalQuantile(tail float64) float64 { return math.Sqrt2 * math.Erfcinv(2*tail) }
