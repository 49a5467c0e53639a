//go:build linux

package symbols

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// buildSymbols builds a program of testdata/symbols with a compiler's command line.
func buildSymbols(t *testing.T, source, compile string) string {
	t.Helper()
	words := strings.Fields(compile)
	for _, word := range words {
		if linker, ok := strings.CutPrefix(word, "-fuse-ld="); ok {
			testenv.Tool(t, "ld."+linker)
		}
	}
	exe := filepath.Join(t.TempDir(), "app")
	testenv.Run(t, exec.Command(testenv.Tool(t, words[0]), append(words[1:], "-o", exe, testenv.Root("testdata/symbols", source))...))
	return exe
}

// functionOf returns the name of the row of report --by function that has about so many page faults.
func functionOf(t *testing.T, r e2e.Recording) func(faults float64) string {
	t.Helper()
	out := e2e.Hwprof(t, "", "report", "--json", "--by", "function", r.Path)
	report := e2e.Decode[struct {
		Rows []struct {
			Function string
			Values   map[string]struct{ Estimate float64 }
		}
	}](t, out.Stdout)
	return func(faults float64) string {
		var names []string
		for _, row := range report.Rows {
			// Its first use of its code or its stack can add a few.
			extra := row.Values["page-faults"].Estimate - faults
			if extra >= 0 && extra <= 3+faults/50 {
				names = append(names, row.Function)
			}
		}
		if len(names) == 0 {
			t.Errorf("no row has %v faults:\n%s", faults, r.Summary)
		}
		return strings.Join(names, "\n")
	}
}

func TestFoldedCodeHasAllItsNames(t *testing.T) {
	const icf, debug = " -O1 -ffunction-sections -Wl,--icf=all", " -g -DSTRONG_ALIAS"
	for _, compile := range []string{
		"clang -fuse-ld=lld" + icf + debug, "gcc -fuse-ld=gold" + icf + debug, "gcc -fuse-ld=mold" + icf + debug,
		"clang -fuse-ld=lld" + icf, "gcc -fuse-ld=gold" + icf, "gcc -fuse-ld=mold" + icf,
		"gcc -O2 -DLINKAGE=static" + debug, "gcc -O2 -DLINKAGE=static -DSTRONG_ALIAS",
	} {
		t.Run(compile, func(t *testing.T) {
			nameOf := functionOf(t, e2e.Record(t, "-e", eachFault, buildSymbols(t, "folded.c", compile)))
			// mold drops the weak binding, so there only DWARF tells an alias from a folded function.
			canTell := compile != "gcc -fuse-ld=mold"+icf
			if nameOf(300) != "never_called or really_hot" || canTell && nameOf(200) != "stands_alone" {
				t.Errorf("the folded code is %q, and that with aliases %q", nameOf(300), nameOf(200))
			}
		})
	}
}

func TestOneRowIsOneFunction(t *testing.T) {
	for compile, want := range map[string]map[float64]string{
		"g++ -O2 -g -fopenmp": {
			100: "f(int)", 200: "f(double)", 300: "g (line 7)", 400: "g (line 8)", 500: "(line 11)", 600: "(line 12)",
			700: "step", 800: "step._omp_fn.", 900: "step._omp_fn.", 1000: "step._omp_fn.",
		},
		"g++ -O2 -fopenmp": {100: "f(int)", 200: "f(double)", 800: "step._omp_fn.", 900: "step._omp_fn.", 1000: "step._omp_fn."},
		"clang++ -O2 -g -fopenmp": {
			100: "f(int)", 200: "f(double)", 300: "g (line 7)", 400: "g (line 8)", 500: "lambdas", 600: "lambdas",
			700: "step", 800: "omp_outlined", 900: "omp_", 1000: "omp_outlined",
		},
	} {
		t.Run(compile, func(t *testing.T) {
			nameOf := functionOf(t, e2e.Record(t, "-e", eachFault, buildSymbols(t, "overloads.cc", compile)))
			for faults, name := range want {
				e2e.Contains(t, nameOf(faults), name)
			}
		})
	}
}

