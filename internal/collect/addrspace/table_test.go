package addrspace

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestTheLatestMappingOfAnAddressWins(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		table := NewTable(nil)
		var owners [60]uint64
		for id := range rapid.Uint64Range(1, 12).Draw(t, "mappings") {
			start, length := rapid.Uint64Range(0, 39).Draw(t, "start"), rapid.Uint64Range(0, 20).Draw(t, "length")
			table.Apply(&record.Mmap{PID: 1, Start: start, Len: length, Inode: id + 1})
			for addr := start; addr < start+length; addr++ {
				owners[addr] = id + 1
			}
		}
		for addr, want := range owners {
			var got uint64
			if m := table.Thread(1, 1).Process.Data.Find(uint64(addr)); m != nil {
				got = m.Origin.Inode
			}
			if got != want {
				t.Fatalf("address %d is in mapping %d, want %d", addr, got, want)
			}
		}
	})
}

func TestForkCopiesAndExecClears(t *testing.T) {
	symbols := symfile.New(symfile.Options{})
	defer symbols.Close()
	table := NewTable(symbols)
	code := func(pid int32, path string) *record.Mmap {
		return &record.Mmap{PID: pid, TID: pid, Executable: true, Start: 0x1000, Len: 0x1000, Path: path}
	}
	for _, r := range []record.Record{
		&record.Comm{PID: 1, TID: 1, Name: "parent", Exec: true},
		&record.Mmap{PID: 1, TID: 1, Executable: true, Start: 0x8000, Len: 0x1000, Path: "/program"}, code(1, "/first"),
		&record.Fork{PID: 2, TID: 2, ParentPID: 1, ParentTID: 1},
		&record.Fork{PID: 3, TID: 3, ParentPID: 1, ParentTID: 1},
		code(1, "/second"), &record.Comm{PID: 3, TID: 3, Name: "other", Exec: true}, &record.Exit{PID: 1, TID: 1},
	} {
		table.Apply(r)
	}
	for pid, want := range map[int32]string{1: "/second", 2: "/first", 3: ""} {
		var got string
		if m := table.Thread(pid, pid).Process.Code.Find(0x1800); m != nil {
			got = m.Origin.Path
		}
		if got != want {
			t.Errorf("process %d runs %q, want %q", pid, got, want)
		}
	}
	if running := table.Running(); !slices.Equal(running, []int{2, 3}) {
		t.Errorf("running: %v", running)
	}
}

func TestEndedProcessesAreForgotten(t *testing.T) {
	table := NewTable(nil)
	for pid := range int32(10 * lingering) {
		table.Apply(&record.Fork{PID: pid + 2, TID: pid + 2, ParentPID: 1, ParentTID: 1})
		table.Apply(&record.Exit{PID: pid + 2, TID: pid + 2})
	}
	if len(table.processes) > lingering || len(table.threads) > lingering {
		t.Errorf("%d processes and %d threads are kept", len(table.processes), len(table.threads))
	}
}
