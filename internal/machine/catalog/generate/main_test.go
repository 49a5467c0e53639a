package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// Unpacking Linux takes half a minute, so this runs only when it is given the source.
func TestTablesAreWhatTheGeneratorWrites(t *testing.T) {
	linux := os.Getenv("HWPROF_LINUX_SOURCE")
	if linux == "" || runtime.GOARCH != "amd64" {
		t.Skip("on amd64, set HWPROF_LINUX_SOURCE to the folder or archive of Linux 6.12")
	}
	out := t.TempDir()
	if err := generate(linux, testenv.Shared(t, "vendor-events"), testenv.Root("testdata", "pfmdump.c"), out); err != nil {
		t.Fatal(err)
	}
	fresh, _ := filepath.Glob(filepath.Join(out, "*"))
	committed, _ := filepath.Glob("../tables/*")
	if len(fresh) != len(committed) {
		t.Fatalf("the generator writes %d files, and %d are committed", len(fresh), len(committed))
	}
	for i := range fresh {
		if content(t, fresh[i]) != content(t, committed[i]) {
			t.Errorf("%s is out of date; run go generate", committed[i])
		}
	}
}

func content(t *testing.T, path string) string {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var r io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if r, err = gzip.NewReader(file); err != nil {
			t.Fatal(err)
		}
	}
	text, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