func TestDiffKeepsOverloadsApart(t *testing.T) {
	for _, flags := range []string{"-O2 -g", "-O2"} {
		dir := buildKnown(t, `cp ${c%/*}/overloads.cc ${c%/*}/pages.h .; g++ `+flags+` -o base overloads.cc`)
		base := e2e.Record(t, "-e", eachFault, dir+"/base")
		edit := exec.Command("sh", "-ec", `sed -i -e '1a // Moved down.' -e 's/TOUCH(200)/TOUCH(2000)/' overloads.cc; g++ `+flags+` -o new overloads.cc`)
		edit.Dir = dir
		testenv.Run(t, edit)
		got := map[string]diffOfFunction{}
		for _, row := range diffByFunction(t, base.Path, e2e.Record(t, "-e", eachFault, dir+"/new").Path) {
			got[row.Function] = row
		}
		e2e.Near(t, flags+": f(double) before", got["f(double)"].Base, 201, 1)
		e2e.Near(t, flags+": f(double) after", got["f(double)"].New, 2001, 1)
		e2e.Near(t, flags+": f(int) before", got["f(int)"].Base, 101, 1)
		e2e.Near(t, flags+": f(int) after", got["f(int)"].New, 101, 1)
	}
}

func TestDiffNamesLambdasAsReportDoes(t *testing.T) {
	dir := buildKnown(t, `cp ${c%/*}/overloads.cc ${c%/*}/pages.h .; g++ -O2 -g -o base overloads.cc`)
	base := e2e.Record(t, "-e", eachFault, dir+"/base")
	for _, flags := range []string{"-O2", "-O0"} { // inlined, and not
		edit := exec.Command("sh", "-ec", `sed -e '1a // Moved down.' -e 's/TOUCH(600)/TOUCH(6000)/' -i overloads.cc
			g++ -g `+flags+` -o new overloads.cc`)
		edit.Dir = dir
		testenv.Run(t, edit)
		next := e2e.Record(t, "-e", eachFault, dir+"/new")
		got := map[string]diffOfFunction{}
		for _, row := range diffByFunction(t, base.Path, next.Path) {
			got[row.Function] = row
		}
		nameOf := functionOf(t, next)
		e2e.Near(t, flags+": the first lambda before", got[nameOf(500)].Base, 500, 3)
		e2e.Near(t, flags+": the first lambda after", got[nameOf(500)].New, 500, 3)
		e2e.Near(t, flags+": the second lambda before", got[nameOf(6000)].Base, 600, 3)
		e2e.Near(t, flags+": the second lambda after", got[nameOf(6000)].New, 6000, 3)
	}
}

type diffOfFunction struct {
	Function  string
	Base, New float64
}

func diffByFunction(t *testing.T, base, next string) []diffOfFunction {
	t.Helper()
	return e2e.Decode[struct{ Rows []diffOfFunction }](t, e2e.Hwprof(t, "", "diff", "--json", "--by", "function", base, next).Stdout).Rows
}

func TestRustManglings(t *testing.T) {
	t.Setenv("RUSTC_BOOTSTRAP", "1") // the legacy scheme can be asked for only as an unstable option
	var paths []string
	for _, scheme := range []string{"legacy", "v0"} {
		exe := buildSymbols(t, "impls.rs", "rustc -O -g -Zunstable-options -Csymbol-mangling-version="+scheme)
		r := e2e.Record(t, "-e", eachFault, exe)
		paths = append(paths, r.Path)
		nameOf := functionOf(t, r)
		e2e.Contains(t, nameOf(1000), "<impls::Circle<f32> as impls::Shape>::area")
		e2e.Contains(t, nameOf(2000), "<impls::Circle<u8> as impls::Shape>::area")
		e2e.Contains(t, nameOf(3000), "impls::main::{")
		e2e.Contains(t, nameOf(4000), "impls::main::{")
	}
	rows := diffByFunction(t, paths[0], paths[1])
	paired := 0
	for _, row := range rows {
		if strings.HasSuffix(row.Function, "::area") || strings.HasPrefix(row.Function, "impls::main::{") {
			e2e.Near(t, "faults of "+row.Function+" under v0", row.New, row.Base, 10)
			paired++
		}
	}
	if paired != 4 {
		t.Errorf("two impls and two closures are %d rows: %+v", paired, rows)
	}
}

func TestAssemblyWithoutSizeOrUnwindTable(t *testing.T) {
	dir := buildKnown(t, `cat >app.c <<-E
		#include <string.h>
		#include "${c%/*}/pages.h"
		NOINLINE void fill(void) { char *p = fresh(300); memset(p, 1, 300 * 4096); asm volatile("" ::"r"(p) : "memory"); }
		int main(void) { fill(); }
		E
		`+testenv.Tool(t, "musl-gcc")+" -O2 -g -fno-omit-frame-pointer -o app app.c")
	r := e2e.Record(t, "-e", eachFault, dir+"/app")
	e2e.Near(t, "faults in memset", r.Sum(t, "page-faults", e2e.In("memset")), 302, 3)
	e2e.Near(t, "faults under fill", r.Sum(t, "page-faults", e2e.Under("fill")), 302, 3)
}
