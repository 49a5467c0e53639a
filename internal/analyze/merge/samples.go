package merge

import (
	"encoding/binary"
	"fmt"
	"slices"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/memo"
	"github.com/hwprof/hwprof/internal/base/pprofio"
)

// A sampleTable sums the samples that have equal stacks and labels, and gives
// the result the mappings, functions and locations that they need.
type sampleTable struct {
	out       *pprof.Profile
	mappings  map[mappingKey]*pprof.Mapping
	functions map[functionKey]*pprof.Function
	locations map[string]*pprof.Location
	labelSets map[string]labelSet
	samples   *pprofio.Sums

	locationKey []byte // scratch
}

// A mappingKey leaves out the load address, and the path where there is a build id.
type mappingKey struct {
	buildID, file string
	offset        uint64
}

type functionKey struct {
	name, systemName, file string
	startLine              int64
}

// A labelSet holds the maps that all sums with equal labels share.
type labelSet struct {
	text   map[string][]string
	number map[string][]int64
	unit   map[string][]string
}

func newSampleTable(out *pprof.Profile) *sampleTable {
	return &sampleTable{
		out:       out,
		mappings:  map[mappingKey]*pprof.Mapping{},
		functions: map[functionKey]*pprof.Function{},
		locations: map[string]*pprof.Location{},
		labelSets: map[string]labelSet{},
		samples:   pprofio.NewSums(out, 0),
	}
}

// add sums in's samples. Its i'th value goes to columns[i].
func (t *sampleTable) add(in *pprof.Profile, columns []int) {
	mappings := memo.New(len(in.Mapping), t.mapping)
	if len(in.Mapping) > 0 { // the first is the program's, and stays first
		mappings.Get(in.Mapping[0], in.Mapping[0].ID)
	}
	functions := memo.New(len(in.Function), t.function)
	locations := memo.New(len(in.Location), func(l *pprof.Location) *pprof.Location { return t.location(l, mappings, functions) })
	labelSets := map[pprofio.LabelIdentity]labelSet{}

	var like pprof.Sample
	for _, s := range in.Sample {
		identity := pprofio.LabelsOf(s)
		labels, ok := labelSets[identity]
		if !ok {
			labels = t.labelSet(s)
			labelSets[identity] = labels
		}
		like = pprof.Sample{Location: like.Location[:0], Label: labels.text, NumLabel: labels.number, NumUnit: labels.unit}
		for _, l := range s.Location {
			like.Location = append(like.Location, locations.Get(l, l.ID))
		}
		sum := t.samples.For(&like)
		t.widen(sum)
		for i, value := range s.Value {
			sum.Value[columns[i]] += value
		}
	}
}

// widen gives s a value for each sample type seen so far.
func (t *sampleTable) widen(s *pprof.Sample) {
	if missing := len(t.out.SampleType) - len(s.Value); missing > 0 {
		s.Value = append(s.Value, make([]int64, missing)...)
	}
}

func (t *sampleTable) finish() {
	for _, s := range t.out.Sample {
		t.widen(s)
	}
}

func (t *sampleTable) labelSet(s *pprof.Sample) labelSet {
	key := fmt.Sprintf("%q%#v%q", s.Label, s.NumLabel, s.NumUnit) // fmt sorts maps
	labels, ok := t.labelSets[key]
	if !ok {
		labels = labelSet{s.Label, s.NumLabel, s.NumUnit}
		t.labelSets[key] = labels
	}
	return labels
}

func (t *sampleTable) mapping(in *pprof.Mapping) *pprof.Mapping {
	key := mappingKey{buildID: in.BuildID, offset: in.Offset}
	if in.BuildID == "" {
		key.file = in.File
	}
	out := t.mappings[key]
	if out == nil {
		out = new(*in)
		out.ID = uint64(len(t.out.Mapping) + 1)
		t.mappings[key] = out
		t.out.Mapping = append(t.out.Mapping, out)
	}
	out.Limit = max(out.Limit, out.Start+(in.Limit-in.Start))
	// A run with no sample in a file has not looked its names up, which says nothing against them.
	out.HasFunctions = out.HasFunctions || in.HasFunctions
	out.HasFilenames = out.HasFilenames || in.HasFilenames
	out.HasLineNumbers = out.HasLineNumbers || in.HasLineNumbers
	out.HasInlineFrames = out.HasInlineFrames || in.HasInlineFrames
	return out
}

func (t *sampleTable) function(in *pprof.Function) *pprof.Function {
	key := functionKey{in.Name, in.SystemName, in.Filename, in.StartLine}
	out := t.functions[key]
	if out == nil {
		out = new(*in)
		out.ID = uint64(len(t.out.Function) + 1)
		t.functions[key] = out
		t.out.Function = append(t.out.Function, out)
	}
	return out
}

// location returns in's counterpart in the result.
func (t *sampleTable) location(
	in *pprof.Location,
	mappings *memo.Table[pprof.Mapping, *pprof.Mapping],
	functions *memo.Table[pprof.Function, *pprof.Function],
) *pprof.Location {
	var mapping *pprof.Mapping
	mappingID, address := uint64(0), in.Address
	if in.Mapping != nil {
		mapping = mappings.Get(in.Mapping, in.Mapping.ID)
		mappingID = mapping.ID
		if address != 0 {
			address += mapping.Start - in.Mapping.Start
		}
	}
	key := binary.AppendUvarint(t.locationKey[:0], mappingID)
	key = binary.LittleEndian.AppendUint64(key, address)
	for _, line := range in.Line {
		key = binary.AppendUvarint(key, functions.Get(line.Function, line.Function.ID).ID)
		key = binary.AppendVarint(key, line.Line)
		key = binary.AppendVarint(key, line.Column)
	}
	t.locationKey = key
	out := t.locations[string(key)]
	if out == nil {
		lines := slices.Clone(in.Line)
		for i, line := range lines {
			lines[i].Function = functions.Get(line.Function, line.Function.ID)
		}
		out = &pprof.Location{ID: uint64(len(t.out.Location) + 1), Mapping: mapping, Address: address, Line: lines, IsFolded: in.IsFolded}
		t.locations[string(key)] = out
		t.out.Location = append(t.out.Location, out)
	}
	return out
}
