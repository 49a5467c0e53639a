//go:build linux

package symfile_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestAFileIsHeldUntilItsLastUserReleasesIt(t *testing.T) {
	exe := testenv.Build(t, "symbols/known.c")
	id, addrs := symtest.BuildID(t, exe), []uint64{symtest.Address(t, exe, "few")}
	symbolizer := symfile.New(symfile.Options{})
	defer symbolizer.Close()
	first, again := symbolizer.Open(symfile.Mapping{Path: exe}), symbolizer.Open(symfile.Mapping{Path: exe})
	elsewhere := symbolizer.Open(symfile.Mapping{Path: exe + ".absent", BuildID: id})
	if err := os.Remove(exe); err != nil {
		t.Fatal(err)
	}
	want := func(when string, file *symfile.File, held bool) {
		t.Helper()
		if frames := file.Frames(addrs)[0]; held != (len(frames) > 0) || held && frames[len(frames)-1].Function != "few" {
			t.Errorf("%s: frames %v", when, frames)
		}
		if mapped := strings.Contains(string(symtest.Read(t, "/proc/self/maps")), exe); mapped != held {
			t.Errorf("%s: mapped is %v", when, mapped)
		}
	}
	want("under another path", elsewhere, true)
	first.Release()
	want("after one of two", again, true)
	again.Release()
	want("after the path that led to it", elsewhere, true)
	elsewhere.Release()
	want("after all", elsewhere, false)
}
