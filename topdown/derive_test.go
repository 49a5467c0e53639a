package topdown_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/topdown"
)

// A sketch is a profile under construction, with a sample type for each input.
type sketch struct {
	*profile.Profile
	locations map[frame]*pprof.Location
	functions map[string]*pprof.Function
}

type frame struct {
	function string
	line     int64
}

func newSketch(inputs []string) sketch {
	s := sketch{&profile.Profile{Pprof: &pprof.Profile{}}, map[frame]*pprof.Location{}, map[string]*pprof.Function{}}
	for _, name := range append(slices.Clone(inputs), "samples") {
		s.Pprof.SampleType = append(s.Pprof.SampleType, &pprof.ValueType{Type: name, Unit: "count"})
	}
	return s
}

func (s sketch) add(input int, value, samples int64, stack ...frame) {
	p := s.Pprof
	sample := &pprof.Sample{Value: make([]int64, len(p.SampleType)), Label: map[string][]string{"event": {p.SampleType[input].Type}}}
	sample.Value[input], sample.Value[len(p.SampleType)-1] = value, samples
	for _, f := range stack {
		if s.functions[f.function] == nil {
			s.functions[f.function] = &pprof.Function{ID: uint64(len(p.Function) + 1), Name: f.function}
			p.Function = append(p.Function, s.functions[f.function])
		}
		if s.locations[f] == nil {
			s.locations[f] = &pprof.Location{ID: uint64(len(p.Location) + 1), Line: []pprof.Line{{Function: s.functions[f.function], Line: f.line}}}
			p.Location = append(p.Location, s.locations[f])
		}
		sample.Location = append(sample.Location, s.locations[f])
	}
	p.Sample = append(p.Sample, sample)
}

// share returns a node's part of the slots of the samples that pass through a function.
func (s sketch) share(key, function string) float64 {
	sum := func(sampleType string) (total float64) {
		column, _ := s.Pprof.SampleIndexByName(sampleType)
		for _, sample := range s.Pprof.Sample {
			if slices.ContainsFunc(sample.Location, func(l *pprof.Location) bool { return l.Line[0].Function.Name == function }) {
				total += float64(sample.Value[column])
			}
		}
		return total
	}
	return sum("topdown."+key) / sum("topdown.slots")
}

// checkSamples demands of every sample that no value is negative and that children add up to their parent exactly.
func checkSamples(t rapid.TB, p *profile.Profile) {
	if err := p.Pprof.CheckValid(); err != nil {
		t.Fatal(err)
	}
	types := p.Pprof.SampleType
	root := slices.IndexFunc(types, func(t *pprof.ValueType) bool { return topdown.IsDerived(t.Type) })
	children := map[int][]int{}
	for i, child := range types {
		if i > root && topdown.IsDerived(child.Type) {
			stem := child.Type[:strings.LastIndex(child.Type, ".")]
			parent := max(root, slices.IndexFunc(types, func(t *pprof.ValueType) bool { return t.Type == stem }))
			children[parent] = append(children[parent], i)
		}
	}
	if root < 0 || len(children[root]) == 0 {
		t.Fatalf("no tree among %v", types)
	}
	for _, s := range p.Pprof.Sample {
		if slices.Min(s.Value) < 0 || s.Value[root] != 0 && !s.HasLabel("event", "topdown") {
			t.Fatalf("a sample has the values %v and the labels %v", s.Value, s.Label)
		}
		for parent, family := range children {
			left := s.Value[parent]
			for _, child := range family {
				left -= s.Value[child]
			}
			if left != 0 {
				t.Fatalf("the children of %s leave %d of %d", types[parent].Type, left, s.Value[parent])
			}
		}
	}
}

