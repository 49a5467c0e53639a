//go:build linux

package bench

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/record"
)

// speDataOf writes a recording of that many seeded SPE records, by four threads on four CPUs, over 1,024 instructions.
func speDataOf(b *testing.B, records int) string {
	b.Helper()
	const pid, cpus, piece, code, heap = 100, 4, 10_000, 0x400000, 0x10000000
	data := fakekernel.NewSPEData(4096)
	data.Add(1, &record.Comm{Time: 1, PID: pid, TID: pid, Name: "app", Exec: true},
		&record.Mmap{Time: 2, PID: pid, TID: pid, Executable: true, Start: code, Len: 1 << 20, Path: "/app"},
		&record.Mmap{Time: 3, PID: pid, TID: pid, Start: heap, Len: 1 << 20, Path: "[heap]"})
	for cpu := range int32(cpus) {
		data.Add(1, &record.Fork{Time: 4, PID: pid, TID: pid + 1 + cpu, ParentPID: pid, ParentTID: pid})
	}
	random := rand.New(rand.NewPCG(1, 2))
	var trace fakekernel.Buffer
	for n := range records / piece {
		cpu := int32(n % cpus)
		trace = trace[:0]
		for i := range piece {
			r := fakekernel.RandomSPERecord(random, code, 1024, heap)
			r.Context, r.Timestamp = pid+1+cpu, fakekernel.TimerCount(uint64(n/cpus*piece+i+1)*1000+random.Uint64N(1000))
			trace = r.AppendTo(trace)
		}
		data.AddTrace(cpu, -1, trace)
	}
	path := filepath.Join(b.TempDir(), "perf.data")
	if err := os.WriteFile(path, data.File(), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}

func BenchmarkImportSPE(b *testing.B) {
	path := speDataOf(b, 1_000_000)
	debug.FreeOSMemory()
	b.Run("perf-report", func(b *testing.B) {
		compare(b, importCost(b, 3, path), fastest(b, 3, func() *exec.Cmd {
			return exec.Command(testenv.Tool(b, "perf"), "report", "--stdio", "-i", path)
		}))
	})
	b.Run("four-times-the-records", func(b *testing.B) {
		larger := speDataOf(b, 4_000_000)
		debug.FreeOSMemory()
		one, four := importCost(b, 1, path), importCost(b, 1, larger)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(four.peakMB, "MB")
		b.ReportMetric(four.peakMB/one.peakMB, "x-memory")
		b.ReportMetric(four.cpu.Seconds()/one.cpu.Seconds(), "x-cpu")
	})
}
