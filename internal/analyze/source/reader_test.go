package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/profile"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.c")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func empty() *profile.Profile { return &profile.Profile{Pprof: &pprof.Profile{}} }

func TestMap(t *testing.T) {
	m, err := ParseMap([]string{"/build/=/home/me", "=/work", "/=/sysroot"})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/build/src/a.c": "/home/me/src/a.c",
		"/builder/a.c":   "/sysroot/builder/a.c",
		"src/a.c":        "/work/src/a.c",
	} {
		if got := filepath.ToSlash(m.Local(path)); got != want {
			t.Errorf("%s is at %s, want %s", path, got, want)
		}
	}
	for _, bad := range []string{"", "/build", "/build="} {
		if _, err := ParseMap([]string{bad}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestEncodingsGiveTheSameLines(t *testing.T) {
	for name, content := range map[string]string{
		"plain":          "a\n\né\n",
		"no final break": "a\n\né",
		"CRLF and BOM":   "\uFEFFa\r\n\r\né\r\n",
		"CR":             "a\r\ré\r",
		"UTF-16LE":       "\xff\xfea\x00\n\x00\n\x00\xe9\x00\n\x00",
		"UTF-16BE":       "\xfe\xff\x00a\x00\n\x00\n\x00\xe9\x00\n",
	} {
		if file := NewReader(empty(), nil).Read(write(t, content)); !slices.Equal(file.Lines, []string{"a", "", "é"}) || file.Problem != "" {
			t.Errorf("%s: %q", name, file)
		}
	}
}

func TestProblems(t *testing.T) {
	same, changed, newer, unknown, huge := write(t, "a\n"), write(t, "b\n"), write(t, "a\n"), write(t, "a\n"), write(t, "")
	if err := os.Truncate(huge, maxSize+1); err != nil {
		t.Fatal(err)
	}
	p := empty()
	p.Pprof.TimeNanos = time.Now().Add(-time.Hour).UnixNano()
	recorded := NewFingerprint([]byte("a\n"), nil)
	Fingerprints{same: recorded, changed: recorded, newer: {}}.Store(p)
	for path, want := range map[string]string{
		same:           "",
		changed:        "has changed since it was recorded",
		newer:          "newer than the program",
		unknown:        "written after the recording",
		same + ".gone": "is missing",
		t.TempDir():    "not a regular file",
		os.DevNull:     "not a regular file",
		huge:           "over the limit of 16 MiB",
	} {
		if got := NewReader(p, nil).Read(path).Problem; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: problem %q, want %q", path, got, want)
		}
	}
}
