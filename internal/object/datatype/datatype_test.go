package datatype_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func needLinuxCompilers(t testing.TB) {
	if runtime.GOOS != "linux" {
		t.Skip("the compilers here make no ELF files")
	}
}

func describe(a fields.Access) string {
	return strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s", a.Kind, a.Name(), a.Data, a.Unnamed)), " ")
}

// namesOf describes the accesses of each site that are not to the stack.
func namesOf(t *testing.T, exe string) map[string][]string {
	names := map[string][]string{}
	for function, list := range siteAccesses(t, exe) {
		for _, a := range list {
			if a.Unnamed != fields.StackSpill {
				names[function] = append(names[function], describe(a))
			}
		}
	}
	return names
}

// The truth test allows any name that is true. These are the ones that users should get.
func TestSpelling(t *testing.T) {
	needLinuxCompilers(t)
	for b, sites := range map[build]map[string][]string{
		gccO2: {
			"site_walk":          {"load item.next", "load item.id"},
			"site_nested":        {"load item.price.tax items"},
			"site_inlined":       {"load item.price.net"},
			"site_axpy":          {"load xs", "store ys"},
			"site_rows":          {"load table.rows.tax", "load table.weights[]"},
			"site_flexible":      {"load text.chars"},
			"site_atomic":        {"atomic meter.hits"},
			"site_globals":       {"store stats.reads stats", "load item.stock stock", "load histogram"},
			"site_global_walk":   {"load grid"},
			"site_returned":      {"load item.stock"},
			"site_union":         {"load word.as", "load type lost"},
			"site_unnamed_union": {"load word"},
			"site_bits":          {"store bits.alone", "load bits"},
			"site_container":     {"load type lost"},
			"site_either_row":    {"load type lost"},
		},
		clangO2: { // it picks one of two arrays by adding their distance
			"site_either_twin":    {"load type lost"},
			"site_either_element": {"load type lost"},
		},
		gxxO2: {
			"site_vector":   {"load shop::Item.price.tax items"},
			"site_index":    {"atomic shop::Item.sold items"},
			"site_unique":   {"load shop::Item.spare", "load shop::Item.stock"},
			"site_shelf":    {"load shop::Shelf.prices.tax", "load shop::Shelf.weights", "load shop::Shelf.weights[]"},
			"site_weights":  {"load weights"},
			"site_boxes":    {"load shop::Box<shop::Price>.value.net"},
			"site_derived":  {"load Square.green"},
			"site_shadowed": {"load Circle.id", "load Circle.Shape::id"},
			"site_virtual":  {"load Shape._vptr"},
			"site_globals":  {"atomic Tally.hits shop::tally"},
		},
		goBuild: {
			"main.site_meter": {"atomic main.meter.sent", "load main.meter.weights[]", "load main.meter.rows.tax"},
			"main.site_index": {"load main.item.stamp.updated items"},
			"main.site_plain": {"load xs", "store ys"},
		},
		rustcO: {
			"site_iter":    {"load sites::Item.price.tax items"},
			"site_walk":    {"load sites::Node.next"},
			"site_plain":   {"load weights"},
			"site_shelf":   {"load sites::Shelf.weights[]", "load sites::Item.price.tax"},
			"site_cell":    {"store sites::Item.seen"},
			"site_arc":     {"atomic sites::Tally.misses"},
			"site_rc":      {"store sites::Item.stock"},
			"site_enum":    {"load sites::Drawing.shape"},
			"site_generic": {"load sites::Slot<u32>.key slots"},
			"site_atomic":  {"atomic sites::Tally.misses sites::TALLY"},
		},
	} {
		if runtime.GOARCH != "amd64" {
			t.Skip("the instructions are those of amd64")
		}
		got := namesOf(t, b.once(t))
		for function, wanted := range sites {
			for _, want := range wanted {
				if !slices.Contains(got[function], want) {
					t.Errorf("%s: %s lacks %q: %q", b, function, want, got[function])
				}
			}
		}
	}
}

func TestACheckForNilNamesNoFieldThatTheCodeLeavesAlone(t *testing.T) {
	for _, b := range []build{goBuild, {"go", "sites", "arm64"}} {
		names := namesOf(t, b.once(t))
		for function, want := range map[string]string{"main.site_setNext": "load main.item", "main.site_setFirst": "load main.link.next", "main.site_firstIfAsked": "load main.link"} {
			isOfType := func(name string) bool { return strings.HasPrefix(name, "load main.") }
			if i := slices.IndexFunc(names[function], isOfType); i < 0 || names[function][i] != want {
				t.Errorf("%s: %s has %q, want %q first", b, function, names[function], want)
			}
		}
	}
}

