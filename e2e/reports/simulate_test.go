//go:build linux

package reports

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

const simulatedCaches = "L1=32K:8:64,ICACHE=32K:8:64,LLC=2M:16:64"

// quickStart spares valgrind half a second of reading the C library's debug files.
const quickStart = "-static"

// simulated runs hwprof record --simulate in a new directory, and checks that it leaves no temporary file.
func simulated(t *testing.T, args ...string) e2e.Recording {
	t.Helper()
	cmd, dir := simulation(t, args...)
	out := e2e.Finish(t, cmd)
	if out.Status != 0 {
		t.Fatalf("status %d\n%s", out.Status, out.Stderr)
	}
	if left, _ := os.ReadDir(filepath.Join(dir, awkwardTemp)); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
	r := e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr)
	if err := r.Pprof.CheckValid(); err != nil {
		t.Fatal(err)
	}
	return r
}

// awkwardTemp has what a shell or valgrind would expand.
const awkwardTemp = "it's 100%p $HOME"

func simulation(t *testing.T, args ...string) (cmd *exec.Cmd, dir string) {
	t.Helper()
	testenv.Tool(t, "valgrind")
	dir = t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, awkwardTemp), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd = e2e.Command(t, dir, append([]string{"record", "--simulate", "--cache", simulatedCaches}, args...)...)
	cmd.Env = append(cmd.Env, "TMPDIR="+filepath.Join(dir, awkwardTemp))
	return cmd, dir
}

func onlyNotes(t *testing.T, r e2e.Recording) {
	t.Helper()
	for _, f := range r.Runs[0].Findings {
		if f.Severity != profile.Note && f.Rule != "symbols" { // the C library may lack debug files
			t.Errorf("unexpected finding %+v", f)
		}
	}
}

// A column's elements lie 8 KiB apart, so each is a miss. A row has one miss for 8 elements.
const missesByColumns, missesByRows = 1024 * 1024, 1024 * 1024 / 8

func TestSimulatedMatrixInC(t *testing.T) {
	const source = "simulated/matrix.c"
	columns := simulated(t, "-e", "L1_MISS:sa=2000", testenv.Build(t, source))
	rows := simulated(t, "-e", "L1_MISS", testenv.BuildOnce(t, source, "-DBY_ROWS", quickStart))
	e2e.Near(t, "by columns", columns.Sum(t, "L1_MISS.simulated", e2e.At(t, source, "inner")), missesByColumns, missesByColumns/50)
	e2e.Near(t, "by rows", rows.Sum(t, "L1_MISS.simulated", e2e.At(t, source, "inner")), missesByRows, missesByRows/50)
	diffNames(t, columns, rows, "matrix.c", testenv.Line(t, source, "inner"), true)

	e2e.Contains(t, e2e.Unwrapped(columns.Summary), "sa= has no effect", "no prefetchers", "no middle cache level", simulatedCaches)
	if rows.Found("not-sampled") {
		t.Error("a note on sa= without sa=")
	}
	onlyNotes(t, columns)
	if run := columns.Runs[0]; run.Source != profile.Simulated || run.Caches != simulatedCaches {
		t.Errorf("source %q and caches %q", run.Source, run.Caches)
	}
	e := columns.Event(t, "L1_MISS.simulated")
	if total := uint64(columns.Sum(t, e.Name, e2e.Everywhere)); *e.Counted != total || e.Attributed != total || e.Samples**e.SAV != total {
		t.Errorf("%+v does not add up to %d", e, total)
	}
	e2e.Contains(t, e2e.Pprof(t, "-top", "-lines", "-nodecount=1", columns.Path), "matrix.c:"+strconv.Itoa(testenv.Line(t, source, "inner")))
}

