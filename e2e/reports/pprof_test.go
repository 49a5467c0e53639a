//go:build linux

package reports

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestPprofReadsTheProfile(t *testing.T) {
	exe := e2e.Puppet(t)
	base := e2e.Record(t, e2e.Lean, "-e", "page-faults:sa=1,cpu-clock", exe, "touch=3000", "other=1000", "spin=100")
	changed := e2e.Record(t, "-e", "page-faults:sa=10,cpu-clock", exe, "pin=0", "touch=5000", "other=1000")
	line := testenv.Line(t, "puppet.c", "touch")

	e2e.Matches(t, e2e.Pprof(t, "-top", base.Path), fmt.Sprintf(`(?s)Type: page-faults.* of %d total.*\n +3000 [^\n]* touch\n`, *base.Event(t, "page-faults").Counted))
	e2e.Matches(t, e2e.Pprof(t, "-top", "-lines", base.Path), fmt.Sprintf(`\n +3000 .* touch \S*puppet.c:%d\n`, line))
	e2e.Matches(t, e2e.Pprof(t, "-list", "^touch$", base.Path), fmt.Sprintf(`3000 +3000 +%d:\s+pages\[i \* page_size\] = 1`, line))
	e2e.Matches(t, e2e.Pprof(t, "-top", "-sample_index", "cpu-clock", base.Path), `(?s)Type: cpu-clock.*\d+ms [^\n]* heavy\n`)
	if clock := e2e.Pprof(t, "-top", "-sample_index", "samples", "-tagfocus", "event=cpu-clock", base.Path); !strings.Contains(clock, " heavy\n") || strings.Contains(clock, " 3000 ") {
		t.Errorf("-tagfocus leaves:\n%s", clock)
	}
	e2e.Matches(t, e2e.Pprof(t, "-top", "-diff_base", base.Path, changed.Path), `cum%\n +20[01]0 .* touch\n`)
}

func TestPprofServesTheProfile(t *testing.T) {
	r := e2e.Record(t, "-e", "page-faults:sa=10", e2e.Puppet(t), "touch=3000")
	// The go command would leave the server running when it is killed.
	tool := strings.TrimSpace(testenv.Run(t, exec.Command("go", "tool", "-n", "pprof")))
	messages, stderr, err := os.Pipe()
	e2e.Check(t, err)
	defer messages.Close()
	cmd := exec.Command(tool, "-http=localhost:", "-no_browser", r.Path)
	cmd.Stderr = stderr
	e2e.Start(t, cmd)
	e2e.Check(t, stderr.Close())
	var address string
	for lines := bufio.NewScanner(messages); address == "" && lines.Scan(); {
		address = regexp.MustCompile(`http://\S+`).FindString(lines.Text())
	}
	for _, page := range []string{"/ui/top", "/ui/flamegraph", "/ui/source"} {
		response, err := http.Get(address + page)
		for deadline := time.Now().Add(e2e.Patience); err != nil && address != "" && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			response, err = http.Get(address + page) // it prints the address before it listens
		}
		e2e.Check(t, err)
		body, err := io.ReadAll(response.Body)
		e2e.Check(t, err)
		e2e.Check(t, response.Body.Close())
		e2e.Contains(t, string(body), "touch", "page-faults")
	}
}

func TestGoBuildsWithTheProfile(t *testing.T) {
	r := e2e.Record(t, "-e", "cpu-clock", testenv.Build(t, "pgo/main.go"))
	// go build -pgo would compile the whole standard library anew, so this takes its two steps for the one package.
	dir := t.TempDir()
	testenv.Run(t, exec.Command("go", "tool", "preprofile", "-i", r.Path, "-o", dir+"/edges"))
	compile := exec.Command("go", "tool", "compile", "-p", "main", "-m", "-o", dir+"/main.o", testenv.Root("testdata", "pgo", "main.go"))
	if plain := testenv.Run(t, compile); strings.Contains(plain, "inlining call to mix") {
		t.Fatalf("mix is inlined without a profile:\n%s", plain)
	}
	compile = exec.Command("go", append([]string{"tool", "compile", "-pgoprofile", dir + "/edges"}, compile.Args[3:]...)...)
	e2e.Contains(t, testenv.Run(t, compile), "inlining call to mix")
}
