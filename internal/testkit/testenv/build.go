package testenv

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Run runs a command that must succeed, and returns its standard output.
func Run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// Build compiles a program in the repository's testdata folder with debug
// information and frame pointers, and returns its path. source is a .c, .cc
// or .rs file, or a Go folder's main.go. Flags follow the usual ones.
func Build(t testing.TB, source string, flags ...string) string {
	t.Helper()
	return buildIn(t, t.TempDir(), source, flags)
}

// BuildOnce is Build for a program that tests share, and so must leave as it is.
func BuildOnce(t testing.TB, source string, flags ...string) string {
	t.Helper()
	programs.Lock()
	defer programs.Unlock()
	key := fmt.Sprint(source, flags)
	if programs.paths[key] == "" {
		dir := filepath.Join(scratch, fmt.Sprint("program", len(programs.paths)))
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		programs.paths[key] = buildIn(t, dir, source, flags)
	}
	return programs.paths[key]
}

var programs = struct {
	sync.Mutex
	paths map[string]string
}{paths: map[string]string{}}

func buildIn(t testing.TB, dir, source string, flags []string) string {
	t.Helper()
	path := Root("testdata", source)
	if _, err := os.Stat(path); err != nil { // also tells the test cache about the file
		t.Fatal(err)
	}
	name, _, _ := strings.Cut(strings.TrimSuffix(source, "/main.go"), ".")
	exe := filepath.Join(dir, filepath.Base(name))
	native := append([]string{"-O2", "-g", "-fno-omit-frame-pointer", "-pthread", "-o", exe, path}, flags...)
	switch filepath.Ext(source) {
	case ".c":
		Run(t, exec.Command(Tool(t, "gcc"), native...))
	case ".cc":
		Run(t, exec.Command(Tool(t, "g++"), native...))
	case ".rs":
		Run(t, exec.Command(Tool(t, "rustc"), append([]string{"-O", "-g", "-Cforce-frame-pointers=yes", "-o", exe, path}, flags...)...))
	default:
		Run(t, GoBuild("", exe, filepath.Dir(path), flags...))
	}
	return exe
}

// GoBuild returns the command that builds the static Go program in dir. An
// empty arch is this machine's.
func GoBuild(arch, exe, dir string, flags ...string) *exec.Cmd {
	cmd := exec.Command("go", append([]string{"build", "-o", exe}, flags...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
	return cmd
}

// Line returns the number of the line of a testdata source that ends in "// line:MARK".
func Line(t testing.TB, source, mark string) int {
	t.Helper()
	content, err := os.ReadFile(Root("testdata", source))
	if err != nil {
		t.Fatal(err)
	}
	before, _, found := strings.Cut(string(content), "// line:"+mark+"\n")
	if !found {
		t.Fatalf("%s has no line marked %s", source, mark)
	}
	return strings.Count(before, "\n") + 1
}

var (
	binaries sync.Map // GOARCH → func() (string, error)
	scratch  string
	// raceDetector is set under go test -race, which then watches the hwprof binary too.
	raceDetector bool
)

// Main runs the tests of a package that calls Hwprof or BuildOnce, or whose examples record,
// and cleans up after them.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "hwprof-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	// Some tests run hwprof as another user.
	if err := os.Chmod(scratch, 0o755); err != nil {
		panic(err)
	}
	if err := samplingRefusal(); err != nil && !inCI() { // an example cannot skip itself
		fmt.Println("skipping the examples:", err)
		_ = flag.Set("test.skip", "^Example")
	}
	m.Run()
}

// Hwprof builds the hwprof command once, and returns its path.
func Hwprof(t testing.TB) string {
	t.Helper()
	return hwprofFor(t, "")
}

func hwprofFor(t testing.TB, arch string) string {
	t.Helper()
	build, _ := binaries.LoadOrStore(arch, sync.OnceValues(func() (string, error) {
		if scratch == "" {
			return "", fmt.Errorf("TestMain must call testenv.Main")
		}
		// Looking at the sources makes the test cache notice when they change.
		_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == ".git" && entry.IsDir() {
				return fs.SkipDir
			}
			return err
		})
		exe := filepath.Join(scratch, arch, "hwprof")
		cmd := GoBuild(arch, exe, Root("cmd", "hwprof"))
		if raceDetector && arch == "" {
			cmd.Args, cmd.Env = append(cmd.Args, "-race"), append(cmd.Env, "CGO_ENABLED=1")
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building hwprof: %w\n%s", err, out)
		}
		return exe, nil
	}))
	exe, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return exe
}