func TestSimulatedMatrixInGo(t *testing.T) {
	const source, passes = "../examples/matrix/main.go", 4
	exe := filepath.Join(t.TempDir(), "matrix")
	testenv.Run(t, testenv.GoBuild("", exe, testenv.Root("examples", "matrix")))
	content, err := os.ReadFile(testenv.Root("testdata", source))
	if err != nil {
		t.Fatal(err)
	}
	line := 1 + slices.IndexFunc(strings.Split(string(content), "\n"), func(l string) bool { return strings.Contains(l, "total += m[") })
	inner := func(s *pprofile.Sample) bool { return e2e.In("main.sum")(s) && e2e.Frames(s)[0].Line == int64(line) }

	columns := simulated(t, "-e", "L1_MISS", exe, "-n", "1024")
	rows := simulated(t, "-e", "L1_MISS", exe, "-n", "1024", "-rows")
	e2e.Near(t, "by columns", columns.Sum(t, "L1_MISS.simulated", inner)/passes, missesByColumns, missesByColumns/50)
	e2e.Near(t, "by rows", rows.Sum(t, "L1_MISS.simulated", inner)/passes, missesByRows, missesByRows/50)
	diffNames(t, columns, rows, "main.go", line, false) // Go has threads, so one run a side marks nothing
	onlyNotes(t, columns)
	if !columns.Found("no-callers") || slices.ContainsFunc(columns.Pprof.Sample, func(s *pprofile.Sample) bool { return len(s.Location) > 1 }) {
		t.Error("Go must get no callers, and a note on that")
	}
}

// diffNames checks that the first row of a diff is a fall on that line, and whether it is marked.
func diffNames(t *testing.T, base, changed e2e.Recording, file string, line int, significant bool) {
	t.Helper()
	out := e2e.Hwprof(t, t.TempDir(), "diff", "--by", "line", "--json", base.Path, changed.Path)
	rows := e2e.Decode[struct {
		Rows []struct {
			File        string
			Line        int
			Base, New   float64
			Significant bool
		}
	}](t, out.Stdout).Rows
	if len(rows) == 0 || filepath.Base(rows[0].File) != file || rows[0].Line != line || rows[0].Significant != significant || rows[0].New > rows[0].Base/7 {
		t.Errorf("diff does not start with %s:%d:\n%.2000s", file, line, out.Stdout)
	}
}

func TestSimulatedCppAndRust(t *testing.T) {
	for source, names := range map[string][2]string{"simulated/strides.cc": {"grid::walk", "main"}, "simulated/strides.rs": {"strides::walk", "strides::main"}} {
		t.Run(source, func(t *testing.T) {
			r := simulated(t, "-e", "L1_MISS", testenv.Build(t, source))
			inner := e2e.At(t, source, "inner")
			e2e.Near(t, "misses", r.Sum(t, "L1_MISS.simulated", func(s *pprofile.Sample) bool {
				return inner(s) && e2e.In(names[0])(s) && e2e.Under(names[1])(s)
			}), 100_000, 10)
			onlyNotes(t, r)
		})
	}
}

// Valgrind 3.19 gives up on split DWARF 5 as it does on clang's. A later one may need no copy.
func TestSimulatedDebugInfoThatValgrindCannotRead(t *testing.T) {
	const source = "simulated/matrix.c"
	r := simulated(t, "-e", "L1_MISS", testenv.Build(t, source, "-DBY_ROWS", "-gdwarf-5", "-gsplit-dwarf", quickStart))
	e2e.Near(t, "misses", r.Sum(t, "L1_MISS.simulated", e2e.At(t, source, "inner")), missesByRows, missesByRows/50)
	onlyNotes(t, r)
}

