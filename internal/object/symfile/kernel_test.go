//go:build linux

package symfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// inKernel names an offset from _text in a kernel that was loaded at a random place.
func inKernel(t *testing.T, dir, id string, offset uint64) ([]symfile.Frame, error) {
	t.Helper()
	m := symfile.Mapping{Path: "[kernel.kallsyms]_text", BuildID: id, Kernel: true, Start: loaded, Len: 1 << 24, Offset: loaded}
	return inMapping(dir, m, offset)
}

const loaded = 0xffffffff9a200000

func inMapping(dir string, m symfile.Mapping, offset uint64) ([]symfile.Frame, error) {
	symbolizer := symfile.New(symfile.Options{SymbolDirs: []string{dir}})
	defer symbolizer.Close()
	file := symbolizer.Open(m)
	frames := file.Frames([]uint64{file.Address(m, loaded+offset)})
	return frames[0], file.Problem()
}

func TestKernelOfAnotherMachine(t *testing.T) {
	vmlinux := testenv.Build(t, "symbols/known.c", "-Wl,--defsym=_text=_start")
	offset := symtest.Address(t, vmlinux, "few") - symtest.Address(t, vmlinux, "_start")
	frames, err := inKernel(t, filepath.Dir(vmlinux), symtest.BuildID(t, vmlinux), offset)
	if err != nil || len(frames) == 0 || frames[len(frames)-1].Function != "few" || frames[0].Line == 0 {
		t.Errorf("from vmlinux: %v, %v", frames, err)
	}

	cache := t.TempDir()
	list := filepath.Join(cache, ".build-id/ab/cdef/kallsyms")
	_ = os.MkdirAll(filepath.Dir(list), 0o700)
	if err := os.WriteFile(list, []byte("ffffffff81000000 T _text\nffffffff81000100 T vfs_read\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if frames, err = inKernel(t, cache, "abcdef", 0x110); err != nil || len(frames) != 1 || frames[0].Function != "vfs_read" {
		t.Errorf("from perf's copy of kallsyms: %v, %v", frames, err)
	}
	injected := symfile.Mapping{Path: "[kernel.kallsyms]", BuildID: "abcdef", Kernel: true, Start: loaded, Len: 1 << 24}
	if frames, err = inMapping(cache, injected, 0x110); err != nil || len(frames) != 1 || frames[0].Function != "vfs_read" {
		t.Errorf("as perf inject -B describes the kernel: %v, %v", frames, err)
	}
	for _, injected.Start = range []uint64{0, 1 << 63, loaded - 4096} {
		if frames, err = inMapping(cache, injected, 0x110); frames != nil || err == nil {
			t.Errorf("with a start of %#x, which is not _text: %v, %v", injected.Start, frames, err)
		}
	}
	if frames, err = inKernel(t, cache, "fedcba", 0x110); frames != nil || err == nil || !strings.Contains(err.Error(), "not the running kernel") {
		t.Errorf("with neither: %v, %v", frames, err)
	}
}
