package procfs

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
	"github.com/hwprof/hwprof/sampler/record"
)

func TestMappingsReadBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		number := rapid.Uint64Range(0, 1<<47)
		want := record.Mmap{
			Start: number.Draw(t, "start"), Len: number.Draw(t, "length"), Offset: number.Draw(t, "offset"), Inode: number.Draw(t, "inode"),
			Executable: true, Path: rapid.StringMatching(`/[a-z /\n(é)]*`).Draw(t, "path"),
		}
		line := fmt.Sprintf("%08x-%08x r-xp %08x fe:01 %-20d %s\n", want.Start, want.Start+want.Len, want.Offset, want.Inode, strings.ReplaceAll(want.Path, "\n", `\012`))
		if got, ok := parseMapping(line); !ok || got != want {
			t.Fatalf("%q gives %+v", line, got)
		}
	})
}

func TestAProcessWhoseMainThreadHasEnded(t *testing.T) {
	proc := FS{fstest.MapFS{
		"7/task/7": {}, "7/task/8": {},
		"7/status": {Data: []byte("State:\tZ (zombie)\nTgid:\t7\nThreads:\t2\n")},
		"7/comm":   {Data: []byte("app\n")},
		"8/maps":   {Data: []byte("1000-2000 r-xp 00000000 00:00 0 \n2000-3000 rw-p 00000000 00:00 0 [heap]\n")},
	}}
	var got []record.Record
	proc.Describe(7, false, func(r record.Record) { got = append(got, r) })
	want := []record.Record{
		&record.Comm{PID: 7, TID: 7, Name: "app"},
		&record.Mmap{PID: 7, TID: 7, Executable: true, Start: 0x1000, Len: 0x1000, Path: "//anon"},
	}
	if !reflect.DeepEqual(got, want) || !proc.Running(7) || proc.Running(9) {
		t.Errorf("records %+v; running: %v, %v", got, proc.Running(7), proc.Running(9))
	}
}

func FuzzParseMapping(f *testing.F) {
	f.Add("1000-2000 r-xp 00001000 fe:01 12   /bin/a b (deleted)\n")
	f.Fuzz(func(t *testing.T, line string) {
		if m, ok := parseMapping(line); ok && m.Path == "" {
			t.Errorf("%q has no path", line)
		}
	})
}
