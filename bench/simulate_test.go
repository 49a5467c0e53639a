//go:build linux

package bench

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// BenchmarkSimulate sets record --simulate, with every event, beside the same tool
// with the same models and otherwise its defaults. Each run takes about ten seconds.
func BenchmarkSimulate(b *testing.B) {
	valgrind := testenv.Tool(b, "valgrind")
	run := func(b *testing.B, tool string, program ...string) {
		dir := b.TempDir()
		hwprof := hwprofPath(b)
		peer := fastest(b, 2, func() *exec.Cmd {
			return exec.Command(valgrind, append([]string{"--tool=" + tool, "--" + tool + "-out-file=" + filepath.Join(dir, "out"),
				"--cache-sim=yes", "--branch-sim=yes", "--D1=32768,8,64", "--I1=32768,8,64", "--LL=8388608,16,64"}, program...)...)
		})
		ours := fastest(b, 2, func() *exec.Cmd {
			return exec.Command(hwprof, append([]string{"record", "--simulate", "--cache", "L1=32K:8:64,ICACHE=32K:8:64,LLC=8M:16:64",
				"-o", filepath.Join(dir, "hwprof.pb.gz")}, program...)...)
		})
		compare(b, ours, peer)
		b.ReportMetric(100*(ours.wall.Seconds()/peer.wall.Seconds()-1), "%-added")
	}
	b.Run("matrix", func(b *testing.B) {
		exe := filepath.Join(b.TempDir(), "matrix")
		testenv.Run(b, testenv.GoBuild("", exe, testenv.Root("examples", "matrix")))
		run(b, "cachegrind", exe, "-n", "3200")
	})
	// An interpreter has much code and many call chains, which is the hard case.
	b.Run("python", func(b *testing.B) {
		run(b, "callgrind", testenv.Installed(b, "/usr/bin/python3"), "-S", "-c",
			`import json; [json.loads(json.dumps({"a": [i, str(i), {"b": i * 1.5}]})) for i in range(6000)]`)
	})
}
