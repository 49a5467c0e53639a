//go:build linux

package symbols

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMovedTextKeepsItsNames(t *testing.T) {
	const compile = "gcc -O1 -g -fno-omit-frame-pointer"
	library := buildSymbols(t, "moved.c", compile+" -shared -fPIC -Wl,-Bsymbolic")
	user := filepath.Join(t.TempDir(), "user")
	testenv.Run(t, exec.Command("gcc", "-o", user, library))
	for name, exe := range map[string]string{
		"executable": buildSymbols(t, "moved.c", compile), "lld": buildSymbols(t, "moved.c", compile+" -fuse-ld=lld"), "library": user,
	} {
		for _, how := range []string{"mremap", "memfd"} {
			t.Run(name+" "+how, func(t *testing.T) {
				r := e2e.Record(t, "-e", eachFault, exe, how)
				e2e.Near(t, "faults in hot", r.Sum(t, "page-faults", e2e.In("hot")), 301, 1)
			})
		}
		if name == "library" {
			continue
		}
		t.Run(name+" attached after the move", func(t *testing.T) {
			program := exec.Command(exe, "mremap", "wait")
			moved, _ := program.StdoutPipe()
			if err := program.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { _, _ = program.Process.Kill(), program.Wait() }()
			_, _ = bufio.NewReader(moved).ReadString('\n')
			r := e2e.Record(t, "-e", eachFault, "-p", strconv.Itoa(program.Process.Pid), "--duration", "500ms")
			hot, all := r.Sum(t, "samples", e2e.In("hot")), r.Sum(t, "samples", e2e.Everywhere)
			if hot == 0 || hot < all-10 {
				t.Errorf("%d of %d faults are in hot\n%s", hot, all, r.Summary)
			}
		})
	}
}

func TestJITCodeInAnyFile(t *testing.T) {
	exe := testenv.BuildOnce(t, "symbols/jitfile.c", "-ldl")
	for _, arguments := range []string{"memfd codebuf", "memfd jit-cache", "unlinked-before code", "unlinked-after code", "kept code"} {
		t.Run(arguments, func(t *testing.T) {
			dir := t.TempDir()
			r := recordScript(t, dir, exe+" "+arguments+" >pid")
			removeJITMap(dir)
			e2e.Near(t, "faults in generated code", r.Sum(t, "page-faults", e2e.In("generated")), 301, 1)
			if said := warningsAbout(r, "no names"); said != nil {
				t.Errorf("named code has the warning %s", said)
			}
		})
	}
	t.Run("where a library was", func(t *testing.T) {
		dir := buildKnown(t, "gcc -O2 -g -shared -fPIC -DMAIN=known -o closed.so $c")
		r := recordScript(t, dir, exe+" closed ./closed.so")
		anonymous := func(s *pprofile.Sample) bool {
			return s.Location[0].Mapping != nil && s.Location[0].Mapping.File == "//anon" && len(s.Location[0].Line) == 0
		}
		e2e.Near(t, "faults in unnamed code", r.Sum(t, "page-faults", anonymous), 301, 1)
	})
}

// perfIn runs a script of perf commands in a new folder, which also has perf's cache, and imports its perf.data.
func perfIn(t *testing.T, script string) e2e.Recording {
	t.Helper()
	testenv.Sampling(t)
	testenv.Tool(t, "perf")
	dir := t.TempDir()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PERF_BUILDID_DIR="+dir+"/cache", "HOME="+dir, "DEBUGINFOD_URLS=")
	testenv.Run(t, cmd)
	return e2e.Open(t, dir+"/hwprof.pb.gz", e2e.Hwprof(t, dir, "import", "perf.data").Stderr)
}

func TestImportNamesTheVDSOWithoutABuildID(t *testing.T) {
	r := perfIn(t, "perf record -q -o perf.data --buildid-mmap -e cpu-clock:u -c 100000 "+testenv.Build(t, "symbols/clock.c"))
	named := r.Sum(t, "samples", func(s *pprofile.Sample) bool {
		m, lines := s.Location[0].Mapping, s.Location[0].Line
		return m != nil && m.File == "[vdso]" && len(lines) > 0 && strings.HasSuffix(lines[0].Function.Name, "clock_gettime")
	})
	if named == 0 {
		t.Errorf("no sample is in the vDSO's clock_gettime\n%s", r.Summary)
	}
}

// The script gets its name from a literal: for a path that it has put together, Node 20 at times dumps freed memory.
func TestImportHasLinesOfInjectedJITCode(t *testing.T) {
	testenv.Tool(t, "node")
	r := perfIn(t, `printf 'function hot() {\n  let x = 1;\n  for (let i = 0; i < 3e7; i++) x = (x * 31 + i) | 0;\n  return x;\n}\nhot();\n' >hot.js
		perf record -q -N -k mono -F 2000 -e cpu-clock:u -o raw.data node --perf-prof -e 'vm.runInThisContext(fs.readFileSync("hot.js", "utf8"), "hot.js")'
		perf inject --jit -i raw.data -o perf.data`)
	inLoop := r.Sum(t, "samples", func(s *pprofile.Sample) bool {
		lines := s.Location[0].Line
		return len(lines) > 0 && filepath.Base(lines[0].Function.Filename) == "hot.js" && lines[0].Line == 3
	})
	if inLoop == 0 {
		t.Errorf("no sample is at hot.js:3\n%s", r.Summary)
	}
}
