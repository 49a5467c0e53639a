//go:build linux

package recording

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

const watchedProgram = `
#include <unistd.h>
volatile long counter, table[8];
__attribute__((noinline)) void step(void) { counter++; }
int main(int argc, char **argv) {
	for (int i = 0; i < 3000; i++) step();
	for (int i = 0; i < 500; i++) table[2] = i, table[3] = i, table[3] = i;
	return argc > 1 && execl(argv[0], argv[0], (char *)0);
}`

func TestWatchpointsByName(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	e2e.PutFile(t, filepath.Join(dir, "w.c"), []byte(watchedProgram))
	exe := filepath.Join(dir, "w")
	testenv.Run(t, exec.Command(testenv.Tool(t, "gcc"), "-O1", "-g", "-fPIE", "-pie", "-o", exe, exe+".c"))

	counted := stat(t, "-e", "mem:counter:w:name=writes,mem:table+16/8:w:name=third,mem:step:x:name=calls", exe).Counts
	for name, want := range map[string]float64{"writes": 3000, "third": 500, "calls": 3000} {
		e2e.CheckFigure(t, counted, name, want, 0)
	}
	r := e2e.Record(t, "-e", "mem:counter:w:sa=10:name=writes", exe)
	e2e.Near(t, "the writes of step", r.Sum(t, "writes", e2e.In("step")), 3000, 20)

	for spec, cause := range map[string]string{
		"mem:countr:w":     "no global or static variable of that name",
		"mem:table:w":      "mem:table+0/8:w",
		"mem:table+64/8:w": "has only 64 bytes",
	} {
		refused := e2e.Finish(t, e2e.Command(t, dir, "stat", "-e", spec, exe))
		e2e.Contains(t, strconv.Itoa(refused.Status)+" "+e2e.Unwrapped(refused.Stderr), "125 ", cause)
	}

	// What nm gives for a PIE is an offset, far below any mapping.
	for _, verb := range []string{"stat", "record"} {
		said := e2e.Unwrapped(e2e.Hwprof(t, dir, verb, "-e", "mem:0x4028/8:w", exe).Stderr)
		e2e.Contains(t, said, "not measured", "nothing was ever mapped at 0x4028")
		if strings.Contains(said, "never got a counter") {
			t.Errorf("%s blames the counters: %s", verb, said)
		}

		// After an exec the variable lies elsewhere, unless addresses are not randomised.
		said = e2e.Unwrapped(e2e.Hwprof(t, dir, verb, "-e", "mem:counter:w", exe, "again").Stderr)
		if !strings.Contains(said, "6,000") {
			e2e.Contains(t, said, "loaded again at another address", "lower bounds")
		}
	}
}
