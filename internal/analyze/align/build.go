package align

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/base/memo"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/object/symtab"
	"github.com/hwprof/hwprof/profile"
)

// A Build is the code that the profiles of one version of a program name.
type Build struct {
	functions     []*function
	index         map[identity]*function
	files         map[string]bool
	sources       source.Fingerprints
	samples, runs float64
	// program is the executable's code without a name, if it has any.
	program *function
}

// NewBuild returns a build without code.
func NewBuild() *Build {
	return &Build{index: map[identity]*function{}, files: map[string]bool{}, sources: source.Fingerprints{}}
}

// A group holds the functions that only their place in a file tells apart.
type group struct {
	family  string
	unnamed bool
	file    string
}

// An identity is one function in one build, with all its clones.
type identity struct {
	group
	// A closure or overload has its start line, or failing that its numbered name or its signature.
	start  int64
	number string
}

type function struct {
	group
	name    string
	mangled string // one of its C++ names, or ""
	start   int64
	buildID string
	lines   map[int64]*line

	// Match sets these. pool is the function that stands for this one and its like, if one does.
	common *Function
	pool   *function
}

type line struct {
	of     *function
	number int64
	weight
	// counterpart is its number in the other build, or 0.
	counterpart int64
}

// A weight is what the stacks that hold some code sum to.
type weight struct {
	samples float64
	value   float64 // of the first sample type
}

func (w *weight) add(other weight) {
	w.samples += other.samples
	w.value += other.value
}

// A Frame is a line of a build.
type Frame struct{ line *line }

// WithoutLine returns the frame that stands for all of its function.
func (f Frame) WithoutLine() Frame { return f.line.of.at(0) }

// Add adds the code in p. It returns what gives the frames at each of p's
// locations, innermost first. A nil location has one frame, which is unknown.
func (b *Build) Add(p *profile.Profile) func(*pprof.Location) []Frame {
	paths := b.addFiles(p)
	b.runs += float64(max(len(p.Runs), 1))
	functions := memo.New(len(p.Pprof.Function), func(f *pprof.Function) *function {
		return b.function(f, paths[f.Filename])
	})
	// Both are by the location's number. Every frame of every stack adds to weights, so those lie side by side.
	frames, weights := make([][]Frame, 0, len(p.Pprof.Location)), make([]weight, 0, len(p.Pprof.Location))
	numbers := memo.New(len(p.Pprof.Location), func(l *pprof.Location) int {
		var at []Frame
		for _, named := range l.Line {
			if _, stripped := schema.StrippedObject(named.Function.Name); stripped {
				break
			}
			f := functions.Get(named.Function, named.Function.ID)
			if l.Mapping != nil && f.buildID == "" {
				f.buildID = l.Mapping.BuildID
			}
			at = append(at, f.at(named.Line))
		}
		if len(at) == 0 {
			at = []Frame{b.nameless(l.Mapping, p.Pprof).at(0)}
		}
		frames, weights = append(frames, at), append(weights, weight{})
		return len(frames) - 1
	})

	column := slices.IndexFunc(p.Pprof.SampleType, func(t *pprof.ValueType) bool { return t.Type == schema.Samples })
	for _, s := range p.Pprof.Sample {
		w := weight{wellSampled, float64(s.Value[0])}
		if column >= 0 {
			w.samples = float64(s.Value[column])
		}
		b.samples += w.samples
		for _, l := range s.Location {
			n := numbers.Get(l, l.ID)
			weights[n].add(w)
		}
	}
	for n, at := range frames {
		for _, frame := range at {
			frame.line.add(weights[n])
		}
	}
	unknown := []Frame{b.nameless(nil, p.Pprof).at(0)}
	return func(l *pprof.Location) []Frame {
		if l == nil {
			return unknown
		}
		n := numbers.Get(l, l.ID)
		return frames[n]
	}
}

// addFiles returns the build's path for each of p's: one version may have
// been compiled in several folders.
func (b *Build) addFiles(p *profile.Profile) map[string]string {
	paths := map[string]string{}
	for _, f := range p.Pprof.Function {
		if f.Filename != "" {
			paths[f.Filename] = f.Filename
		}
	}
	sources := source.ReadFingerprints(p)
	for own, known := range pairFiles(slices.Collect(maps.Keys(paths)), slices.Collect(maps.Keys(b.files))) {
		if !b.files[own] && sources[own].Digest == b.sources[known].Digest {
			paths[own] = known
		}
	}
	// A merged profile may hold one file from several folders.
	copies := map[[2]string]string{}
	for _, own := range slices.Sorted(maps.Keys(paths)) {
		if digest := sources[own].Digest; digest != "" {
			content := [2]string{path.Base(own), digest}
			copies[content] = cmp.Or(copies[content], paths[own])
			paths[own] = copies[content]
		}
	}
	for own, known := range paths {
		b.files[known] = true
		if file, ok := sources[own]; ok {
			b.sources.Add(known, file)
		}
	}
	return paths
}

func (b *Build) function(of *pprof.Function, file string) *function {
	name, start := cmp.Or(of.Name, of.SystemName, "[unknown]"), of.StartLine
	isMangled := strings.HasPrefix(of.SystemName, "_Z") && !strings.HasSuffix(file, ".rs")
	name = cmp.Or(plainName(name, file), name)
	id := identity{group: group{file: file}}
	id.family, id.unnamed = family(name, file)
	switch {
	case id.unnamed && start > 0:
		id.start = start
	case strings.HasSuffix(id.family, lambdas): // one from the start, so that a stack with two of them counts once
	case id.unnamed:
		id.number = name
	case isMangled && file == "":
		id.number = symtab.Signature(of.SystemName)
	case symtab.CanOverload(name, of.SystemName, file) && !strings.HasSuffix(file, ".rs"):
		id.start = start
	}
	f := b.intern(id, name)
	if f.name != name && strings.HasSuffix(file, ".rs") { // several instances of one generic function
		f.name = symtab.RustFamily(name)
	}
	if isMangled {
		f.mangled = of.SystemName
	}
	if start > 0 && (f.start == 0 || start < f.start) {
		f.start = start
	}
	return f
}

// nameless stands for all code without a name in one file, since its
// addresses mean nothing in another build.
func (b *Build) nameless(m *pprof.Mapping, p *pprof.Profile) *function {
	file := "unknown"
	if m != nil && m.File != "" {
		file, _, _ = strings.Cut(strings.TrimPrefix(path.Base(m.File), "["), "]") // [kernel.kallsyms]_text
	}
	name := "[" + file + "]"
	f := b.intern(identity{group: group{family: name}}, name)
	if m != nil && m.File == p.Mapping[0].File {
		b.program = f
	}
	return f
}

func (b *Build) intern(id identity, name string) *function {
	f := b.index[id]
	if f == nil {
		f = &function{group: id.group, name: name, lines: map[int64]*line{}}
		b.index[id] = f
		b.functions = append(b.functions, f)
	}
	return f
}

func (f *function) at(number int64) Frame {
	number = max(number, 0)
	l := f.lines[number]
	if l == nil {
		l = &line{of: f, number: number}
		f.lines[number] = l
	}
	return Frame{l}
}

// Names returns the name of the frame's function without a compiler's suffix, and its file.
func (f Frame) Names() (function, file string) { return f.line.of.name, f.line.of.file }