func encode(t rapid.TB, p *profile.Profile) []byte {
	var b bytes.Buffer
	if err := p.Pprof.WriteUncompressed(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestEverySampleAddsUpForAnyCounts(t *testing.T) {
	models := anyModel(t)
	anyFrame := rapid.Custom(func(t *rapid.T) frame {
		return frame{rapid.SampledFrom([]string{"a", "b", "c", "[lost]"}).Draw(t, "function"), rapid.Int64Range(0, 3).Draw(t, "line")}
	})
	anyValue := rapid.OneOf(rapid.Int64Range(1e8, 1e10), rapid.Int64Range(0, 10), rapid.Int64Range(0, math.MaxInt64))
	derived := 0
	property.Check(t, func(t *rapid.T) {
		m := models.Draw(t, "model")
		inputs := slices.DeleteFunc(slices.Clone(m.inputs), func(string) bool { return rapid.IntRange(0, 30).Draw(t, "present") == 17 })
		s := newSketch(inputs)
		for _, stack := range rapid.SliceOfN(rapid.SliceOfN(anyFrame, 0, 2), 1, 8).Draw(t, "stacks") {
			for input := range inputs {
				s.add(input, anyValue.Draw(t, "value"), rapid.Int64Range(0, 100).Draw(t, "samples"), stack...)
			}
		}
		before := encode(t, s.Profile)
		tree, err := m.Derive(s.Profile)
		once := encode(t, s.Profile)
		if err != nil {
			if !bytes.Equal(before, once) {
				t.Fatalf("the profile was changed, with the error %v", err)
			}
			return
		}
		derived++
		checkTree(t, tree)
		checkSamples(t, s.Profile)
		if _, err := m.Derive(s.Profile); err != nil || !bytes.Equal(once, encode(t, s.Profile)) {
			t.Fatalf("deriving again changed the profile: %v", err)
		}
	})
	if derived < 50 {
		t.Errorf("only %d profiles had a tree", derived)
	}
}

// skylakeSketch returns an empty profile of level 1, and the function that adds a workload to it.
func skylakeSketch(t *testing.T) (*topdown.Model, sketch, func(w workload, noise func() float64, stack ...frame)) {
	_, model := modelOf(t, "skylake", false)
	specs, _ := model.Specs(1)
	for i, spec := range specs {
		specs[i] = bareName(spec)
	}
	s := newSketch(specs)
	return model, s, func(w workload, noise func() float64, stack ...frame) {
		counts := w.counts(cpuNamed("skylake"), false)
		for i, name := range specs {
			s.add(i, int64(counts[name]*noise()), int64(w.cycles/1e6), stack...)
		}
	}
}

func noNoise() float64 { return 1 }

func TestOneLineKeepsItsCallersApart(t *testing.T) {
	model, s, add := skylakeSketch(t)
	add(workload{cycles: 1e9, retiring: 0.9}, noNoise, frame{"memcpy", 1}, frame{"warm", 1})
	add(workload{cycles: 3e9, retiring: 0.1}, noNoise, frame{"memcpy", 1}, frame{"cold", 1})
	if _, err := model.Derive(s.Profile); err != nil {
		t.Fatal(err)
	}
	for function, want := range map[string]float64{"warm": 0.1, "cold": 0.9, "memcpy": 0.7} {
		if got := s.share("backend_bound", function); math.Abs(got-want) > 0.005 {
			t.Errorf("%s is %.3f back-end bound, want %.3f", function, got, want)
		}
	}
}

// Bad speculation is a difference of two large counts. Clamped alone, each
// place's noise would add to it, and come to several points.
func TestNoiseOfManySmallPlacesDoesNotAddUp(t *testing.T) {
	for name, place := range map[string]func(int) frame{
		"lines":     func(i int) frame { return frame{"big", int64(i)} },
		"functions": func(i int) frame { return frame{strings.Repeat("f", i+1), 1} },
	} {
		model, s, add := skylakeSketch(t)
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 2000 {
			add(workload{cycles: 3e6, retiring: 0.6, bad: 0.02, frontend: 0.1}, func() float64 { return 0.5 + random.Float64() }, place(i), frame{"main", 1})
		}
		if _, err := model.Derive(s.Profile); err != nil {
			t.Fatal(err)
		}
		if got := s.share("bad_speculation", "main"); math.Abs(got-0.02) > 0.015 {
			t.Errorf("over many %s, bad speculation is %.3f, want 0.02", name, got)
		}
	}
}

// Small functions are evaluated together, and what one input counted without samples must not join them.
func TestUnattributedCountsLeaveSmallFunctionsAlone(t *testing.T) {
	for _, cause := range []string{"[below SAV]", "[lost]", "[throttled]"} {
		model, s, add := skylakeSketch(t)
		add(workload{cycles: 1e10, retiring: 0.5}, noNoise, frame{"hot", 1})
		add(workload{cycles: 1e7, retiring: 0.9}, noNoise, frame{"small", 1})
		s.add(0, 1e7, 0, frame{cause, 0}, frame{"[unattributed]", 0})
		if _, err := model.Derive(s.Profile); err != nil {
			t.Fatal(err)
		}
		if got := s.share("retiring", "small"); math.Abs(got-0.9) > 0.005 {
			t.Errorf("beside %s, the small function retires %.3f, want 0.9", cause, got)
		}
	}
}

// Only code with long fetch latencies needs RS_EVENTS.EMPTY_CYCLES for its memory_bound.
func TestWhatTheWholeLacksNoFunctionHas(t *testing.T) {
	_, model := modelOf(t, "ivybridge", false)
	specs, _ := model.Specs(2)
	var inputs []string
	for _, spec := range specs {
		if name := bareName(spec); name != "RS_EVENTS.EMPTY_CYCLES" {
			inputs = append(inputs, name)
		}
	}
	s := newSketch(inputs)
	for function, frontend := range map[string]float64{"starved": 0.6, "fed": 0} {
		counts := workload{cycles: 1e9, retiring: 0.2, frontend: frontend, latency: 1, memory: 0.5}.counts(cpuNamed("ivybridge"), false)
		for i, name := range inputs {
			s.add(i, int64(counts[name]), 1000, frame{function, 1})
		}
	}
	tree, err := model.Derive(s.Profile)
	if err != nil {
		t.Fatal(err)
	}
	checkShares(t, tree, map[string]float64{"backend_bound": 0.5, "backend_bound.unattributed": 0.5}, 1e-6)
}

func TestDeriveRefuses(t *testing.T) {
	model, difference, add := skylakeSketch(t)
	add(workload{cycles: 1e9, retiring: 0.5}, func() float64 { return -1 }, frame{"f", 1})
	_, empty, _ := skylakeSketch(t)
	other := newSketch([]string{"cycles", "page-faults"})
	other.add(0, 1e9, 1000, frame{"f", 1})
	for want, s := range map[string]sketch{"from a difference": difference, "too few samples": empty, "lacks UOPS_RETIRED.RETIRE_SLOTS": other} {
		if _, err := model.Derive(s.Profile); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
