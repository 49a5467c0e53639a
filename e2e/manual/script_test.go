//go:build linux

package manual

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// TestScripts runs testdata/*.txtar. Scripts have hwprof on PATH, the
// repository in $ROOT, the condition [pmu], and two commands:
//
//	needs sampling|TOOL...   skip, or fail in CI, without these
//	status N COMMAND...      run a command that must exit with N
func TestScripts(t *testing.T) {
	bin := filepath.Dir(testenv.Hwprof(t))
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("ROOT", testenv.Root())
			env.Values["t"] = env.T()
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "pmu" {
				return false, os.ErrInvalid
			}
			return testenv.HasPMU(), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"needs": needs, "status": status},
	})
}

func needs(ts *testscript.TestScript, _ bool, names []string) {
	t := ts.Value("t").(testing.TB)
	for _, name := range names {
		if name == "sampling" {
			testenv.Sampling(t)
		} else {
			testenv.Tool(t, name)
		}
	}
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(*exec.ExitError) //nolint:errorlint // Exec does not wrap it
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}
