//go:build linux

package e2e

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

	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

const simulatedCaches = "L1=32K:8:64,ICACHE=32K:8:64,LLC=2M:16:64"

// quickStart spares valgrind half a second of reading the C library's debug files.
const quickStart = "-static"

// simulated runs hwprof record --simulate in a new directory, and checks that it leaves no temporary file.
func simulated(t *testing.T, args ...string) recording {
	t.Helper()
	cmd, dir := simulation(t, args...)
	out := finish(t, cmd)
	if out.status != 0 {
		t.Fatalf("status %d\n%s", out.status, out.stderr)
	}
	if left, _ := os.ReadDir(filepath.Join(dir, awkwardTemp)); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
	r := open(t, filepath.Join(dir, "hwprof.pb.gz"), out.stderr)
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
	cmd = command(t, dir, append([]string{"record", "--simulate", "--cache", simulatedCaches}, args...)...)
	cmd.Env = append(cmd.Env, "TMPDIR="+filepath.Join(dir, awkwardTemp))
	return cmd, dir
}

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

func onlyNotes(t *testing.T, r recording) {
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
	near(t, "by columns", columns.sum(t, "L1_MISS.simulated", at(t, source, "inner")), missesByColumns, missesByColumns/50)
	near(t, "by rows", rows.sum(t, "L1_MISS.simulated", at(t, source, "inner")), missesByRows, missesByRows/50)
	diffNames(t, columns, rows, "matrix.c", testenv.Line(t, source, "inner"), true)

	contains(t, unwrapped(columns.summary), "sa= has no effect", "no prefetchers", "no middle cache level", simulatedCaches)
	if rows.found("not-sampled") {
		t.Error("a note on sa= without sa=")
	}
	onlyNotes(t, columns)
	if run := columns.Runs[0]; run.Source != profile.Simulated || run.Caches != simulatedCaches {
		t.Errorf("source %q and caches %q", run.Source, run.Caches)
	}
	e := columns.event(t, "L1_MISS.simulated")
	if total := uint64(columns.sum(t, e.Name, everywhere)); *e.Counted != total || e.Attributed != total || e.Samples**e.SAV != total {
		t.Errorf("%+v does not add up to %d", e, total)
	}
	contains(t, pprof(t, "-top", "-lines", "-nodecount=1", columns.path), "matrix.c:"+strconv.Itoa(testenv.Line(t, source, "inner")))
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
	inner := func(s *pprofile.Sample) bool { return in("main.sum")(s) && frames(s)[0].Line == int64(line) }

	columns := simulated(t, "-e", "L1_MISS", exe, "-n", "1024")
	rows := simulated(t, "-e", "L1_MISS", exe, "-n", "1024", "-rows")
	near(t, "by columns", columns.sum(t, "L1_MISS.simulated", inner)/passes, missesByColumns, missesByColumns/50)
	near(t, "by rows", rows.sum(t, "L1_MISS.simulated", inner)/passes, missesByRows, missesByRows/50)
	diffNames(t, columns, rows, "main.go", line, false) // Go has threads, so one run a side marks nothing
	onlyNotes(t, columns)
	if !columns.found("no-callers") || slices.ContainsFunc(columns.Pprof.Sample, func(s *pprofile.Sample) bool { return len(s.Location) > 1 }) {
		t.Error("Go must get no callers, and a note on that")
	}
}

// diffNames checks that the first row of a diff is a fall on that line, and whether it is marked.
func diffNames(t *testing.T, base, changed recording, file string, line int, significant bool) {
	t.Helper()
	out := hwprof(t, t.TempDir(), "diff", "--by", "line", "--json", base.path, changed.path)
	rows := decode[struct {
		Rows []struct {
			File        string
			Line        int
			Base, New   float64
			Significant bool
		}
	}](t, out.stdout).Rows
	if len(rows) == 0 || filepath.Base(rows[0].File) != file || rows[0].Line != line || rows[0].Significant != significant || rows[0].New > rows[0].Base/7 {
		t.Errorf("diff does not start with %s:%d:\n%.2000s", file, line, out.stdout)
	}
}

