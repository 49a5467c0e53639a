//go:build linux

package e2e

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

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("no match for %q in:\n%s", pattern, text)
	}
}

func TestPprofReadsTheProfile(t *testing.T) {
	exe := puppet(t)
	base := record(t, lean, "-e", "page-faults:sa=1,cpu-clock", exe, "touch=3000", "other=1000", "spin=100")
	changed := record(t, "-e", "page-faults:sa=10,cpu-clock", exe, "pin=0", "touch=5000", "other=1000")
	line := testenv.Line(t, "puppet.c", "touch")

	matches(t, pprof(t, "-top", base.path), fmt.Sprintf(`(?s)Type: page-faults.* of %d total.*\n +3000 [^\n]* touch\n`, *base.event(t, "page-faults").Counted))
	matches(t, pprof(t, "-top", "-lines", base.path), fmt.Sprintf(`\n +3000 .* touch \S*puppet.c:%d\n`, line))
	matches(t, pprof(t, "-list", "^touch$", base.path), fmt.Sprintf(`3000 +3000 +%d:\s+pages\[i \* page_size\] = 1`, line))
	matches(t, pprof(t, "-top", "-sample_index", "cpu-clock", base.path), `(?s)Type: cpu-clock.*\d+ms [^\n]* heavy\n`)
	if clock := pprof(t, "-top", "-sample_index", "samples", "-tagfocus", "event=cpu-clock", base.path); !strings.Contains(clock, " heavy\n") || strings.Contains(clock, " 3000 ") {
		t.Errorf("-tagfocus leaves:\n%s", clock)
	}
	matches(t, pprof(t, "-top", "-diff_base", base.path, changed.path), `cum%\n +20[01]0 .* touch\n`)
}

func TestPprofServesTheProfile(t *testing.T) {
	r := record(t, "-e", "page-faults:sa=10", puppet(t), "touch=3000")
	// The go command would leave the server running when it is killed.
	tool := strings.TrimSpace(testenv.Run(t, exec.Command("go", "tool", "-n", "pprof")))
	messages, stderr, err := os.Pipe()
	check(t, err)
	defer messages.Close()
	cmd := exec.Command(tool, "-http=localhost:", "-no_browser", r.path)
	cmd.Stderr = stderr
	start(t, cmd)
	check(t, stderr.Close())
	var address string
	for lines := bufio.NewScanner(messages); address == "" && lines.Scan(); {
		address = regexp.MustCompile(`http://\S+`).FindString(lines.Text())
	}
	for _, page := range []string{"/ui/top", "/ui/flamegraph", "/ui/source"} {
		response, err := http.Get(address + page)
		for deadline := time.Now().Add(patience); err != nil && address != "" && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			response, err = http.Get(address + page) // it prints the address before it listens
		}
		check(t, err)
		body, err := io.ReadAll(response.Body)
		check(t, err)
		check(t, response.Body.Close())
		contains(t, string(body), "touch", "page-faults")
	}
}

func TestGoBuildsWithTheProfile(t *testing.T) {
	r := record(t, "-e", "cpu-clock", testenv.Build(t, "pgo/main.go"))
	// go build -pgo would compile the whole standard library anew, so this takes its two steps for the one package.
	dir := t.TempDir()
	testenv.Run(t, exec.Command("go", "tool", "preprofile", "-i", r.path, "-o", dir+"/edges"))
	compile := exec.Command("go", "tool", "compile", "-p", "main", "-m", "-o", dir+"/main.o", testenv.Root("testdata", "pgo", "main.go"))
	if plain := testenv.Run(t, compile); strings.Contains(plain, "inlining call to mix") {
		t.Fatalf("mix is inlined without a profile:\n%s", plain)
	}
	compile = exec.Command("go", append([]string{"tool", "compile", "-pgoprofile", dir + "/edges"}, compile.Args[3:]...)...)
	contains(t, testenv.Run(t, compile), "inlining call to mix")
}