func TestIdiomsNameNothingThatTheSourceDoesNot(t *testing.T) {
	for _, c := range []struct {
		build    build
		function string
		allowed  []string
	}{
		// The last eight bytes take a narrow move, which is not known from a use of that member.
		{gccO2, "site_copy_whole", []string{"load pair", "store pair", "load pair.total", "store pair.total"}},
		{clangO2, "site_copy_whole", []string{"load pair", "store pair", "load pair.total", "store pair.total"}},
		{goBuild, "main.site_copyWhole", []string{"load main.segment", "store main.segment"}},
		// Each displacement lies in the second half of the global before.
		{gccO2, "site_global_biased", []string{"load type lost"}},
	} {
		names := namesOf(t, c.build.once(t))[c.function]
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(c.allowed, name) }) {
			t.Errorf("%s: %s has %q, want only %q", c.build, c.function, names, c.allowed)
		}
	}
}

// Go puts the call for a failed bounds check right before the second copy of the loop.
func TestACallThatNeverReturnsCostsNoName(t *testing.T) {
	needLinuxCompilers(t)
	exe := filepath.Join(t.TempDir(), "matrix")
	testenv.Run(t, testenv.GoBuild("", exe, testenv.Root("examples", "matrix")))
	file := open(t, exe)
	var pcs []uint64
	for _, in := range insn.Open(file).Function(symtest.Address(t, exe, "main.main")).Insts {
		if in.Mem.Use == insn.Read && in.Mem.Index != insn.NoReg {
			pcs = append(pcs, in.Addr)
		}
	}
	var got []string
	for _, a := range accesses(t, file, pcs) {
		got = append(got, describe(a))
	}
	if !slices.Equal(got, []string{"load m", "load m"}) {
		t.Errorf("the indexed loads are %q, want one of m in each copy of sum", got)
	}
}

func TestLayout(t *testing.T) {
	needLinuxCompilers(t)
	var layouts fields.Layouts
	for _, list := range siteAccesses(t, gccO2.once(t)) {
		for _, a := range list {
			if a.Layout != nil {
				layouts.Add(a.Layout)
			}
		}
	}
	got := map[string]string{}
	for _, l := range layouts.All() {
		got[l.Name] += fmt.Sprintln(l.Language, l.Size, l.Align, l.Array, l.Fields)
	}
	// By the rules of the ABI. Each field is: path, type, offset, size, depth, bits, count.
	for name, want := range map[string]string{
		"item": "C 48 8 true [{id long int 0 8 0 0 0} {price price 8 16 0 0 0} {price.net double 8 8 1 0 0} {price.tax double 16 8 1 0 0} " +
			"{kind short int 24 2 0 0 0} {code char[10] 26 10 0 0 10} {stock int 36 4 0 0 0} {next item* 40 8 0 0 0}]\n",
		"bits": "C 16 8 false [{ready unsigned int 0 1 0 1 0} {mode unsigned int 0 1 0 3 0} {level unsigned int 0 2 0 12 0} " +
			"{alone unsigned int 2 1 0 8 0} {count long int 8 8 0 0 0}]\n",
		"meter": "C 16 8 false [{hits atomic_long 0 8 0 0 0} {misses atomic_int 8 4 0 0 0}]\n",
	} {
		if got[name] != want {
			t.Errorf("%s is\n%swant\n%s", name, got[name], want)
		}
	}
}

