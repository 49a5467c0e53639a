package align

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/profile"
)

// A hit is a sampled line.
type hit struct {
	function, file       string
	start, line, samples int64
}

// buildOf returns a build and the frame of each hit. Files in sources get fingerprints.
func buildOf(sources map[string][]string, hits ...hit) (*Build, []Frame) {
	p := &profile.Profile{Pprof: &pprof.Profile{SampleType: []*pprof.ValueType{{Type: schema.Samples}}}}
	named := map[string]map[int64]bool{}
	for i, h := range hits {
		function := &pprof.Function{ID: uint64(i + 1), Name: h.function, Filename: h.file, StartLine: h.start}
		location := &pprof.Location{ID: uint64(i + 1), Line: []pprof.Line{{Function: function, Line: h.line}}}
		p.Pprof.Function, p.Pprof.Location = append(p.Pprof.Function, function), append(p.Pprof.Location, location)
		p.Pprof.Sample = append(p.Pprof.Sample, &pprof.Sample{Location: []*pprof.Location{location}, Value: []int64{h.samples}})
		if named[h.file] == nil {
			named[h.file] = map[int64]bool{}
		}
		named[h.file][h.line], named[h.file][h.start] = true, true
	}
	set := source.Fingerprints{}
	for path, lines := range sources {
		set[path] = source.NewFingerprint([]byte(strings.Join(lines, "\n")), named[path])
	}
	set.Store(p)
	b := NewBuild()
	framesAt := b.Add(p)
	var frames []Frame
	for _, location := range p.Pprof.Location {
		frames = append(frames, framesAt(location)[0])
	}
	return b, frames
}

// partners returns, for each hit in base, the index of the hit in next that has its place, or -1.
func partners(sources map[string][]string, base, next []hit) (indexes []int) {
	a, framesA := buildOf(sources, base...)
	b, framesB := buildOf(sources, next...)
	Match(a, b)
	places := map[Place]int{}
	for i, frame := range framesB {
		places[frame.Place()] = i + 1
	}
	for _, frame := range framesA {
		indexes = append(indexes, places[frame.Place()]-1)
	}
	return indexes
}

func TestNamesOfOneFunction(t *testing.T) {
	for _, c := range []struct {
		a, b, file string
		same       bool
	}{
		{"walk", "walk.isra.0", "a.c", true},
		{"walk.constprop.1", "walk.part.0.constprop.0.cold", "a.c", true},
		{"walk.lto_priv.0", "walk.llvm.8812345678901", "a.c", true},
		{"ns::walk", "ns::walk [clone .isra.0] [clone .cold]", "a.cc", true},
		{"walk", "walk.cold.1", "", true},
		{"main._omp_fn.0", "main._omp_fn.2", "a.c", true},
		{"app::walk::h0123456789abcdef", "app::walk::hfedcba9876543210", "a.rs", true},
		{"app[1a2b3c4d5e6f7a8b]::walk::{closure#0}", "app[ffeeddccbbaa9988]::walk::{closure#1}", "a.rs", true},
		{"(anonymous namespace)::hot()::{lambda()#2}::operator()", "hot::{unnamed}::operator()", "a.cc", true},
		{"main::$_0::operator()", "main::$_3::operator()", "a.cc", true},
		{"run(void (*)(int)) const::{lambda(int)#1}::operator()", "run::{unnamed}::operator()", "a.cc", true},
		{"shop::Cart::total()::{lambda(long)#3}::operator()", "total::{unnamed}::operator()", "a.cc", true},
		{"(anonymous namespace)::{unnamed}::operator()", "(anonymous namespace)::$_0::operator()", "a.cc", true},
		{"{lambda()#1}::operator()", "$_0::operator()", "a.cc", true},
		{"A::run()::{lambda()#1}::operator()", "B::run()::{lambda()#1}::operator()", "", false},
		{"hot(int)::Local::run", "hot::Local::run", "a.cc", true},
		{"step.omp_outlined", "step.omp_outlined.2", "a.cc", true},
		{"app::walk::{{closure}}", "app::walk::{closure#1}", "a.rs", true},
		{"app::Grid<T>::get", "app::Grid<u8>::get", "a.rs", true},
		{"core::iter::range::<impl core::Iterator for core::Range<A>>::next", "<core::Range<u8> as core::Iterator>::next", "a.rs", true},
		{"core::slice::<impl [T]>::iter", "<[T]>::iter", "a.rs", true},
		{"<app::A as app::Shape>::area", "<app::B as app::Shape>::area", "a.rs", false},
		{"step._omp_fn.0", "step", "a.cc", false},
		{"main.run.func1", "main.run.func2", "a.go", true},
		{"main.run.func1.2", "main.main.run.func3.func4", "a.go", true},
		{"a.b/c.(*T[...]).Run.gowrap1", "a.b/c.(*T[...]).Run.gowrap2", "a.go", true},
		{"main.run-range1", "main.run-range2", "a.go", true},
		{"main.init.0", "main.init.1", "a.go", true},
		{"main.cold", "main.part", "a.go", false},
		{"main.step1", "main.step2", "a.go", false},
		{"main.func1", "main.func2", "a.go", false},
		{"main.run.func1", "main.run", "a.go", false},
		{"main.run.func1", "main.walk.func1", "a.go", false},
		{"walk", "walk2", "a.c", false},
		{"A::operator()", "B::operator()", "a.cc", false},
	} {
		got := partners(nil, []hit{{c.a, c.file, 10, 12, 100}}, []hit{{c.b, c.file, 30, 32, 100}})
		if same := got[0] == 0; same != c.same {
			t.Errorf("%s and %s: paired = %v", c.a, c.b, same)
		}
	}
}

