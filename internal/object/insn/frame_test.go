package insn

import "testing"

func TestFrameDepth(t *testing.T) {
	const (
		enter   = "\x55\x48\x89\xe5"     // push %rbp; mov %rsp,%rbp
		pushRBX = "\x53"                 // push %rbx
		sub40   = "\x48\x83\xec\x28"     // sub $40,%rsp
		alloca  = "\x48\x29\xc4"         // sub %rax,%rsp
		align   = "\x48\x83\xe4\xe0"     // and $-32,%rsp
		call    = "\xe8\x00\x10\x00\x00" // call elsewhere
		leave   = "\xc9\xc3"             // leave; ret
	)
	skip := func(code string) string { return "\x74" + string(rune(len(code))) + code } // je over it
	for _, c := range []struct {
		name, before string
		want         int64 // -1 for unknown
	}{
		{"no locals", enter, 0},
		{"a saved register and locals", enter + pushRBX + sub40, 48},
		{"an argument on the stack", enter + sub40 + call + pushRBX, 48},
		{"an early return", enter + sub40 + skip(leave), 40},
		{"paths that differ", enter + skip(sub40), -1},
		{"alloca on one path", enter + sub40 + skip(alloca), -1},
		{"realigned", enter + align + sub40, -1},
		{"no frame pointer", pushRBX + sub40, -1},
	} {
		f := Decode(AMD64, []byte(c.before+call+leave), 0x400000)
		i, _ := f.Index(0x400000 + uint64(len(c.before)))
		got, ok := f.FrameDepth(i)
		if !ok {
			got = -1
		}
		if got != c.want {
			t.Errorf("%s: rsp is %d below rbp, want %d", c.name, got, c.want)
		}
	}
}
