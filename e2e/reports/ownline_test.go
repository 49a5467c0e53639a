//go:build linux

package reports

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestLibraryIsChargedToItsCaller(t *testing.T) {
	for name, c := range map[string]struct{ source, callee string }{
		"C++":  {"maps.cc", "std::map::operator[]"},
		"Rust": {"maps.rs", "BTreeMap::insert"},
		"Go":   {"gomaps/main.go", "runtime.mapassign"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := "ownline/" + c.source
			exe := testenv.Build(t, source)
			const faults = "page-faults:sa=7"
			slow, fixed := e2e.Record(t, "-e", faults, "--call-graph", "dwarf", exe), e2e.Record(t, "-e", faults, "--call-graph", "dwarf", exe, "fixed")

			var got, want []string
			rows := reportJSON(t, slow.Path).Rows
			for i, mark := range []string{"first", "second", "third"} {
				got = append(got, fmt.Sprint(filepath.Base(rows[i].File), ":", rows[i].Line))
				want = append(want, fmt.Sprint(filepath.Base(source), ":", testenv.Line(t, source, mark)))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("the top rows are %v, want %v\n%s", got, want, slow.Summary)
			}
			e2e.Matches(t, slow.Summary, `(?s)^hwprof: wrote \S+\s+Hottest lines.*`+want[0]+`.*Elapsed.*× SAV`)
			e2e.Contains(t, slow.Summary, "fill  in "+c.callee)
			if leaf := reportJSON(t, "--charge", "leaf", slow.Path).Rows[0]; filepath.Base(leaf.File) == filepath.Base(source) {
				t.Errorf("the top leaf is %+v, want one of the library", leaf)
			}

			for _, flag := range []string{"--cum=false", "--cum"} {
				for sign, paths := range map[float64][2]string{-1: {slow.Path, fixed.Path}, 1: {fixed.Path, slow.Path}} {
					rows := diffOf(t, "", flag, "--by", "function", paths[0], paths[1]).Rows
					i := slices.IndexFunc(rows, func(r diffRow) bool { return strings.HasSuffix(r.Function, "fill") })
					if i < 0 || sign*(rows[i].New-rows[i].Base) < 0.8*max(rows[i].New, rows[i].Base) {
						t.Errorf("with %s, fill does not change by a factor of five with the sign %v: %+v", flag, sign, rows)
					}
				}
			}
		})
	}
}

func TestAdviceFitsTheBuild(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		flags  []string
		advice string
	}{
		"static":     {"ownline/maps.cc", []string{"-static"}, ""},
		"C++ no -g":  {"ownline/maps.cc", []string{"-g0"}, "maps has no source lines; build it with -g"},
		"Rust no -g": {"ownline/maps.rs", []string{"-Cstrip=debuginfo"}, "debug = true"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			said := e2e.Unwrapped(e2e.Record(t, "-e", "page-faults:sa=7", "--call-graph", "dwarf", testenv.Build(t, c.source, c.flags...)).Summary)
			e2e.Contains(t, said, c.advice)
			if c.advice == "" && strings.Contains(said, "source lines") {
				t.Errorf("a build with -g gets advice: %s", said)
			}
		})
	}
}

func TestAdviceForARunningJVM(t *testing.T) {
	t.Parallel()
	const source = `class Hot { public static void main(String[] a) { System.out.println(); for (long x = 1; x != 0; ) x = x * 31 | 1; } }`
	java := exec.Command(testenv.Tool(t, "java"), "-Xint", "-XX:+UseSerialGC", "Hot.java")
	java.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(java.Dir, "Hot.java"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	started, err := java.StdoutPipe()
	if err == nil {
		err = java.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = java.Process.Kill()
		_ = java.Wait()
	}()
	if _, err := bufio.NewReader(started).ReadString('\n'); err != nil {
		testenv.Missing(t, "a JDK")
	}
	pid := fmt.Sprint(java.Process.Pid)
	r := e2e.Record(t, "-e", "cpu-clock", "--duration", "500ms", "-p", pid)
	e2e.Contains(t, e2e.Unwrapped(r.Summary), "jcmd "+pid+" Compiler.perfmap", "-XX:+PreserveFramePointer")
	if listing := e2e.Hwprof(t, "", "report", "--source", "-n", "1", r.Path).Stdout; strings.Contains(e2e.Unwrapped(listing), "with -g") {
		t.Errorf("generated code gets a compiler's flag:\n%s", listing)
	}
}
