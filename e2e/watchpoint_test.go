//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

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
	putFile(t, filepath.Join(dir, "w.c"), []byte(watchedProgram))
	exe := filepath.Join(dir, "w")
	testenv.Run(t, exec.Command(testenv.Tool(t, "gcc"), "-O1", "-g", "-fPIE", "-pie", "-o", exe, exe+".c"))

	counted := stat(t, "-e", "mem:counter:w:name=writes,mem:table+16/8:w:name=third,mem:step:x:name=calls", exe).Counts
	for name, want := range map[string]float64{"writes": 3000, "third": 500, "calls": 3000} {
		checkFigure(t, counted, name, want, 0)
	}
	r := record(t, "-e", "mem:counter:w:sa=10:name=writes", exe)
	near(t, "the writes of step", r.sum(t, "writes", in("step")), 3000, 20)

	for spec, cause := range map[string]string{
		"mem:countr:w":     "no global or static variable of that name",
		"mem:table:w":      "mem:table+0/8:w",
		"mem:table+64/8:w": "has only 64 bytes",
	} {
		refused := finish(t, command(t, dir, "stat", "-e", spec, exe))
		contains(t, strconv.Itoa(refused.status)+" "+unwrapped(refused.stderr), "125 ", cause)
	}

	// What nm gives for a PIE is an offset, far below any mapping.
	for _, verb := range []string{"stat", "record"} {
		said := unwrapped(hwprof(t, dir, verb, "-e", "mem:0x4028/8:w", exe).stderr)
		contains(t, said, "not measured", "nothing was ever mapped at 0x4028")
		if strings.Contains(said, "never got a counter") {
			t.Errorf("%s blames the counters: %s", verb, said)
		}

		// After an exec the variable lies elsewhere, unless addresses are not randomised.
		said = unwrapped(hwprof(t, dir, verb, "-e", "mem:counter:w", exe, "again").stderr)
		if !strings.Contains(said, "6,000") {
			contains(t, said, "loaded again at another address", "lower bounds")
		}
	}
}
