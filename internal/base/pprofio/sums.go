package pprofio

import (
	"hash/maphash"
	"slices"

	pprof "github.com/google/pprof/profile"
)

// Sums gives a profile one sample for each stack and set of labels. Equal locations
// must be the same pointer, and equal labels the same maps.
type Sums struct {
	out  *pprof.Profile
	seed maphash.Seed
	// byHash holds indexes in out.Sample. Stacks as keys would take a third of the memory of
	// the samples, and the garbage collector would have to walk them.
	byHash map[uint64]int32

	sampleSlab []pprof.Sample
	stackSlab  []*pprof.Location
	valueSlab  []int64
}

// NewSums returns sums that add their samples to out. It makes room for so many.
func NewSums(out *pprof.Profile, expected int) *Sums {
	out.Sample = slices.Grow(out.Sample, expected)
	return &Sums{out: out, seed: maphash.MakeSeed(), byHash: make(map[uint64]int32, expected)}
}

// For returns the sample that has the stack and labels of like. A new one has a 0 for each sample type.
func (t *Sums) For(like *pprof.Sample) *pprof.Sample {
	labels := LabelsOf(like)
	hash := t.hash(like.Location, labels)
	for {
		index, taken := t.byHash[hash]
		if !taken {
			break
		}
		sum := t.out.Sample[index]
		if LabelsOf(sum) == labels && slices.Equal(sum.Location, like.Location) {
			return sum
		}
		hash++ // another stack has this one
	}
	sum := &carve(&t.sampleSlab, 1)[0]
	sum.Label, sum.NumLabel, sum.NumUnit = like.Label, like.NumLabel, like.NumUnit
	sum.Location, sum.Value = carve(&t.stackSlab, len(like.Location)), carve(&t.valueSlab, len(t.out.SampleType))
	copy(sum.Location, like.Location)
	t.byHash[hash] = int32(len(t.out.Sample))
	t.out.Sample = append(t.out.Sample, sum)
	return sum
}

// hash takes the pointers and not the ids, each of which would cost a cache miss.
func (t *Sums) hash(stack []*pprof.Location, labels LabelIdentity) uint64 {
	type step struct {
		before uint64
		frames [16]*pprof.Location
	}
	hash := maphash.Comparable(t.seed, labels)
	for len(stack) > 0 {
		next := step{before: hash}
		stack = stack[copy(next.frames[:], stack):]
		hash = maphash.Comparable(t.seed, next)
	}
	return hash
}
