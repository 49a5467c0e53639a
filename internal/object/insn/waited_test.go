package insn

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// assemble decodes instructions that are given in hex, with spaces between them.
func assemble(t *testing.T, instructions string) *Function {
	t.Helper()
	code, err := hex.DecodeString(strings.ReplaceAll(instructions, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return Decode(AMD64, code, 0x1000)
}

const (
	load, store, add = "488b7f38", "488907", "4883c001" // mov 0x38(%rdi),%rdi; mov %rax,(%rdi); add $1,%rax
	compare, div     = "483937", "48f7f7"               // cmp %rsi,(%rdi); div %rdi
	call, ret, nop   = "e800100000", "c3", "90"
	repStos          = "f3aa"
)

func TestRetired(t *testing.T) {
	for name, c := range map[string]struct {
		code        []string
		named, want int
	}{
		"straight on":                  {[]string{add, load, add, ret}, 2, 1},
		"entry":                        {[]string{load, add, ret}, 0, Unknown},
		"after a call":                 {[]string{load, call, add, ret}, 2, Unknown},
		"rep names itself":             {[]string{load, repStos, ret}, 1, 1},
		"past a fused branch":          {[]string{compare, "7405", add, ret, load, ret}, 2, 0},
		"target of a fused branch":     {[]string{compare, "7405", add, ret, load, ret}, 4, 0},
		"target of a lone branch":      {[]string{load, "7405", add, ret, load, ret}, 4, 1},
		"target after padding":         {[]string{compare, "7403", ret, nop, nop, load, ret}, 5, 0},
		"after padding":                {[]string{load, strings.Repeat(nop, 64), add, ret}, 65, 0},
		"after a sled of nops":         {[]string{load, strings.Repeat(nop, 65), add, ret}, 66, 65},
		"join":                         {[]string{compare, "7404", load, add, ret}, 3, Unknown},
		"bytes that are no code":       {[]string{load, add, "06", ret}, 1, Unknown},
		"jump into an instruction":     {[]string{"7401", load, add, ret}, 2, Unknown},
		"unknown targets of a jmp *ax": {[]string{load, "ffe0", add, ret}, 2, Unknown},
	} {
		if got := assemble(t, strings.Join(c.code, " ")).Retired(c.named); got != c.want {
			t.Errorf("%s: %d retired before %d, want %d", name, got, c.named, c.want)
		}
	}
}

func TestWaitedAtPeak(t *testing.T) {
	const test = "4885c0" // test %rax,%rax
	back := func(over ...string) string { return fmt.Sprintf("74%02x", 254-len(strings.Join(over, ""))/2) }
	for name, c := range map[string]struct {
		code        []string
		named, want int
	}{
		"straight on":              {[]string{add, load, add, ret}, 2, 1},
		"a join with one slow way": {[]string{test, "7404", load, add, ret}, 3, 2},
		"a join with two":          {[]string{compare, "7404", load, add, ret}, 3, Unknown},
		"bytes that are no code":   {[]string{load, add, "06", ret}, 1, Unknown},
		"a loop after a load":      {[]string{load, add, compare, back(add, compare), ret}, 1, 2},
		"an inner loop after one":  {[]string{"eb00", load, add, compare, back(add, compare), back(load, add, compare, "7400"), ret}, 2, Unknown},
	} {
		if got := assemble(t, strings.Join(c.code, " ")).WaitedAtPeak(c.named); got != c.want {
			t.Errorf("%s: a peak at %d waited for %d, want %d", name, c.named, got, c.want)
		}
	}
}

func TestWaited(t *testing.T) {
	for name, c := range map[string]struct {
		code        []string
		samples     map[int]uint64
		named, want int
	}{
		"a division holds up the next instruction": {[]string{div, add, add, add, ret}, map[int]uint64{1: 64, 2: 36}, 2, 0},
		"a load does not":                          {[]string{load, add, add, add, ret}, map[int]uint64{1: 64, 2: 36}, 2, 1},
		"both sides of a mispredicted branch":      {[]string{"4885c0", "7403", store, add, add, ret}, map[int]uint64{2: 50, 3: 50}, 3, 0},
		"jumps after a mispredicted branch": {
			[]string{"4885c0", "7403", store, "eb00", "eb00", add, add, add, add, add, ret}, map[int]uint64{2: 50, 3: 50, 9: 50}, 9, 0,
		},
		"work after a mispredicted branch": {
			[]string{"4885c0", "7403", store, add, add, add, add, add, add, add, ret}, map[int]uint64{2: 50, 3: 50, 9: 50}, 9, 8,
		},
		"a join that two loads lead to": {[]string{compare, "7404", load, add, ret}, map[int]uint64{3: 100}, 3, Unknown},
		"a join with few samples":       {[]string{"7404", load, add, ret}, map[int]uint64{2: 2}, 2, Unknown},
		"a join that one load leads to": {[]string{"7404", load, add, ret}, map[int]uint64{2: 100}, 2, 1},
	} {
		f := assemble(t, strings.Join(c.code, " "))
		samples := make([]uint64, len(f.Insts))
		for i, n := range c.samples {
			samples[i] = n
		}
		if got := f.Waited(samples)[c.named]; got != c.want {
			t.Errorf("%s: the samples at %d go to %d, want %d", name, c.named, got, c.want)
		}
	}
}

func TestAWatchpointNamesTheAccessAlsoAtAJoin(t *testing.T) {
	if got := assemble(t, "7403 "+store+add+ret).Accessed(2); got != 1 {
		t.Errorf("instruction %d made the access, want 1", got)
	}
}

// FuzzDecode checks that any bytes decode without gaps, and that blame stays among them.
func FuzzDecode(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for n := range 200 {
		code := make([]byte, 1+n%40)
		_, _ = random.Read(code)
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, arch := range []string{AMD64, ARM64} {
			function := Decode(arch, code, 0x1000)
			if function == nil {
				continue
			}
			samples, next := make([]uint64, len(function.Insts)), function.Start
			for i := range function.Insts {
				inst := &function.Insts[i]
				if inst.Addr != next || inst.Len == 0 || inst.End() > function.End {
					t.Fatalf("%s: %+v follows %#x", arch, inst, next)
				}
				samples[i], next = uint64(code[i]&0x87), inst.End()
				function.Text(i)
			}
			for i, to := range function.Waited(samples) {
				if to < Unknown || to >= len(samples) || function.Garbled && (to != Unknown || function.Accessed(i) != Unknown) {
					t.Fatalf("%s: the samples at %d go to %d", arch, i, to)
				}
			}
		}
	})
}

// Decode decodes a function of which only the bytes are known, so that jump
// tables and cold parts are not followed. It returns nil for no code, or an unknown architecture.
func Decode(arch string, code []byte, start uint64) *Function {
	f := sweep(arch, code, start)
	if f != nil {
		f.link(surroundings{})
	}
	return f
}