// Without first lines, all of a function's inlined lambdas have one name. They must not pair with just one of the other build's.
func TestLambdasWithoutFirstLinesCountAsOne(t *testing.T) {
	const name = "main::{unnamed}::operator()"
	for _, start := range []int64{0, 1} {
		base := []hit{{name, "a.cc", 11 * start, 12, 100}, {name, "a.cc", 21 * start, 22, 100}}
		got := partners(nil, base, []hit{{name, "a.cc", 11, 12, 100}, {name, "a.cc", 21, 22, 100}})
		if !slices.Equal(got, []int{0, 1}) {
			t.Errorf("with first lines × %d, the partners are %v", start, got)
		}
	}
}

// A module or package is named after its file or folder. Only the text shows that it was renamed, not replaced.
func TestRenamedModule(t *testing.T) {
	for _, c := range []struct{ a, b, fileA, fileB string }{
		{"slow::walk", "fast::walk", "slow.rs", "fast.rs"},
		{"v1::grid::walk::{closure#0}", "v2::grid::walk::{closure#1}", "v1/grid.rs", "v2/grid.rs"},
		{"<v1::Grid as core::ops::Drop>::drop", "<v2::Grid as core::ops::Drop>::drop", "v1/main.rs", "v2/main.rs"},
		{"a.org/old.(*Grid[...]).Walk", "a.org/new.(*Grid[...]).Walk", "old/grid.go", "new/grid.go"},
	} {
		edited := slices.Replace(statements(0, 30), 4, 5, "other();")
		for want, text := range map[int][]string{0: edited, -1: statements(100, 130)} {
			sources := map[string][]string{c.fileA: statements(0, 30), c.fileB: text}
			if got := partners(sources, []hit{{c.a, c.fileA, 2, 6, 100}}, []hit{{c.b, c.fileB, 2, 6, 100}}); got[0] != want {
				t.Errorf("%s and %s: the partner is %d, want %d", c.a, c.b, got[0], want)
			}
		}
	}
}

func TestOneFileFromTwoFolders(t *testing.T) {
	sources := map[string][]string{"x/a.c": statements(0, 9), "y/a.c": statements(0, 9), "z/a.c": statements(0, 9)}
	got := partners(sources, []hit{{"f", "x/a.c", 1, 2, 50}, {"f", "y/a.c", 1, 2, 50}}, []hit{{"f", "z/a.c", 1, 2, 100}})
	if !slices.Equal(got, []int{0, 0}) {
		t.Errorf("partners are %v", got)
	}
}

