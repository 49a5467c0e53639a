//go:build linux

package symfile_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// Each global function has no size, and a static neighbour follows it at once.
const unsizedSource = `
	.globl branching, tail_call, looping, described
	.type branching, %function
branching: IFZERO 1f; ret
1:	nop
in_branching: ret
after_branching: nop; ret
tail_call: nop
in_tail_call: JUMP after_tail_call
after_tail_call: nop; ret
looping: JUMP 2f
1:	nop
2:	IFZERO 1b
in_looping: ret
after_looping: nop; ret
described: .cfi_startproc; ret
in_described: ret; .cfi_endproc
after_described: nop; ret
`

func TestUnsizedSymbolsEndBeforeStrippedCode(t *testing.T) {
	for prefix, opcodes := range map[string]*strings.Replacer{
		"":                   strings.NewReplacer("IFZERO", "jz", "JUMP", "jmp"),
		"aarch64-linux-gnu-": strings.NewReplacer("IFZERO", "cbz x0,", "JUMP", "b"),
	} {
		dir := t.TempDir()
		source, whole := filepath.Join(dir, "lib.s"), filepath.Join(dir, "lib.so")
		if err := os.WriteFile(source, []byte(opcodes.Replace(unsizedSource)), 0o600); err != nil {
			t.Fatal(err)
		}
		testenv.Run(t, exec.Command(testenv.Tool(t, prefix+"gcc"), "-shared", "-nostdlib", "-o", whole, source))
		labels, _ := symtest.Open(t, whole).Symbols()
		for _, flag := range []string{"--strip-all", "--discard-all"} {
			testenv.Run(t, exec.Command(testenv.Tool(t, prefix+"strip"), flag, "-o", whole+flag, whole))
			file, checked := open(t, whole+flag), 0
			for _, label := range labels {
				place, function, _ := strings.Cut(label.Name, "_")
				frames := file.Frames([]uint64{label.Value})[0]
				if place == "in" && (len(frames) != 1 || frames[0].Function != function) || place == "after" && frames != nil {
					t.Errorf("%sstrip %s: %s is named %v", prefix, flag, label.Name, frames)
				}
				if place == "in" || place == "after" {
					checked++
				}
			}
			if checked != 8 {
				t.Errorf("%d labels, want 8", checked)
			}
		}
	}
}
