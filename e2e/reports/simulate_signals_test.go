//go:build linux

package reports

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func wantThreaded(t *testing.T, r e2e.Recording, want bool) {
	t.Helper()
	if got := r.Runs[0].Threaded; got == nil || *got != want {
		t.Errorf("threaded is not stored as %v", want)
	}
}

func TestSimulatedGoHandlesSignals(t *testing.T) {
	const source, orders = "simulated/signals/main.go", 20000
	for name, flags := range map[string]string{"DWARF": "", "as from go test": "-s -w"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			exe := filepath.Join(t.TempDir(), "signals")
			build := testenv.GoBuild("", exe, testenv.Root("testdata", filepath.Dir(source)))
			build.Args = append([]string{build.Args[0], build.Args[1], "-ldflags=" + flags}, build.Args[2:]...)
			testenv.Run(t, build)
			cmd, dir := simulation(t, "-e", "L1_MISS", "sh", "-c", exe)
			cmd.Env = append(cmd.Env, "GODEBUG=gctrace=0")
			out := e2e.Finish(t, cmd)
			if want := "0 " + exe + " gctrace=0\n"; out.Status != 0 || out.Stdout != want {
				t.Fatalf("got %+v, want %q", out, want)
			}
			r := e2e.Open(t, filepath.Join(dir, "hwprof.pb.gz"), out.Stderr)
			onlyNotes(t, r)
			wantThreaded(t, r, true)
			misses := func(mark string, keep func(*pprofile.Sample) bool) int64 {
				onLine := e2e.At(t, source, mark)
				return r.Sum(t, "L1_MISS.simulated", func(s *pprofile.Sample) bool { return onLine(s) && keep(s) })
			}
			hasAddress := func(s *pprofile.Sample) bool { return s.Location[0].Address != 0 }
			hasCall := func(s *pprofile.Sample) bool { return e2e.Frames(s)[1].Line != 0 }
			e2e.Near(t, "one load", misses("one", hasAddress), orders, orders/50)
			e2e.Near(t, "two loads", misses("two", e2e.Everywhere), 2*orders, orders/25)
			e2e.Near(t, "inlined", misses("inlined", e2e.Under("main.twice")), 2*orders, orders/25)
			if flags != "" {
				e2e.Near(t, "inlined, with their calls", misses("inlined", hasCall), 2*orders, orders/25)
				return
			}
			// Which of a line's instructions missed is not known, and must not be guessed.
			e2e.Near(t, "two loads with an address", misses("two", hasAddress), 0, 0)
			e2e.Near(t, "two loads with a field", misses("two", func(s *pprofile.Sample) bool { return s.Label["field"] != nil }), 0, 0)
			e2e.Near(t, "inlined, with their calls", misses("inlined", hasCall), 0, 0)
			wantField(t, r, "main.prices", "load main.order.price", 0.99)
			e2e.Near(t, "inlined, with their field", misses("inlined", func(s *pprofile.Sample) bool {
				return len(s.Label["field"]) == 1 && s.Label["field"][0] == "main.order.tax" && s.Label["data"] == nil
			}), 2*orders, orders/25)
		})
	}
}

func TestSimulatedCHandlesSignals(t *testing.T) {
	t.Parallel()
	const source = "simulated/signals.c"
	exe := testenv.Build(t, source, quickStart)
	r := simulated(t, "-e", "LOADS", exe, "fault")
	e2e.Near(t, "loads after a fault", r.Sum(t, "LOADS.simulated", e2e.At(t, source, "load")), 1000, 0)
	wantThreaded(t, r, false)

	r = simulated(t, "--simulator", "cachegrind", "-e", "LOADS", exe, "stack")
	e2e.Near(t, "loads after a signal on another stack", r.Sum(t, "LOADS.simulated", e2e.At(t, source, "load")), 1000, 0)
}

func TestSimulatedThreadsOfAStrippedProgram(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const program = `#include <pthread.h>
		void *idle(void *p) { return p; }
		int main(int argc, char **argv) { pthread_t t; return argc > 1 && (pthread_create(&t, 0, idle, 0) || pthread_join(t, 0)); }`
	if err := os.WriteFile(filepath.Join(dir, "main.c"), []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	exe := filepath.Join(dir, "app")
	testenv.Run(t, exec.Command(testenv.Tool(t, "gcc"), "-s", quickStart, "-pthread", "-o", exe, filepath.Join(dir, "main.c")))
	wantThreaded(t, simulated(t, "-e", "LOADS", exe), false)
	wantThreaded(t, simulated(t, "-e", "LOADS", exe, "thread"), true)
}