// A linker can be told to give every build the same id.
func TestFixedBuildID(t *testing.T) {
	a, before := buildOf(nil, hit{"f", "a.c", 1, 2, 50})
	b, after := buildOf(nil, hit{"f", "a.c", 21, 22, 50})
	a.functions[0].buildID, b.functions[0].buildID = "b1d", "b1d"
	if Match(a, b); before[0].Place() != after[0].Place() {
		t.Errorf("%+v is not %+v", before[0].Place(), after[0].Place())
	}
}

func TestCodeWithoutNames(t *testing.T) {
	placesOf := func(base, next []string) (names []string) {
		var builds [2]*Build
		var frames []Frame
		for n, files := range [2][]string{base, next} {
			p := &pprof.Profile{}
			for _, file := range files {
				p.Mapping = append(p.Mapping, &pprof.Mapping{File: file})
			}
			builds[n] = NewBuild()
			framesAt := builds[n].Add(&profile.Profile{Pprof: p})
			for _, m := range p.Mapping {
				frames = append(frames, framesAt(&pprof.Location{Mapping: m, Address: uint64(n)})...)
			}
		}
		Match(builds[0], builds[1])
		for _, frame := range frames {
			names = append(names, frame.Place().Name)
		}
		return names
	}
	if got := fmt.Sprint(placesOf([]string{"/a/slow", "/lib/libz.so"}, []string{"/b/fast", "/usr/lib/libz.so"})); got != "[[fast] [libz.so] [fast] [libz.so]]" {
		t.Errorf("a renamed program: %s", got)
	}
	// In a recording of a whole machine, any file may come first.
	if got := fmt.Sprint(placesOf([]string{"sshd", "[vdso]_x"}, []string{"[vdso]", "sshd"})); got != "[[sshd] [vdso] [vdso] [sshd]]" {
		t.Errorf("two orders: %s", got)
	}
}

func TestPairFiles(t *testing.T) {
	got := pairFiles(
		[]string{"/old/net/util.c", "/old/disk/util.c", "/old/main.c", "/old/gone.c", "/usr/include/stdio.h", `C:\old\win.c`},
		[]string{"/ci/7/disk/util.c", "/ci/7/net/util.c", "main.c", "/ci/7/added.c", "/usr/include/stdio.h", "/ci/7/stdio.h", "/ci/win.c"})
	want := map[string]string{
		"/old/net/util.c": "/ci/7/net/util.c", "/old/disk/util.c": "/ci/7/disk/util.c", "/old/main.c": "main.c",
		"/usr/include/stdio.h": "/usr/include/stdio.h", `C:\old\win.c`: "/ci/win.c",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func statements(from, to int) (lines []string) {
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprintf("step%d();", i))
	}
	return lines
}

