//go:build linux

package symbols

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// naming matches the samples with a function in their stack whose name contains part.
func naming(part string) func(*pprofile.Sample) bool {
	return func(s *pprofile.Sample) bool {
		return slices.ContainsFunc(e2e.Frames(s), func(l pprofile.Line) bool { return strings.Contains(l.Function.Name, part) })
	}
}

func TestVDSOIsNamed(t *testing.T) {
	r := e2e.Record(t, "-e", "cpu-clock:sa=100000", testenv.Build(t, "symbols/clock.c"))
	inVDSO := func(s *pprofile.Sample) bool {
		return s.Location[0].Mapping != nil && s.Location[0].Mapping.File == "[vdso]"
	}
	all := r.Sum(t, "samples", inVDSO)
	named := r.Sum(t, "samples", func(s *pprofile.Sample) bool {
		return inVDSO(s) && strings.HasSuffix(e2e.Frames(s)[0].Function.Name, "clock_gettime")
	})
	// Some kernels read the clock in a helper that has no symbol.
	if all == 0 || named == 0 {
		t.Errorf("%d of %d samples in the vDSO are in clock_gettime", named, all)
	}
}

func TestKernelIsNamed(t *testing.T) {
	testenv.Superuser(t)
	r := e2e.Record(t, "-e", "cpu-clock:k:sa=100000", testenv.Build(t, "faults.c"))
	if faults, all := r.Sum(t, "samples", e2e.Under("handle_mm_fault")), r.Sum(t, "samples", e2e.Everywhere); faults < all/10 {
		t.Errorf("%d of %d kernel samples are under handle_mm_fault\n%s", faults, all, r.Summary)
	}
}

func TestJITCompilers(t *testing.T) {
	const java = `class Hot {
		static long spinInJIT(long n) { long x = 1; while (n-- > 0) x = x * 31 + (x >> 7); return x; }
		public static void main(String[] args) { long x = 0; for (int i = 0; i < 1000; i++) x += spinInJIT(100000); System.out.println(x); }
	}`
	for name, words := range map[string][]string{
		"node": {"node", "--perf-basic-prof", "-e", "function spinInJIT(n){let x=1;while(n--)x=x*31+(x>>7)|0;return x};for(let i=0;i<1000;i++)spinInJIT(1e5)"},
		"java": {"java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-XX:TieredStopAtLevel=1", "Hot.java"},
		// Python's own frames are only trampolines, so it calls the function often.
		"python": {"python3.12", "-X", "perf", "-c", "def spinInJIT(): pass\nfor i in range(2000000): spinInJIT()"},
	} {
		t.Run(name, func(t *testing.T) {
			if exec.Command(words[0], "--version").Run() != nil { // a version manager's stub may be all there is
				testenv.Missing(t, words[0])
			}
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "Hot.java"), []byte(java), 0o600); err != nil {
				t.Fatal(err)
			}
			testenv.Sampling(t)
			out := e2e.Hwprof(t, dir, append([]string{"record", "-e", "cpu-clock:sa=100000", "sh", "-c", `echo $$ >pid; exec "$@"`, "sh"}, words...)...)
			removeJITMap(dir)
			r := e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr)
			if r.Sum(t, "samples", naming("spinInJIT")) == 0 {
				t.Errorf("no sample is in spinInJIT\n%s", r.Summary)
			}
		})
	}
}

func TestForkedChildHasItsOwnJITNames(t *testing.T) {
	exe := testenv.BuildOnce(t, "symbols/jit.c")
	for name, childsMap := range map[string]string{"with a map": "child", "without": ""} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			r := recordScript(t, dir, "umask 022; "+exe+" parent '"+childsMap+"' >pid")
			removeJITMap(dir)
			e2e.Near(t, "faults in the parent's code", r.Sum(t, "page-faults", e2e.In("parent")), 1000, 0)
			if childsMap == "" {
				wantUnnamed(t, r)
				wantOneWarning(t, r, "generated at run time", "a forked child needs a map of its own")
			} else {
				e2e.Near(t, "faults in the child's code", r.Sum(t, "page-faults", e2e.In("child")), 1000, 1)
			}
		})
	}
}

// removeJITMap removes the maps of the processes whose ids are in dir/pid.
func removeJITMap(dir string) {
	pids, _ := os.ReadFile(filepath.Join(dir, "pid"))
	for pid := range strings.FieldsSeq(string(pids)) {
		_ = os.Remove("/tmp/perf-" + pid + ".map")
	}
}

// asNobody runs a program as another user, until the command before it ends.
const asNobody = " | sh -ec 'echo $$ >pid; map=/tmp/perf-$$.map; eval \"$prepare\"; exec setpriv --reuid 65534 --regid 65534 --clear-groups ./app wait'"

func openToAll(t *testing.T, dir string) {
	t.Helper()
	testenv.Superuser(t)
	testenv.Tool(t, "setpriv")
	testenv.Run(t, exec.Command("chmod", "755", dir, filepath.Dir(dir)))
}

func TestJITMapOfAnotherUser(t *testing.T) {
	const write = "echo 70000000 10 generated >"
	for name, c := range map[string]struct{ prepare, warning string }{
		"own":           {write + "$map; chown 65534 $map", ""},
		"absent":        {":", "run node with --perf-basic-prof"},
		"FIFO":          {"mkfifo $map", "not a regular file"},
		"device":        {"mknod -m 666 $map c 1 5", "not a regular file"}, // another /dev/zero
		"symbolic link": {write + "secret; chmod 600 secret; ln -s $PWD/secret $map", "not a regular file"},
		"unreadable":    {write + "$map; chmod 600 $map", "permission denied"},
		"planted":       {write + "$map; chown 65533 $map", "belongs to another user"},
		"left over":     {write + "$map; touch -d yesterday $map", "older than the process"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := buildKnown(t, "cp "+testenv.BuildOnce(t, "symbols/jit.c")+" app")
			openToAll(t, dir)
			if name == "device" && exec.Command("mknod", dir+"/zero", "c", "1", "5").Run() != nil {
				t.Skip("device files cannot be made here")
			}
			defer removeJITMap(dir)
			const untilTmpIsHeld = "for i in $(seq 3000); do readlink /proc/$PPID/fd/* | grep -qx /tmp && break; sleep 0.02; done"
			r := recordScript(t, dir, untilTmpIsHeld+asNobody, "prepare="+c.prepare)
			if c.warning == "" {
				e2e.Near(t, "faults in generated code", r.Sum(t, "page-faults", e2e.In("generated")), 1000, 0)
				return
			}
			wantUnnamed(t, r)
			wantOneWarning(t, r, "generated at run time", c.warning)
		})
	}
}

func TestDebugLinkOfAnotherUser(t *testing.T) {
	for name, prepare := range map[string]string{
		"readable":         ":",
		"unreadable":       "chmod 600 app.debug",
		"in closed folder": "mkdir -m 700 closed; mv app.debug closed; ln -s closed/app.debug .",
		"FIFO":             "rm app.debug; mkfifo app.debug",
	} {
		t.Run(name, func(t *testing.T) {
			dir := buildKnown(t, "gcc -O2 -g -o app $c; "+splitDebug+"objcopy --add-gnu-debuglink=app.debug app")
			openToAll(t, dir)
			if r := recordScript(t, dir, untilHeld+asNobody, "prepare="+prepare); name == "readable" {
				wantKnownLines(t, r, knownC, "")
			} else {
				wantUnnamed(t, r)
			}
		})
	}
}