func TestSimulatedCppAndRust(t *testing.T) {
	for source, names := range map[string][2]string{"simulated/strides.cc": {"grid::walk", "main"}, "simulated/strides.rs": {"strides::walk", "strides::main"}} {
		t.Run(source, func(t *testing.T) {
			r := simulated(t, "-e", "L1_MISS", testenv.Build(t, source))
			inner := at(t, source, "inner")
			near(t, "misses", r.sum(t, "L1_MISS.simulated", func(s *pprofile.Sample) bool {
				return inner(s) && in(names[0])(s) && under(names[1])(s)
			}), 100_000, 10)
			onlyNotes(t, r)
		})
	}
}

// Valgrind 3.19 gives up on split DWARF 5 as it does on clang's. A later one may need no copy.
func TestSimulatedDebugInfoThatValgrindCannotRead(t *testing.T) {
	const source = "simulated/matrix.c"
	r := simulated(t, "-e", "L1_MISS", testenv.Build(t, source, "-DBY_ROWS", "-gdwarf-5", "-gsplit-dwarf", quickStart))
	near(t, "misses", r.sum(t, "L1_MISS.simulated", at(t, source, "inner")), missesByRows, missesByRows/50)
	onlyNotes(t, r)
}

func TestSimulatedTotalsAreValgrinds(t *testing.T) {
	exe := testenv.Build(t, "simulated/bare.c", "-static", "-nostdlib", "-fomit-frame-pointer")
	r := simulated(t, exe)
	peer := finish(t, exec.Command("valgrind", "--tool=callgrind", "--callgrind-out-file="+filepath.Join(t.TempDir(), "out"),
		"--cache-sim=yes", "--branch-sim=yes", "--D1=32768,8,64", "--I1=32768,8,64", "--LL=2097152,16,64", exe))
	words := func(label string) []string {
		return strings.Fields(regexp.MustCompile(label + ` *:(.*)`).FindStringSubmatch(peer.stderr)[1])
	}
	own := map[string]int64{}
	for i, n := range words("Collected") {
		own[words("Events")[i]], _ = strconv.ParseInt(n, 10, 64)
	}
	if own["D1mr"] == 0 || own["Bcm"] == 0 {
		t.Fatalf("valgrind saw no misses:\n%s", peer.stderr)
	}
	for name, want := range map[string]int64{
		"L1_MISS": own["D1mr"], "LLC_MISS": own["DLmr"], "L1_STORE_MISS": own["D1mw"], "LLC_STORE_MISS": own["DLmw"],
		"ICACHE_MISS": own["I1mr"], "LOADS": own["Dr"], "STORES": own["Dw"], "INSTRUCTIONS": own["Ir"],
		"BRANCHES": own["Bc"] + own["Bi"], "BRANCH_MISS": own["Bcm"] + own["Bim"],
	} {
		near(t, name, r.sum(t, name+".simulated", everywhere), want, 0)
	}
}

func TestSimulatedFamilyIsCountedOnce(t *testing.T) {
	const source = "simulated/family.c"
	r := simulated(t, "-e", "LOADS,INSTRUCTIONS", "--labels", "pid", testenv.Build(t, source))
	load := at(t, source, "load")
	for stage, want := range map[string]int64{"before": 1000, "in_thread": 2000, "in_child": 4000, "in_spawned": 8000, "after": 16000, "replaced": 32000} {
		near(t, stage, r.sum(t, "LOADS.simulated", func(s *pprofile.Sample) bool { return load(s) && under(stage)(s) }), want, 0)
	}
	for mark, want := range map[string]int64{"first": 300, "second": 100} {
		line := int64(testenv.Line(t, source, mark))
		near(t, mark+" call", r.sum(t, "LOADS.simulated", func(s *pprofile.Sample) bool { return load(s) && frames(s)[1].Line == line }), want, 1)
	}
	pids := map[int64]bool{}
	for _, s := range r.Pprof.Sample {
		if pids[s.NumLabel["pid"][0]] = true; s.Location[0].Mapping == nil {
			t.Fatalf("%#x is in no file, though the PLT and .init are the program's", s.Location[0].Address)
		}
	}
	near(t, "processes", len(pids), 4, 0)
	wantThreaded(t, r, true) // before an exec
	onlyNotes(t, r)

	raw := simulated(t, "-e", "LOADS", "--call-graph", "none", testenv.Build(t, source, quickStart), "raw")
	near(t, "loads around a raw fork", raw.sum(t, "LOADS.simulated", load), 1000, 0)
	if !raw.found("unseen-fork") || raw.sum(t, "LOADS.simulated", under("before")) > 10 {
		t.Errorf("want a warning on the fork, and no callers:\n%s", raw.summary)
	}
}