func TestCases(t *testing.T) {
	in := func(file string, start int64, lines ...int64) (hits []hit) {
		for _, line := range lines {
			hits = append(hits, hit{"f", file, start, line, 500})
		}
		return hits
	}
	text := strings.Fields
	for name, c := range map[string]struct {
		old, new   []string
		base, next []hit
		want       []int
	}{
		"an edited line between inserted ones": {
			text("f(){ a; b(1); c; }"), text("f(){ a; x; b(2); y; z; c; }"), in("old/a.c", 1, 2, 3, 4), in("new/a.c", 1, 2, 4, 7), []int{0, 1, 2},
		},
		"work that moved to the next line": {
			text("f(){ a; b; }"), text("// f(){ a; b; }"), in("old/a.c", 1, 2), in("new/a.c", 2, 4), []int{-1},
		},
		"a statement that moved down": {
			text("f(){ a; b; c; d; }"), text("f(){ b; c; d; a; }"), in("old/a.c", 1, 2, 3), in("new/a.c", 1, 2, 5), []int{1, 0},
		},
		"equal lines, of which each build sampled another": {
			text("f(){ a; a; a; }"), text("f(){ // a; a; a; }"), in("old/a.c", 1, 2, 3), in("new/a.c", 1, 4, 5), []int{-1, 0},
		},
		"one of two equal loops removed": {
			text("f(){ for; a; n=4; for; a; end; }"), text("f(){ for; a; end; }"),
			[]hit{{"f", "old/a.c", 1, 3, 200}, {"f", "old/a.c", 1, 6, 400}}, []hit{{"f", "new/a.c", 1, 3, 200}}, []int{0, -1},
		},
		"far ends of a long function": {
			statements(0, 300), statements(0, 301), in("old/a.c", 1, 100), in("new/a.c", 1, 200), []int{-1},
		},
		"a renamed file": {
			nil, nil, in("old/slow.c", 1, 2), in("new/fast.c", 5, 6), []int{0},
		},
		"no source, and lines inserted inside": {
			nil, nil, in("old/a.c", 10, 11, 12, 15, 16), in("new/a.c", 30, 31, 32, 55, 56), []int{0, 1, 2, 3},
		},
		"no source, and two lines that traded work": {
			nil, nil,
			[]hit{{"f", "a.c", 1, 3, 900}, {"f", "a.c", 1, 5, 100}}, []hit{{"f", "a.c", 1, 3, 100}, {"f", "a.c", 1, 5, 900}}, []int{0, 1},
		},
		"static functions of one name": {
			nil, nil,
			[]hit{{"init", "old/a.c", 1, 2, 50}, {"g", "old/b.c", 5, 6, 50}}, []hit{{"init", "new/b.c", 1, 2, 50}, {"h", "new/a.c", 5, 6, 50}}, []int{-1, -1},
		},
		"a build without lines": {
			nil, nil, in("old/a.c", 1, 2, 3), []hit{{"f", "", 0, 0, 1000}}, []int{0, 0},
		},
		"a closure inserted before another, without source": {
			nil, nil,
			[]hit{{"main.f.func1", "a.go", 10, 11, 900}}, []hit{{"main.f.func1", "a.go", 10, 11, 40}, {"main.f.func2", "a.go", 14, 15, 900}}, []int{1},
		},
	} {
		sources := map[string][]string{}
		if c.old != nil {
			sources["old/a.c"], sources["new/a.c"] = c.old, c.new
		}
		if got := partners(sources, c.base, c.next); !slices.Equal(got, c.want) {
			t.Errorf("%s: partners are %v, want %v", name, got, c.want)
		}
	}
}

// Comments anywhere move no line to another, however alike the lines are and whichever were sampled.
func TestCommentsChangeNothing(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		old := append([]string{"f() {"}, rapid.SliceOfN(rapid.SampledFrom([]string{"}", "i++;", "sum += a[i];", "if (x) {", "g();"}), 1, 16).Draw(t, "body")...)
		var edited []string
		var base, next []hit
		var start int64
		var want []int
		for i, line := range old {
			edited = append(edited, slices.Repeat([]string{"// note"}, rapid.IntRange(0, 20).Draw(t, "comments"))...)
			edited = append(edited, "\t"+line)
			if i == 0 {
				start = int64(len(edited))
			}
			before, after := rapid.Int64Range(0, 2).Draw(t, "before"), rapid.Int64Range(0, 2).Draw(t, "after")
			if after > 0 {
				next = append(next, hit{"f", "new/a.c", start, int64(len(edited)), after * after * after * 5})
			}
			if before > 0 {
				base, want = append(base, hit{"f", "old/a.c", 1, int64(i + 1), before * before * before * 5}), append(want, -1)
				if after > 0 {
					want[len(want)-1] = len(next) - 1
				}
			}
		}
		if got := partners(map[string][]string{"old/a.c": old, "new/a.c": edited}, base, next); !slices.Equal(got, want) {
			t.Fatalf("partners are %v, want %v", got, want)
		}
	})
}

// A function too long for one table is lined up in pieces.
func TestLongFunction(t *testing.T) {
	const lines, inserted = 6000, 700
	old := statements(0, lines)
	edited := slices.Insert(slices.Clone(old), 10, statements(lines, lines+inserted)...)
	var base, next []hit
	for line := int64(11); line <= lines; line += 5 {
		base, next = append(base, hit{"f", "old/a.c", 1, line, 20}), append(next, hit{"f", "new/a.c", 1, line + inserted, 20})
	}
	for i, partner := range partners(map[string][]string{"old/a.c": old, "new/a.c": edited}, base, next) {
		if partner != i {
			t.Fatalf("line %d has partner %d, want %d", base[i].line, partner, i)
		}
	}
}
