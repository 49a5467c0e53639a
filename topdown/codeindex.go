package topdown

import (
	"math"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
)

// These are numbers of clock samples.
const (
	// Functions with fewer are evaluated together. Alone, each would have its negative noise clamped to 0, and
	// many small errors of one sign would add up.
	minFunctionSamples = 25
	// A call stack with fewer takes the split of its line.
	minStackSamples = 10
)

// A function is the unit that the formulas are applied to. It includes what was
// inlined into it, since a sample skids across those borders.
type function struct {
	part
	lines         []*line
	slotsPerClock float64
	noCode        bool // the frames under [unattributed]
}

type line struct {
	part
	function *function
	stacks   map[uint64]*part // by callers; only those with enough samples
}

// A codeIndex sorts the samples of one core type into functions, lines and stacks.
type codeIndex struct {
	*evaluation
	samplesColumn int // -1 in a profile that lacks it

	functions  []*function
	byName     map[functionKey]*function
	byLine     map[lineKey]*line
	byLocation map[*pprof.Location]*line

	// carriers are the clock's samples, whose stacks the derived samples get, in the profile's order.
	carriers []carrier
}

type carrier struct {
	sample *pprof.Sample
	line   *line
	stack  *part // nil where the line's split applies
}

type functionKey struct{ binary, name, file string }

type lineKey struct {
	function *function
	inlined  *pprof.Function
	at       uint64 // the line, or the address where there is none
}

func newCodeIndex(r *evaluation, samples []*pprof.Sample, samplesColumn int) *codeIndex {
	l := &codeIndex{
		evaluation: r, samplesColumn: samplesColumn,
		byName: map[functionKey]*function{}, byLine: map[lineKey]*line{}, byLocation: map[*pprof.Location]*line{},
	}
	var others []carrier
	for _, s := range samples {
		if !slices.ContainsFunc(r.columns, func(column int) bool { return column >= 0 && s.Value[column] > 0 }) {
			continue
		}
		c := carrier{sample: s, line: l.lineOf(s)}
		l.add(&c.line.part, s)
		if s.Value[r.columns[0]] > 0 {
			l.carriers = append(l.carriers, c)
		} else {
			others = append(others, c)
		}
	}
	l.findStacks(others)
	return l
}

func (l *codeIndex) lineOf(s *pprof.Sample) *line {
	var leaf *pprof.Location
	if len(s.Location) > 0 {
		leaf = s.Location[0]
	}
	found := l.byLocation[leaf]
	if found != nil {
		return found
	}
	name, key := placeOf(leaf)
	key.function = l.byName[name]
	if key.function == nil {
		key.function = &function{noCode: pprofio.IsUnattributed(s)}
		l.byName[name], l.functions = key.function, append(l.functions, key.function)
	}
	found = l.byLine[key]
	if found == nil {
		found = &line{function: key.function}
		l.byLine[key], key.function.lines = found, append(key.function.lines, found)
	}
	l.byLocation[leaf] = found
	return found
}

func placeOf(leaf *pprof.Location) (name functionKey, key lineKey) {
	if leaf == nil {
		return name, key
	}
	key.at = leaf.Address
	if leaf.Mapping != nil {
		name.binary = leaf.Mapping.File
	}
	if len(leaf.Line) == 0 {
		return name, key
	}
	outermost := leaf.Line[len(leaf.Line)-1].Function
	if outermost != nil {
		name.name, name.file = outermost.Name, outermost.Filename
	}
	key.inlined, key.at = leaf.Line[0].Function, uint64(leaf.Line[0].Line)
	return name, key
}

// newCounts returns 0 for each event in the profile, and NaN for the others.
func (l *codeIndex) newCounts() []float64 {
	counts := make([]float64, len(l.columns))
	for i, column := range l.columns {
		if column < 0 {
			counts[i] = math.NaN()
		}
	}
	return counts
}

func (l *codeIndex) add(p *part, s *pprof.Sample) {
	if p.counts == nil {
		p.counts = l.newCounts()
	}
	for i, column := range l.columns {
		if column >= 0 {
			p.counts[i] += float64(s.Value[column])
		}
	}
	if s.Value[l.columns[0]] > 0 {
		p.clock = p.counts[0]
		p.samples += l.samplesIn(s)
	}
}

func (l *codeIndex) samplesIn(s *pprof.Sample) int64 {
	if l.samplesColumn < 0 {
		return 1
	}
	return min(max(0, s.Value[l.samplesColumn]), math.MaxInt32)
}

// findStacks gives a part of its own to each call stack that has enough samples to differ from its line.
func (l *codeIndex) findStacks(others []carrier) {
	type stackKey struct {
		line    *line
		callers uint64
	}
	samples := map[stackKey]int64{}
	for _, c := range l.carriers {
		if c.line.samples <= minStackSamples || c.line.function.noCode {
			continue
		}
		key := stackKey{c.line, hashCallers(c.sample)}
		samples[key] += l.samplesIn(c.sample)
		if samples[key] >= minStackSamples && c.line.stacks[key.callers] == nil {
			if c.line.stacks == nil {
				c.line.stacks = map[uint64]*part{}
			}
			c.line.stacks[key.callers] = &part{}
		}
	}
	for _, list := range [][]carrier{l.carriers, others} {
		for i := range list {
			c := &list[i]
			if c.line.stacks == nil {
				continue
			}
			c.stack = c.line.stacks[hashCallers(c.sample)]
			if c.stack != nil {
				l.add(c.stack, c.sample)
			}
		}
	}
}

func hashCallers(s *pprof.Sample) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	var hash uint64
	for _, caller := range s.Location[min(1, len(s.Location)):] {
		hash = (hash + caller.ID + 1) * goldenRatio
		hash ^= hash >> 32
	}
	return hash
}
