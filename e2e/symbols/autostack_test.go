//go:build linux

package symbols

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// unmarked matches a stack with neither [truncated] nor [missing callers]. Others, such as [kernel], may be in it.
const unmarked = `^(([^\[]|\[[^tm])*)$`

func wantNoLoss(t *testing.T, r e2e.Recording) {
	t.Helper()
	if e := r.Runs[0].Events[0]; e.Lost > e.LostOutsideRing {
		t.Errorf("%d samples are lost:\n%s", e.Lost, r.Summary)
	}
}

// recordAs records with no flags as another user, after a shell command that may set limits.
func recordAs(t *testing.T, user uint32, limits string, program ...string) e2e.Recording {
	t.Helper()
	testenv.Superuser(t)
	testenv.Sampling(t)
	dir, err := os.MkdirTemp("", "stacks") //nolint:usetesting // other users cannot enter t.TempDir
	e2e.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	e2e.Check(t, os.Chmod(dir, 0o777))
	cmd := e2e.Command(t, dir, append([]string{"record", "-o", "out"}, program...)...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", limits + "\n" + `exec "$@"`, "sh"}, cmd.Args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	out := e2e.Finish(t, cmd)
	if out.Status == 125 && strings.Contains(out.Stderr, "perf_event_paranoid") {
		t.Skip("ordinary users may not record here")
	}
	return e2e.Open(t, filepath.Join(dir, "out"), out.Stderr)
}

// The programs are children of a shell, so nothing could be learnt from looking at the command.
func TestTheDefaultGivesAnOrdinaryUserWholeStacks(t *testing.T) {
	const query = `create table t(a, b); insert into t select value, hex(randomblob(20)) from generate_series(1, 60000);
		create index i on t(b); update t set b = lower(b) where a % 3 = 0`
	for program, script := range map[string]string{
		"sqlite3": `sqlite3 :memory: "` + query + `"`,
		"xz":      `seq 100000 | xz -T2 --block-size=300K >/dev/null`,
		"python3": `/usr/bin/python3 -c 'import asyncio, json; [json.loads(json.dumps(list(range(999)))) for _ in range(1000)]'`,
	} {
		t.Run(program, func(t *testing.T) {
			testenv.Installed(t, "/usr/bin/"+program)
			r := recordAs(t, 65534, "", "sh", "-c", script+"; true")
			wantStacks(t, r, ``, unmarked, 0.99)
			wantStacks(t, r, ``, `(\S+ ){4}`, 0.9) // whole, and not merely unmarked
			wantStackFinding(t, r)
			wantNoLoss(t, r)
			for line := range strings.Lines(r.Summary) {
				isOneLineNote := strings.HasPrefix(line, "note") && strings.Contains(line, "install its debug package")
				if strings.Contains(line, "(symbols)") && !isOneLineNote || strings.Contains(line, "with -g") {
					t.Errorf("a distribution's file is met with: %s", line)
				}
			}
		})
	}
}

func TestAPackagedFileWithSomeLinesGetsANote(t *testing.T) {
	testenv.Installed(t, "/usr/bin/node")
	r := e2e.Record(t, "/usr/bin/node", "-e", "Array.from({length: 30000}, Math.random).sort()")
	for _, f := range r.Runs[0].Findings {
		if f.Subject == "/usr/bin/node" && f.Rule == "symbols" && (f.Severity != "note" || strings.Contains(f.Message, "with -g")) {
			t.Errorf("got %+v", f)
		}
	}
}

func TestNoCallerIsSkippedSilently(t *testing.T) {
	exe := testenv.Build(t, "stacks.c", "-fno-omit-frame-pointer")
	r := e2e.Record(t, exe, "skip", "100")
	wantStacks(t, r, `^spin `, `^spin leaf skips `+underMain, 1)
	wantStackFinding(t, r)
	if runtime.GOARCH != "amd64" {
		return // gcc keeps frame records even when told not to
	}
	const marked = `^spin leaf skips \[missing callers\] outer main ` + libcFrames + `$`
	wantStacks(t, e2e.Record(t, "--call-graph", "fp", exe, "skip", "100"), `^spin `, marked, 1)
	wantStacks(t, e2e.Record(t, "--call-graph", "fp", exe, "signal", "100"), `^spin `, `^spin handler \S+ \[(missing callers|truncated)\] `, 1)

	r = e2e.Record(t, "-e", "cpu-clock:freq=50000", exe, "skip", "50")
	wantStacks(t, r, `^spin `, marked, 1)
	wantStackFinding(t, r, "[missing callers]", "room for only 128 bytes")
	wantNoLoss(t, r)
}

func TestAStackIsWholeAtAMainThatNoCopySpans(t *testing.T) {
	exe := testenv.Build(t, "stacks.c", "-fomit-frame-pointer", "-DLARGE_MAIN")
	r := e2e.Record(t, exe, "leaf", "200")
	wantStacks(t, r, `^spin `, `^spin leaf inner outer main ([^ \[]+ )*$`, 1)
	wantStackFinding(t, r)
}

// With 64K of locked memory, the kernel's grant for each CPU is all there is, as on a machine with many.
func TestStackCopiesFitTheLimitOnLockedMemory(t *testing.T) {
	const user = 65533 // the grant is shared by all of one user's recordings
	r := recordAs(t, user, "ulimit -l 64", testenv.BuildOnce(t, "stacks.c", "-fomit-frame-pointer"), "sort", "100")
	wantStacks(t, r, `^compare `, wholeSort, 1)
}
