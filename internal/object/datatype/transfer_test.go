package datatype_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/datatype"
)

func TestCallersNameWhatIsCopied(t *testing.T) {
	needLinuxCompilers(t)
	const source = `#include <string.h>
struct text { long size; char *chars; };
int site_copy(struct text *t, char *line) { memcpy(t->chars, line, t->size); return 1; }
int site_other(char *a, char *b) { return !strcmp(a, b); }`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.c"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, flags := range []string{"-O0", "-O2", "-O2 -fno-plt"} {
		shell(t, dir, "gcc -g -shared -fPIC -o a.so a.c "+flags)
		exe := filepath.Join(dir, "a.so")
		pcs, _ := siteInstructions(t, exe)
		for i := range pcs {
			pcs[i]++ // inside the instruction, as a caller's address is
		}
		uses, err := datatype.Uses(open(t, exe), pcs)
		uses = slices.DeleteFunc(uses, func(u datatype.Use) bool { return u.Routine == datatype.NoRoutine })
		if err != nil || len(uses) != 1 {
			t.Fatalf("%s: the calls of routines are %+v, and the error is %v", flags, uses, err)
		}
		for kind, want := range map[fields.Kind]string{fields.Store: "text.chars[]", fields.Load: "line"} {
			inside := &datatype.Use{Access: fields.Access{Kind: kind, Unnamed: fields.NoDebugInfo}}
			if got := uses[0].Complete(inside); got != (fields.Access{Kind: kind, Data: want}) {
				t.Errorf("%s: a %s in memcpy is %+v, want %s", flags, kind, got, want)
			}
		}
	}
}