func TestSimulatedTotalsAreValgrinds(t *testing.T) {
	exe := testenv.Build(t, "simulated/bare.c", "-static", "-nostdlib", "-fomit-frame-pointer")
	r := simulated(t, exe)
	peer := e2e.Finish(t, exec.Command("valgrind", "--tool=callgrind", "--callgrind-out-file="+filepath.Join(t.TempDir(), "out"),
		"--cache-sim=yes", "--branch-sim=yes", "--D1=32768,8,64", "--I1=32768,8,64", "--LL=2097152,16,64", exe))
	words := func(label string) []string {
		return strings.Fields(regexp.MustCompile(label + ` *:(.*)`).FindStringSubmatch(peer.Stderr)[1])
	}
	own := map[string]int64{}
	for i, n := range words("Collected") {
		own[words("Events")[i]], _ = strconv.ParseInt(n, 10, 64)
	}
	if own["D1mr"] == 0 || own["Bcm"] == 0 {
		t.Fatalf("valgrind saw no misses:\n%s", peer.Stderr)
	}
	for name, want := range map[string]int64{
		"L1_MISS": own["D1mr"], "LLC_MISS": own["DLmr"], "L1_STORE_MISS": own["D1mw"], "LLC_STORE_MISS": own["DLmw"],
		"ICACHE_MISS": own["I1mr"], "LOADS": own["Dr"], "STORES": own["Dw"], "INSTRUCTIONS": own["Ir"],
		"BRANCHES": own["Bc"] + own["Bi"], "BRANCH_MISS": own["Bcm"] + own["Bim"],
	} {
		e2e.Near(t, name, r.Sum(t, name+".simulated", e2e.Everywhere), want, 0)
	}
}

func TestSimulatedFamilyIsCountedOnce(t *testing.T) {
	const source = "simulated/family.c"
	r := simulated(t, "-e", "LOADS,INSTRUCTIONS", "--labels", "pid", testenv.Build(t, source))
	load := e2e.At(t, source, "load")
	for stage, want := range map[string]int64{"before": 1000, "in_thread": 2000, "in_child": 4000, "in_spawned": 8000, "after": 16000, "replaced": 32000} {
		e2e.Near(t, stage, r.Sum(t, "LOADS.simulated", func(s *pprofile.Sample) bool { return load(s) && e2e.Under(stage)(s) }), want, 0)
	}
	for mark, want := range map[string]int64{"first": 300, "second": 100} {
		line := int64(testenv.Line(t, source, mark))
		e2e.Near(t, mark+" call", r.Sum(t, "LOADS.simulated", func(s *pprofile.Sample) bool { return load(s) && e2e.Frames(s)[1].Line == line }), want, 1)
	}
	pids := map[int64]bool{}
	for _, s := range r.Pprof.Sample {
		if pids[s.NumLabel["pid"][0]] = true; s.Location[0].Mapping == nil {
			t.Fatalf("%#x is in no file, though the PLT and .init are the program's", s.Location[0].Address)
		}
	}
	e2e.Near(t, "processes", len(pids), 4, 0)
	wantThreaded(t, r, true) // before an exec
	onlyNotes(t, r)

	raw := simulated(t, "-e", "LOADS", "--call-graph", "none", testenv.Build(t, source, quickStart), "raw")
	e2e.Near(t, "loads around a raw fork", raw.Sum(t, "LOADS.simulated", load), 1000, 0)
	if !raw.Found("unseen-fork") || raw.Sum(t, "LOADS.simulated", e2e.Under("before")) > 10 {
		t.Errorf("want a warning on the fork, and no callers:\n%s", raw.Summary)
	}
}

func TestSimulatedGoFamilyIsCountedOnce(t *testing.T) {
	const source = "simulated/spawn/main.go"
	r := simulated(t, "--simulator", "callgrind", "-e", "STORES", testenv.Build(t, source))
	e2e.Near(t, "stores", r.Sum(t, "STORES.simulated", e2e.At(t, source, "store")), 3000, 0)
	onlyNotes(t, r)
}

func TestSimulatedRepeatsAndStoreMisses(t *testing.T) {
	const source = "simulated/matrix.c"
	r := simulated(t, "-r", "2", "-e", "l1-dcache-store-misses,LLC_MISS", testenv.BuildOnce(t, source, "-DBY_ROWS", quickStart))
	e2e.Near(t, "runs", len(r.Runs), 2, 0)
	e2e.Near(t, "store misses", r.Sum(t, "L1_STORE_MISS.simulated", e2e.At(t, source, "fill")), 2*missesByRows, 2)
}

