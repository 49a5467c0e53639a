package source

import (
	"errors"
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

// underTemp makes the folder above all of a test's temporary ones the current one.
func underTemp(t *testing.T) { t.Chdir(filepath.Dir(t.TempDir())) }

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
		if got, _ := m.Local(path); filepath.ToSlash(got) != want {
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
	underTemp(t)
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
	underTemp(t)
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
		same + "/a.go": "is missing",
		t.TempDir():    "not a regular file",
		os.DevNull:     "not a regular file",
		huge:           "over the limit of 16 MiB",
	} {
		if got := NewReader(p, nil).Read(path).Problem; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: problem %q, want %q", path, got, want)
		}
	}
}

func TestWhatMayBeShown(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"here/a.c", "here/key", "here/edited.c", "away/b.c", "away/key", "away/recorded", "named/c.c", "named/key"} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("text\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Join(root, "here"))
	if err := errors.Join(os.Symlink("key", "key.c"), os.Symlink("../away/b.c", "b.c"), os.Symlink("../away", "folder")); err != nil {
		t.Skip("no symbolic links:", err)
	}
	p := empty()
	Fingerprints{
		"../away/recorded": NewFingerprint([]byte("text\n"), nil), "edited.c": NewFingerprint([]byte("old\n"), nil), "../away/key": {},
	}.Store(p)
	paths, err := ParseMap([]string{"/build=../named", "/one=../away/key"})
	if err != nil {
		t.Fatal(err)
	}
	for path, shown := range map[string]bool{
		"a.c": true, root + "/here/a.c": true, "../away/recorded": true, "/build/c.c": true, "/one": true,
		"key": false, "key.c": false, "b.c": false, "folder/b.c": false, "folder/../away/b.c": false, "edited.c": false,
		"../away/b.c": false, "../away/key": false, "/build/key": false, "/build/../away/b.c": false,
	} {
		if file := NewReader(p, paths).Read(path); (file.Lines != nil) != shown || (file.Problem == "") != shown {
			t.Errorf("%s: %+v", path, file)
		}
	}
}
