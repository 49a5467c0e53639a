//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hwprof/hwprof/internal/testkit/pagetest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// BenchmarkReport reports a profile of a million distinct stacks, beside
// pprof -top -lines, and opens its page in Chromium.
func BenchmarkReport(b *testing.B) {
	hwprof, stacks := hwprofPath(b), writeStacks(b, 1, 1_000_000)
	pprof := strings.TrimSpace(testenv.Run(b, exec.Command("go", "tool", "-n", "pprof")))
	peer := measure(b, exec.Command(pprof, "-top", "-lines", stacks))
	report := func(b *testing.B, flags ...string) {
		compare(b, fastest(b, 2, func() *exec.Cmd { return exec.Command(hwprof, append([]string{"report", stacks}, flags...)...) }), peer)
	}
	b.Run("lines", func(b *testing.B) { report(b) })
	b.Run("cum", func(b *testing.B) { report(b, "--cum") })
	b.Run("html", func(b *testing.B) {
		page := filepath.Join(b.TempDir(), "report.html")
		report(b, "--html", page)
		info, err := os.Stat(page)
		if err != nil {
			b.Fatal(err)
		}
		browser := pagetest.Start(b)
		start := time.Now()
		browser.Open(page)
		pagetest.Eval[bool](browser, "new Promise(painted => requestAnimationFrame(() => requestAnimationFrame(() => painted(true))))")
		b.ReportMetric(time.Since(start).Seconds(), "s-to-open")
		b.ReportMetric(float64(info.Size())/1e6, "page-MB")
	})
}