// The same code gets the same names, wherever and however its DWARF is kept.
func TestFormsOfDWARF(t *testing.T) {
	needLinuxCompilers(t)
	for _, c := range []struct {
		plain build
		flags string // to build it again with, if any
		after string // shell commands, in its folder
	}{
		{gccO2, "-gdwarf-4 -gsplit-dwarf", "dwp -e sites -o sites.dwp && rm *.dwo"},
		{gccO2, "-gsplit-dwarf", ""},
		{gccO2, "-gdwarf-4 -fdebug-types-section", ""},
		{gccO2, "-gdwarf64 -fdebug-types-section", ""},
		{clangO2, "-gsplit-dwarf", "llvm-dwp -e sites -o sites.dwp && rm *.dwo"},
		{gccO2, "", "objcopy --only-keep-debug --compress-debug-sections sites sites.debug && objcopy -g --add-gnu-debuglink=sites.debug sites"},
		{gxxO2, "", "cp sites twin && dwz -m shared.debug sites twin"},
	} {
		t.Run(c.plain.compiler+" "+c.flags+" "+c.after, func(t *testing.T) {
			dir := t.TempDir()
			exe := filepath.Join(dir, "sites")
			if c.flags != "" {
				build{c.plain.compiler, c.plain.source, c.plain.flags + " " + c.flags}.in(t, dir)
			} else {
				testenv.Run(t, exec.Command("cp", c.plain.once(t), exe))
			}
			shell(t, dir, c.after)
			got := namesOf(t, exe)
			for function, want := range namesOf(t, c.plain.once(t)) {
				if !slices.Equal(got[function], want) {
					t.Errorf("%s has\n%q, want\n%q", function, got[function], want)
				}
			}
		})
	}
}

// shell runs commands that are joined by &&.
func shell(t *testing.T, dir, commands string) {
	t.Helper()
	for command := range strings.SplitSeq(commands, "&&") {
		if words := strings.Fields(command); len(words) > 0 {
			testenv.Tool(t, words[0])
		}
	}
	cmd := exec.Command("sh", "-c", commands)
	cmd.Dir = dir
	testenv.Run(t, cmd)
}

// compile builds a library from sources, and returns what its sites touch.
func compile(t *testing.T, command string, sources map[string]string) map[string][]string {
	t.Helper()
	needLinuxCompilers(t)
	dir := t.TempDir()
	for name, source := range sources {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	shell(t, dir, command+" -shared -fPIC -nostdlib -o sites.so")
	return namesOf(t, filepath.Join(dir, "sites.so"))
}

func wantNames(t *testing.T, got map[string][]string, function string, want ...string) {
	t.Helper()
	if !slices.Equal(got[function], want) {
		t.Errorf("%s has %q, want %q", function, got[function], want)
	}
}

// clang describes a class only in the unit that has its vtable, and a global only where it is defined.
func TestDefinitionsInOtherUnits(t *testing.T) {
	const header = "struct Shape { virtual ~Shape(); long id, sides; }; struct Tally { long hits, misses; }; extern Tally tally;\n"
	got := compile(t, "clang++ -O2 -g -fno-rtti use.cc define.cc", map[string]string{
		"use.cc":    header + `extern "C" long site_class(Shape *s) { return s->sides; } extern "C" long site_global() { return tally.misses; }`,
		"define.cc": header + "Shape::~Shape() {} Tally tally;",
	})
	wantNames(t, got, "site_class", "load Shape.sides")
	wantNames(t, got, "site_global", "load type lost", "load Tally.misses tally") // the first is of its address
}

func TestFoldedFunctionsNameNoField(t *testing.T) {
	got := compile(t, "gcc -O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all -fno-semantic-interposition -fvisibility=protected a.c", map[string]string{
		"a.c": "struct a { long x, y; }; struct b { long v, w; }; long site_a(struct a *p) { return p->y; } long site_b(struct b *p) { return p->w; }",
	})
	wantNames(t, got, "site_a", "load type lost")
}

func TestWithoutTypesOnlyGlobalsAreNamed(t *testing.T) {
	source := map[string]string{"a.c": "static volatile long total; long site_a(long *p) { return *p; } long site_b() { return total; }"}
	for _, flags := range []string{"-g0", "-g1"} {
		got := compile(t, "gcc -O2 a.c "+flags, source)
		wantNames(t, got, "site_a", "load no debug information")
		wantNames(t, got, "site_b", "load total")
	}
}

func TestAStandardArrayHasItsLength(t *testing.T) {
	needLinuxCompilers(t)
	for _, list := range siteAccesses(t, gxxO2.once(t)) {
		for _, a := range list {
			if a.Layout == nil || !strings.HasSuffix(a.Layout.Name, "Shelf") {
				continue
			}
			i := slices.IndexFunc(a.Layout.Fields, func(f fields.Field) bool { return f.Path == "prices" })
			if i < 0 || a.Layout.Fields[i].Count != 4 {
				t.Errorf("the fields are %+v, want prices with 4 elements", a.Layout.Fields)
			}
			return
		}
	}
	t.Error("no access names a Shelf")
}
