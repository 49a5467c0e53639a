//go:build linux

package recording

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
)

func TestHowARunEndedIsStored(t *testing.T) {
	exited := profile.End{Cause: profile.EndedByExit, Status: 3}
	killed := profile.End{Cause: profile.EndedBySignal, Status: 143, Signal: 15}
	for _, c := range []struct {
		flag, script string
		want         profile.End
	}{
		{"-r1", "exit 3", exited},
		{"-r1", "kill $$", killed},
		{"-r3", "test -e ran && kill $$; touch ran", killed},
		{"--duration=50ms", "exec sleep 600", profile.End{Cause: profile.EndedByDuration}},
		{"--simulate", "kill $$", killed},
	} {
		t.Run(c.flag, func(t *testing.T) {
			testenv.Sampling(t)
			if c.flag == "--simulate" {
				testenv.Tool(t, "valgrind")
			}
			dir := t.TempDir()
			e2e.Near(t, "the status", e2e.Finish(t, e2e.Command(t, dir, "record", c.flag, "sh", "-c", c.script)).Status, c.want.Status, 0)
			runs := e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), "").Runs
			if got := runs[len(runs)-1].End; got == nil || *got != c.want {
				t.Errorf("%q: the program %v, want: %v", c.script, got, c.want)
			}
		})
	}
}

func TestUncountedChildrenMakeLowerBounds(t *testing.T) {
	testenv.Sampling(t)
	// The survivor waits for the end of its standard input.
	for rule, script := range map[string]string{"": "true & wait", "survivors": "exec 3<&0; cat <&3 >/dev/null 2>&1 &", "setuid": "./setuid; true"} {
		t.Run(rule, func(t *testing.T) {
			dir := t.TempDir()
			if rule == "setuid" {
				testenv.Superuser(t)
				testenv.Run(t, exec.Command("install", "-o", "65534", "-m", "4755", e2e.Puppet(t), filepath.Join(dir, "setuid")))
			}
			input, inputEnd, err := os.Pipe()
			e2e.Check(t, err)
			defer input.Close()
			defer inputEnd.Close()
			run := func(args ...string) e2e.Outcome {
				cmd := e2e.Command(t, dir, append(args, "-e", "page-faults", "sh", "-c", script)...)
				cmd.Stdin = input
				return e2e.Finish(t, cmd)
			}
			counted := e2e.Decode[result.Result](t, run("stat", "--json").Stderr)
			recorded := e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), run("record").Stderr)
			named := slices.ContainsFunc(counted.Findings, func(f profile.Finding) bool { return f.Rule == rule })
			got := []bool{named, counted.Events[0].LowerBound, recorded.Found(rule), recorded.Event(t, "page-faults").CountKind == profile.LowerBound}
			if slices.Contains(got, rule == "") {
				t.Errorf("stat's finding and lower bound, then record's: %v", got)
			}
		})
	}
}

// Each run's finding names another process id.
func TestStatGivesAFindingOnceForAllRuns(t *testing.T) {
	testenv.Sampling(t)
	dir := t.TempDir()
	fifo := filepath.Join(dir, "fifo")
	e2e.Check(t, syscall.Mkfifo(fifo, 0o600))
	held, err := os.OpenFile(fifo, os.O_RDWR, 0) // the survivors end when this is closed
	e2e.Check(t, err)
	defer held.Close()
	script := "exec 3<fifo; cat <&3 >/dev/null 2>&1 &"
	said := e2e.Finish(t, e2e.Command(t, dir, "stat", "--json", "-r", "3", "-e", "page-faults", "sh", "-c", script)).Stderr
	found := slices.DeleteFunc(e2e.Decode[result.Result](t, said).Findings, func(f profile.Finding) bool { return f.Rule != "survivors" })
	if len(found) != 1 || !strings.HasPrefix(found[0].Message, "In 3 of 3 runs") {
		t.Errorf("found %+v", found)
	}
}

// The script reports each SIGUSR1, and ends at SIGUSR2, which hwprof passes on after it.
func TestASignalArrivesOnce(t *testing.T) {
	testenv.Sampling(t)
	const script = `trap 'echo got >>log; echo ok' USR1; trap 'exit 0' USR2; echo ok; while :; do sleep 0.02; done 2>/dev/null`
	for name, sign := range map[string]int{"to hwprof": 1, "to the group": -1} {
		for _, verb := range []string{"record", "stat"} {
			t.Run(verb+" "+name, func(t *testing.T) {
				cmd := e2e.Command(t, t.TempDir(), verb, "sh", "-c", script)
				cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
				b := serving(t, cmd)
				for range 2 {
					e2e.Check(t, syscall.Kill(sign*b.Process.Pid, syscall.SIGUSR1))
					b.Await(t)
				}
				e2e.Check(t, b.Process.Signal(syscall.SIGUSR2))
				e2e.Near(t, "the status", b.End(), 0, 0)
				log, err := os.ReadFile(filepath.Join(cmd.Dir, "log"))
				e2e.Check(t, err)
				e2e.Near(t, "signals", strings.Count(string(log), "got"), 2, 0)
			})
		}
	}
}

func TestAnIgnoredSIGPIPEAndABlockedSignalReachEveryRun(t *testing.T) {
	testenv.Sampling(t)
	show := func(wrapper ...string) string {
		args := slices.Concat([]string{"--ignore-signal=PIPE", "--block-signal=USR1"}, wrapper, []string{"grep", "Sig[IB]", "/proc/self/status"})
		return e2e.Finish(t, exec.Command("env", args...)).Stdout
	}
	alone := show()
	e2e.Contains(t, alone, "SigIgn")
	if got := show(testenv.Hwprof(t), "stat", "-r", "2"); got != alone+alone {
		t.Errorf("under hwprof:\n%salone:\n%s", got, alone)
	}
}

func TestWhatAnotherUserPlantedIsNotFollowed(t *testing.T) {
	testenv.Superuser(t)
	shared, private := t.TempDir(), t.TempDir()
	e2e.Check(t, os.Chmod(shared, 0o777))
	e2e.Check(t, os.Symlink(filepath.Join(private, "new"), filepath.Join(shared, "file")))
	e2e.Check(t, os.Symlink(private, filepath.Join(shared, "dir")))
	e2e.Check(t, syscall.Mkfifo(filepath.Join(shared, "fifo"), 0o666))
	for _, path := range []string{"file", "dir/new", "fifo"} {
		planted, _, _ := strings.Cut(path, "/")
		e2e.Check(t, os.Lchown(filepath.Join(shared, planted), 65534, 65534))
		for _, verb := range []string{"record", "stat"} {
			out := e2e.Finish(t, e2e.Command(t, shared, verb, "-o", path, "echo", "ran"))
			if out.Status != 125 || out.Stdout != "" || !strings.Contains(out.Stderr, "another user") {
				t.Errorf("%s -o %s: %+v", verb, path, out)
			}
		}
	}
	if files, _ := os.ReadDir(private); len(files) > 0 {
		t.Errorf("written through a link: %v", files)
	}
	e2e.Check(t, os.Lchown(filepath.Join(shared, "file"), 0, 0))
	e2e.Hwprof(t, shared, "record", "-o", "file", "true")
	e2e.Open(t, filepath.Join(private, "new"), "")
}
