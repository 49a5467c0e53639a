package source

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/profile"
)

func TestOnlyCodeCounts(t *testing.T) {
	plain := NewFingerprint([]byte("int f() {\n\treturn g(1, 2);\n}\n"), map[int64]bool{2: true})
	dressed := NewFingerprint([]byte("\uFEFF/*\r\n * About f.\r\n */\r\nint f() {\r\n\r\n  // why\r\n  return g(1,2); // how\r\n}"), map[int64]bool{7: true})
	want := []LineHash{{4, plain.Lines[0].Hash}, {7, plain.Lines[1].Hash}, {8, plain.Lines[2].Hash}}
	if !slices.Equal(dressed.Lines, want) || dressed.Digest == plain.Digest || plain.Lines[0].Hash == plain.Lines[1].Hash {
		t.Errorf("got %+v and %+v", plain, dressed)
	}
}

func TestBlockComments(t *testing.T) {
	plain := NewFingerprint([]byte("a();\n* p = b(1);\nglob(\"x\nc();\n"), map[int64]bool{1: true}).Lines
	dressed := NewFingerprint([]byte("a(); /* why */\n/* words\nwithout stars();\n*/ * p = b(/*n*/1);\nglob(\"x/*.c\");\n/**/ /*/ */\nc();\n"), map[int64]bool{1: true})
	if want := []LineHash{{1, plain[0].Hash}, {4, plain[1].Hash}, {5, plain[2].Hash}, {7, plain[3].Hash}}; !slices.Equal(dressed.Lines, want) {
		t.Errorf("got %v, want %v", dressed.Lines, want)
	}
}

func longSource() []byte {
	var source strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&source, "secret_step(%d);\n", i)
	}
	return []byte(source.String())
}

func TestMergedRuns(t *testing.T) {
	set := Fingerprints{}
	set.Add("a.c", NewFingerprint(longSource(), map[int64]bool{100: true}))
	set.Add("a.c", NewFingerprint(longSource(), map[int64]bool{110: true}))
	if lines := set["a.c"].Lines; len(lines) != 43 || lines[0].Number != 84 || lines[42].Number != 126 {
		t.Errorf("got %v, want lines 84 to 126", lines)
	}
	if set.Changed("a.c", longSource()) || !set.Changed("a.c", nil) || set.Doubtful("a.c") {
		t.Error("the file is not recognized")
	}
	if set.Add("a.c", NewFingerprint([]byte("other();"), nil)); !set.Doubtful("a.c") {
		t.Error("two versions of a file passed for one")
	}
}

func TestAttach(t *testing.T) {
	dir := t.TempDir()
	write := func(name string, content []byte, age time.Duration) string {
		path, when := filepath.Join(dir, name), time.Now().Add(-age)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, when, when); err != nil {
			t.Fatal(err)
		}
		return path
	}
	app := &pprof.Mapping{File: write("app", nil, time.Hour)}
	compiled, edited := write("compiled.c", longSource(), 2*time.Hour), write("edited.c", longSource(), 0)
	p := &profile.Profile{Pprof: &pprof.Profile{}}
	for _, path := range []string{compiled, edited, write("huge.c", make([]byte, maxFile+1), 2*time.Hour), dir, filepath.Join(dir, "absent.c")} {
		p.Pprof.Location = append(p.Pprof.Location, &pprof.Location{Mapping: app, Line: []pprof.Line{{Function: &pprof.Function{Filename: path}, Line: 500}}})
	}
	AttachFingerprints(p)
	if set := ReadFingerprints(p); len(set) != 2 || len(set[compiled].Lines) != 2*ContextLines+1 || !set.Doubtful(edited) {
		t.Errorf("got %+v", set)
	}
	if stored := strings.Join(p.Pprof.Comments, "\n"); strings.Contains(stored, "secret") || len(stored) > 2*len(dir)+300 {
		t.Errorf("stored %s", stored)
	}
}

func FuzzComment(f *testing.F) {
	f.Add(`{"path":"a.c","digest":"01","lines":"AQACAgAD"}`)
	f.Fuzz(func(t *testing.T, comment string) {
		set, p := Fingerprints{}, &profile.Profile{Pprof: &pprof.Profile{}}
		set.AddComment(fingerprintPrefix + comment)
		set.Store(p)
		if again := ReadFingerprints(p); !reflect.DeepEqual(again, set) {
			t.Fatalf("%+v became %+v", set, again)
		}
	})
}
