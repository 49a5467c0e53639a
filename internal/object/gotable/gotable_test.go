//go:build linux

package gotable

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
)

func ownTable(t testing.TB) *Table {
	t.Helper()
	exe, _ := os.Executable()
	f, err := elffile.Parse(symtest.Read(t, exe))
	if err != nil {
		t.Fatal(err)
	}
	table, err := Open(f)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestAgreesWithTheRuntime(t *testing.T) {
	table := ownTable(t)
	reader, inlined := table.NewReader(), 0
	for addr := table.text; addr < table.text+500000; addr += 13 {
		frames, _, err := reader.Frames(addr)
		if err != nil {
			t.Fatal(err)
		}
		if len(frames) == 0 {
			continue
		}
		file, line := runtime.FuncForPC(uintptr(addr)).FileLine(uintptr(addr))
		if frames[0].File != file || frames[0].Line != line {
			t.Fatalf("%#x is %v, want %s:%d", addr, frames[0], file, line)
		}
		inlined += len(frames) - 1
	}
	if inlined == 0 {
		t.Error("no address is in an inlined call")
	}
}

func FuzzReader(f *testing.F) {
	own := ownTable(f)
	const count = 4
	functions := slices.Clone(own.functions[:8*count+4])
	for i := range count {
		header := own.functions[le.Uint32(functions[8*i+4:]):][:96]
		le.PutUint32(functions[8*i+4:], uint32(len(functions)))
		functions = append(functions, header...)
	}
	f.Add(functions, own.values[:1024], own.funcData[:256], true)
	f.Fuzz(func(t *testing.T, functions, values, data []byte, startLines bool) {
		if len(functions) < 8*count+8 {
			return
		}
		table := Table{names: data, units: data, files: data, funcData: data, values: values, functions: functions, count: count, quantum: 1, startLines: startLines}
		reader := table.NewReader()
		for addr := uint64(0); addr < 1024; addr += 7 {
			if frames, _, _ := reader.Frames(addr); len(frames) > maxInlineDepth {
				t.Fatalf("%d frames", len(frames))
			}
		}
	})
}