func TestSimulatedProgramOwnsItsStreamsAndStatus(t *testing.T) {
	cmd, dir := simulation(t, "-q", "sh", "-c", "read line\necho \"got $line\"\necho said >&2\nexit 7")
	cmd.Stdin = strings.NewReader("input\n")
	if out := e2e.Finish(t, cmd); out != (e2e.Outcome{Stdout: "got input\n", Stderr: "said\n", Status: 7}) {
		t.Errorf("got %+v", out)
	}
	e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), "")
}

func TestSimulatedProgramGetsSignals(t *testing.T) {
	cmd, dir := simulation(t, "-e", "INSTRUCTIONS", "sh", "-c", "echo ready; read line")
	stdin, _ := cmd.StdinPipe()
	defer stdin.Close()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = bufio.NewReader(stdout).ReadString('\n')
	_ = cmd.Process.Signal(syscall.SIGTERM)
	_ = cmd.Wait()
	e2e.Near(t, "status", cmd.ProcessState.ExitCode(), 128+int(syscall.SIGTERM), 0)
	if r := e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), ""); r.Sum(t, "INSTRUCTIONS.simulated", e2e.Everywhere) < 10_000 {
		t.Error("the counts before the signal are lost")
	}
}

func TestSimulatedLossesAreTold(t *testing.T) {
	cmd, dir := simulation(t, "sh", "-c", "(kill -KILL $$); exit 0")
	if out := e2e.Finish(t, cmd); out.Status != 125 || !strings.Contains(out.Stderr, "signal 9") {
		t.Errorf("a killed program: %+v", out)
	}
	if _, err := os.Stat(filepath.Join(dir, "hwprof.pb.gz")); err == nil {
		t.Error("a killed program left a profile")
	}

	// The child says through a FIFO that it runs, and then waits for our pipe to close.
	cmd, dir = simulation(t, "-e", "INSTRUCTIONS", "sh", "-c", "(echo >fifo; read line <&3; echo outlived) 2>&- & read line <fifo")
	hold, release, _ := os.Pipe()
	said, says, _ := os.Pipe()
	var summary strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = says, &summary, []*os.File{hold}
	cmd.WaitDelay = 1 // valgrind keeps a copy of stderr
	if err := syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Run()
	_, _, _ = hold.Close(), release.Close(), says.Close()
	if rest, _ := io.ReadAll(said); string(rest) != "outlived\n" || !e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), summary.String()).Found("survivors") {
		t.Errorf("the child said %q, and hwprof:\n%s", rest, &summary)
	}
}

func TestSimulatedScriptWithoutInterpreter(t *testing.T) {
	cmd, dir := simulation(t, "./script")
	if err := os.WriteFile(filepath.Join(dir, "script"), []byte("#!/nonexistent\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if out := e2e.Finish(t, cmd); out.Status != 126 && out.Status != 127 || !strings.Contains(out.Stderr, "cannot run ./script") {
		t.Errorf("got %+v", out)
	}
}

func TestSimulationWithoutValgrindOrProgram(t *testing.T) {
	for program, want := range map[string]e2e.Outcome{
		"/bin/sh":   {Stderr: "sudo apt install valgrind", Status: 125},
		"./absent":  {Stderr: "no such file", Status: 127},
		"/dev/null": {Stderr: "permission denied", Status: 126},
	} {
		cmd := e2e.Command(t, t.TempDir(), "record", "--simulate", program)
		cmd.Env = append(cmd.Env, "PATH="+t.TempDir())
		if out := e2e.Finish(t, cmd); out.Status != want.Status || !strings.Contains(out.Stderr, want.Stderr) {
			t.Errorf("%s: got %+v, want %+v", program, out, want)
		}
	}
}
