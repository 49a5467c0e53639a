//go:build linux

package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// codeBlocks returns a page's fenced blocks of one language.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(e2e.ReadText(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func pages(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := filepath.Glob(testenv.Root(pattern))
		paths = append(paths, found...)
	}
	return paths
}

// Each page's sh blocks run in order, beside a program ./app and a profile of it.
func TestTheCommandsInTheDocsRun(t *testing.T) {
	testenv.Sampling(t)
	env := []string{"PATH=" + filepath.Dir(testenv.Hwprof(t)) + ":" + os.Getenv("PATH"), "APP=" + testenv.BuildOnce(t, "faults.c")}
	for _, page := range pages("docs/*.md") {
		if blocks := codeBlocks(t, page, "sh"); len(blocks) > 0 {
			t.Run(filepath.Base(page), func(t *testing.T) {
				script, dir := strings.Join(blocks, ""), t.TempDir()
				for word, tool := range map[string]string{"--simulate": "valgrind", "perf ": "perf", "objcopy ": "objcopy"} {
					if strings.Contains(script, word) {
						testenv.Tool(t, tool)
					}
				}
				shell(t, dir, "set +o pipefail -x\n"+`cp "$APP" app; hwprof record -e cpu-clock,page-faults ./app`+"\n"+script, env...)
			})
		}
	}
}

// The console blocks need counters, root or other machines, so only their commands and flags are checked.
func TestTheOtherCommandsInTheDocsExist(t *testing.T) {
	checked := 0
	for _, page := range pages("*.md", "docs/*.md") {
		for _, block := range codeBlocks(t, page, "console") {
			for _, match := range regexp.MustCompile(`(?m)^\$ (?:[^|#\n]*?[ /'])?hwprof ([a-z]+)([^|#\n]*)`).FindAllStringSubmatch(block, -1) {
				out := e2e.Finish(t, e2e.Command(t, t.TempDir(), append([]string{match[1], "--help"}, strings.Fields(match[2])...)...))
				if checked++; regexp.MustCompile(`unknown (command|flag|shorthand)`).MatchString(out.Stderr) {
					t.Errorf("%s: %s: %s", filepath.Base(page), match[0], out.Stderr)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no command was found")
	}
}

func TestTheLinksInTheDocsLeadSomewhere(t *testing.T) {
	for _, page := range pages("*.md", "docs/*.md") {
		for _, match := range regexp.MustCompile(`\]\(([^:)#]+)(#[^)]*)?\)`).FindAllStringSubmatch(e2e.ReadText(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
}
