package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestCutsReleaseTheProgramsThatHaveGone(t *testing.T) {
	exe, dir := testenv.Build(t, "symbols/known.c"), t.TempDir()
	const start = 0x10000000
	b, inMain := oneEvent(event.Attr{Period: 1}), start+symtest.Address(t, exe, "main")
	defer b.Finish(Run{})
	for i := range 10 {
		path := filepath.Join(dir, fmt.Sprint(i))
		if err := os.Link(exe, path); err != nil {
			t.Fatal(err)
		}
		b.Add(&record.Comm{PID: 7, TID: 7, Name: "app", Exec: true})
		b.Add(&record.Mmap{PID: 7, TID: 7, Executable: true, Start: start, Len: 1 << 20, Path: path})
		b.Cut(Run{})()
		// The last sample of each program comes in a period that has not mapped it.
		b.Add(&record.Sample{PID: 7, TID: 7, Mode: record.ModeUser, IP: inMain, Callchain: []uint64{record.ContextUser, inMain}, Period: 1})
		b.Add(&record.Comm{PID: 7, TID: 7, Name: "next", Exec: true})
		if lines := b.Cut(Run{})().Pprof.Sample[0].Location[0].Line; len(lines) == 0 || lines[0].Function.Name != "main" {
			t.Fatalf("program %d: the sample is at %v, want main", i, lines)
		}
		if held := strings.Count(string(symtest.Read(t, "/proc/self/maps")), dir); held > 0 {
			t.Fatalf("after program %d, %d are still mapped", i, held)
		}
	}
}
