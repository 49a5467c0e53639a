package datatype_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/datatype"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// A build is a way to compile a program in testdata. For Go, flags is the architecture.
type build struct{ compiler, source, flags string }

var (
	gccO0   = build{"gcc", "sites.c", "-O0"}
	gccO2   = build{"gcc", "sites.c", "-O2"}
	clangO2 = build{"clang", "sites.c", "-O2"}
	gxxO2   = build{"g++", "sites.cpp", "-O2"}
	goBuild = build{"go", "sites", ""}
	rustcO  = build{"rustc", "sites.rs", "-O"}
)

func (b build) String() string { return strings.TrimSpace(b.compiler + " " + b.flags) }

// in compiles the program in a folder, and returns its path.
func (b build) in(t testing.TB, dir string) string {
	t.Helper()
	source, err := filepath.Abs(filepath.Join("testdata", b.source))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(source); err != nil { // also tells the test cache about the file
		t.Fatal(err)
	}
	exe := filepath.Join(dir, "sites")
	cmd := testenv.GoBuild(b.flags, exe, source)
	if b.compiler != "go" {
		cmd = exec.Command(testenv.Tool(t, b.compiler), append([]string{"-g", "-o", exe, source}, strings.Fields(b.flags)...)...)
		cmd.Dir = dir
	}
	testenv.Run(t, cmd)
	return exe
}

var (
	built    = map[build]string{}
	buildDir string
)

// once is in for tests that share the program, and leave it as it is.
func (b build) once(t testing.TB) string {
	t.Helper()
	if built[b] == "" {
		dir, err := os.MkdirTemp(buildDir, "") //nolint:usetesting // it outlasts the test
		if err != nil {
			t.Fatal(err)
		}
		built[b] = b.in(t, dir)
	}
	return built[b]
}

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "datatype"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

func open(t testing.TB, path string) *symfile.File {
	symbols := symfile.New(symfile.Options{})
	t.Cleanup(func() { _ = symbols.Close() })
	return symbols.Open(symfile.Mapping{Path: path})
}

func accesses(t testing.TB, file *symfile.File, pcs []uint64) []fields.Access {
	t.Helper()
	list, err := datatype.Accesses(file, pcs)
	if err != nil {
		t.Error(err)
	}
	return list
}

// siteInstructions returns the address of each instruction in the functions called site_…, and its function.
func siteInstructions(t testing.TB, exe string) (pcs []uint64, functions []string) {
	t.Helper()
	code := insn.Open(open(t, exe))
	for _, symbol := range symtest.Functions(t, exe) {
		if !strings.Contains(symbol.Name, "site_") {
			continue
		}
		for _, in := range code.Function(symbol.Value).Insts {
			pcs, functions = append(pcs, in.Addr), append(functions, symbol.Name)
		}
	}
	return pcs, functions
}

// siteAccesses returns what the instructions of each site touch.
func siteAccesses(t testing.TB, exe string) map[string][]fields.Access {
	t.Helper()
	pcs, functions := siteInstructions(t, exe)
	byFunction := map[string][]fields.Access{}
	for i, a := range accesses(t, open(t, exe), pcs) {
		if a.Kind != "" {
			byFunction[functions[i]] = append(byFunction[functions[i]], a)
		}
	}
	return byFunction
}