func TestSimulatedGoFamilyIsCountedOnce(t *testing.T) {
	const source = "simulated/spawn/main.go"
	r := simulated(t, "--simulator", "callgrind", "-e", "STORES", testenv.Build(t, source))
	near(t, "stores", r.sum(t, "STORES.simulated", at(t, source, "store")), 3000, 0)
	onlyNotes(t, r)
}

func TestSimulatedRepeatsAndStoreMisses(t *testing.T) {
	const source = "simulated/matrix.c"
	r := simulated(t, "-r", "2", "-e", "l1-dcache-store-misses,LLC_MISS", testenv.BuildOnce(t, source, "-DBY_ROWS", quickStart))
	near(t, "runs", len(r.Runs), 2, 0)
	near(t, "store misses", r.sum(t, "L1_STORE_MISS.simulated", at(t, source, "fill")), 2*missesByRows, 2)
}

func TestSimulatedProgramOwnsItsStreamsAndStatus(t *testing.T) {
	cmd, dir := simulation(t, "-q", "sh", "-c", "read line\necho \"got $line\"\necho said >&2\nexit 7")
	cmd.Stdin = strings.NewReader("input\n")
	if out := finish(t, cmd); out != (outcome{"got input\n", "said\n", 7}) {
		t.Errorf("got %+v", out)
	}
	open(t, filepath.Join(dir, "hwprof.pb.gz"), "")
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
	near(t, "status", cmd.ProcessState.ExitCode(), 128+int(syscall.SIGTERM), 0)
	if r := open(t, filepath.Join(dir, "hwprof.pb.gz"), ""); r.sum(t, "INSTRUCTIONS.simulated", everywhere) < 10_000 {
		t.Error("the counts before the signal are lost")
	}
}

func TestSimulatedLossesAreTold(t *testing.T) {
	cmd, dir := simulation(t, "sh", "-c", "(kill -KILL $$); exit 0")
	if out := finish(t, cmd); out.status != 125 || !strings.Contains(out.stderr, "signal 9") {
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
	if rest, _ := io.ReadAll(said); string(rest) != "outlived\n" || !open(t, filepath.Join(dir, "hwprof.pb.gz"), summary.String()).found("survivors") {
		t.Errorf("the child said %q, and hwprof:\n%s", rest, &summary)
	}
}

func TestSimulatedScriptWithoutInterpreter(t *testing.T) {
	cmd, dir := simulation(t, "./script")
	if err := os.WriteFile(filepath.Join(dir, "script"), []byte("#!/nonexistent\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if out := finish(t, cmd); out.status != 126 && out.status != 127 || !strings.Contains(out.stderr, "cannot run ./script") {
		t.Errorf("got %+v", out)
	}
}

func TestSimulationWithoutValgrindOrProgram(t *testing.T) {
	for program, want := range map[string]outcome{
		"/bin/sh":   {stderr: "sudo apt install valgrind", status: 125},
		"./absent":  {stderr: "no such file", status: 127},
		"/dev/null": {stderr: "permission denied", status: 126},
	} {
		cmd := command(t, t.TempDir(), "record", "--simulate", program)
		cmd.Env = append(cmd.Env, "PATH="+t.TempDir())
		if out := finish(t, cmd); out.status != want.status || !strings.Contains(out.stderr, want.stderr) {
			t.Errorf("%s: got %+v, want %+v", program, out, want)
		}
	}
}
