package simulate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestWhatWentWrong reads the files that valgrind leaves in each kind of failure.
func TestWhatWentWrong(t *testing.T) {
	const pid = 5_000_000 // beyond the kernel's limit, so it is not running
	dumped := func(trigger, costs string) string {
		return "desc: Trigger: " + trigger + "\n\npositions: instr\nevents: Ir D1mw\nfn=(1) _Fork\n0x1 " + costs + "\ntotals: " + costs + "\n"
	}
	whole := dumped("Program termination", "5")
	for name, test := range map[string]struct {
		files  map[string]string // P is the pid
		status int
		want   string
	}{
		"Go handles a signal": {map[string]string{
			"P-0.P.out.1": dumped("--dump-before=runtime.sigtrampgo", "5"),
			"P-0.P.log":   "==1== Command: ./my\\ app -n 1\nCallgrind: threads.c:247 (vgCallgrind_post_signal): Assertion failed.\n",
		}, 125, "my app was cut short"},
		"unreadable DWARF":      {map[string]string{"P-0.P.log": "--1-- Reading syms from /a.so\n--1-- svma 0x1, avma 0x2\n==1== Valgrind: debuginfo reader: ensure_valid failed:\n"}, 0, "of /a.so; build that with -gdwarf-4"},
		"another user":          {map[string]string{"P-0.P.log": "==1== Error: can not open cache simulation output file `/tmp/x'\n"}, 0, "run hwprof as that user"},
		"full disk":             {map[string]string{"P-0.P.out": whole[:len(whole)-4]}, 0, "has room"},
		"unknown instruction":   {map[string]string{"P-0.P.out": whole, "P-0.P.log": "vex amd64->IR: unhandled instruction bytes: 0x62\n"}, 0, "AVX-512"},
		"killed child":          {map[string]string{"P-0.P.out": whole, "P-0.P1.log": "\n"}, 0, "Counts are missing for the program (killed"},
		"raw exec":              {map[string]string{"P-1": "", "P-1.P.out": whole}, 0, "its counts before that are missing"},
		"setuid child":          {map[string]string{"P-0.P.out": whole, "P-0.P.log": "==1== Warning: Can't execute setuid/setgid/setcap executable: /bin/su\n"}, 0, "no setuid program"},
		"exec under cachegrind": {map[string]string{"P-0.P.log": "==1== Cachegrind, a profiler\n", "P-1": "", "P-1.P.out": whole}, 0, "cachegrind drops its counts"},
		"stores miss":           {map[string]string{"P-0.P.out": dumped("Program termination", "5 60000")}, 0, "60,000 times"},
	} {
		dir := t.TempDir()
		test.files["P-0"] = ""
		for file, content := range test.files {
			if err := os.WriteFile(filepath.Join(dir, strings.ReplaceAll(file, "P", "5000000")), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		plan, counted, _ := planEvents(nil)
		s := &Simulator{plan: plan, counted: counted[:1]}
		c := &collector{counted: s.counted}
		if err := c.addOutput(dir); err != nil {
			t.Fatal(err)
		}
		var said string
		status, err := c.outcome("app", pid, 0)
		if err != nil {
			said = err.Error()
		} else {
			for _, f := range s.findings(c, dir) {
				said += f.Message + "\n"
			}
		}
		if status != test.status || !strings.Contains(said, test.want) {
			t.Errorf("%s: status %d and %q, want %d and %q", name, status, said, test.status, test.want)
		}
	}
}
