package insn

import (
	"bufio"
	"bytes"
	"debug/elf"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

var moreFiles = flag.String("objdump", "", "compare these ELF files with objdump too, separated by commas")

// A listed is one instruction of objdump's listing.
type listed struct {
	addr     uint64
	code     []byte
	mnemonic string
	operands string
}

// objdump calls each for the instructions of a file, in Intel's syntax on
// amd64, which spells out the sizes of operands.
func objdump(t *testing.T, path string, each func(arch string, l listed)) {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	arch, tool, options := ARM64, "aarch64-linux-gnu-objdump", []string{"-d", "-z"}
	if file.Machine == elf.EM_X86_64 {
		arch, tool, options = AMD64, "x86_64-linux-gnu-objdump", append(options, "-Mintel", "--insn-width=15")
	}
	listing := testenv.Run(t, exec.Command(testenv.Tool(t, tool), append(options, path)...))
	for lines := bufio.NewScanner(strings.NewReader(listing)); lines.Scan(); {
		columns := strings.SplitN(lines.Text(), "\t", 3)
		addr, err := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64)
		if err != nil || len(columns) < 3 {
			continue
		}
		l := listed{addr: addr}
		for word := range strings.FieldsSeq(columns[1]) {
			value, _ := strconv.ParseUint(word, 16, 32)
			l.code = append(l.code, le.AppendUint32(nil, uint32(value))[:len(word)/2]...)
		}
		instruction, _, _ := strings.Cut(columns[2], " <") // a symbol follows
		words := strings.Fields(instruction)
		for len(words) > 1 && (slices.Contains(prefixWords, words[0]) || strings.HasPrefix(words[0], "rex")) {
			words = words[1:]
		}
		l.mnemonic, l.operands = words[0], strings.Join(words[1:], " ")
		each(arch, l)
	}
}

var prefixWords = strings.Fields("cs ds es ss fs gs data16 addr32 lock rep repz repnz notrack bnd xacquire xrelease {vex} {evex}")

func compareWithObjdump(t *testing.T, path string) {
	count, wrong := 0, map[string]bool{}
	objdump(t, path, func(arch string, l listed) {
		if strings.Contains(l.mnemonic+l.operands, "bad") || l.mnemonic[0] == '.' || slices.Contains(prefixWords, l.mnemonic) || strings.HasPrefix(l.mnemonic, "rex") {
			return
		}
		count++
		var inst Inst
		// More bytes follow, so that a length that is too great shows.
		decoderOf(arch)(&inst, append(slices.Clip(l.code), bytes.Repeat([]byte{0x90}, maxLength)...), l.addr)
		check := checkAMD64
		if arch == ARM64 {
			check = checkARM64
		}
		if problem := check(&inst, l); problem != "" && !wrong[l.mnemonic] {
			wrong[l.mnemonic] = true
			t.Errorf("%#x: % x: %s %s: %s", l.addr, l.code, l.mnemonic, l.operands, problem)
		}
	})
	if t.Logf("%d instructions", count); count < 100 {
		t.Errorf("objdump listed only %d instructions", count)
	}
}

var (
	intelMemory = regexp.MustCompile(`(?:(\w+) (?:PTR|BCST) )?(?:(\w)s:)?\[([^]]*)\]`)
	intelSizes  = map[string]uint16{
		"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64,
	}
	intelRegs = func() map[string]Reg {
		regs := map[string]Reg{"ah": RAX, "bh": RBX, "ch": RCX, "dh": RDX}
		for i, name := range amd64Names {
			aliases := []string{name, name + "d", name + "w", name + "b"}
			if i < 8 {
				aliases = []string{name, "e" + name[1:], name[1:], strings.TrimSuffix(name[1:], "x") + "l"}
			}
			for _, alias := range aliases {
				regs[alias] = Reg(i)
			}
		}
		return regs
	}()
	// keepsFirst matches the instructions that do not write their first operand.
	keepsFirst = regexp.MustCompile(`^(cmp|cmps|test|bt|push|call|jmp|nop|i?div|mul|out.*|scas|prefetch.*|cl(flush|wb|demote).*|` +
		`v?ldmxcsr|f?xrstor.*|frstor|fi?(ld|add|sub|mul|div|com).*|fbld|wr..base|incssp.|tpause|um(wait|onitor)|ldtilecfg|v(gather|scatter)pf.*)$`)
	divide = regexp.MustCompile(`^(i?div|v?(div|sqrt)[ps][sdh]|fi?divr?p?|fsqrt|[usf]div)$`)
)

func checkAMD64(inst *Inst, l listed) (problem string) {
	if int(inst.Len) != len(l.code) || inst.Kind == Invalid {
		return fmt.Sprintf("length %d, %v", inst.Len, inst.Kind)
	}
	if inst.Writes == AllRegs {
		return "" // it claims nothing more
	}
	isJump := l.mnemonic[0] == 'j' || l.mnemonic == "xbegin" || strings.HasPrefix(l.mnemonic, "loop")
	if isJump != (inst.Kind == Branch) || (l.mnemonic == "call") != (inst.Kind == Call) || divide.MatchString(l.mnemonic) != (inst.Kind == Divide) {
		return "kind " + inst.Kind.String()
	}
	if inst.Target != 0 && !strings.HasPrefix(strings.TrimPrefix(l.operands, "0x"), fmt.Sprintf("%x", inst.Target)) {
		return fmt.Sprintf("target %#x", inst.Target)
	}
	first, _, more := strings.Cut(l.operands, ",")
	writesFirst := !keepsFirst.MatchString(l.mnemonic) && (more || l.mnemonic != "imul")
	if r, ok := intelRegs[first]; ok && writesFirst && inst.Kind != Padding && !inst.Writes.Has(r) {
		return fmt.Sprintf("writes only %b", inst.Writes)
	}
	if !strings.Contains(l.operands, "[") {
		if inst.Mem.Use != NoMem && !inst.Mem.Stack && !strings.Contains(l.operands, "s:") {
			return "has a memory operand"
		}
		return ""
	}
	if strings.Contains(l.operands, "es:[") || strings.Contains(l.operands, "ds:[") {
		return "" // the implicit operands of string instructions
	}
	if inst.Mem.Use == NoMem || inst.Mem.Use.Writes() != (writesFirst && strings.Contains(first, "[")) && !strings.HasSuffix(l.mnemonic, "xchg") {
		return fmt.Sprintf("use %d", inst.Mem.Use)
	}
	return checkOperand(inst, intelMemory.FindStringSubmatch(l.operands))
}

func checkOperand(inst *Inst, match []string) (problem string) {
	got := inst.Mem
	want := Mem{Use: got.Use, Base: NoReg, Index: NoReg, Size: intelSizes[match[1]], Inexact: got.Inexact}
	if want.Size == 0 || got.Size == 0 || got.Use > ReadWrite {
		want.Size = got.Size
	}
	want.Segment = map[string]Segment{"f": FS, "g": GS}[match[2]]
	for term := range strings.SplitSeq(strings.ReplaceAll(match[3], "-", "+-"), "+") {
		name, scale, scaled := strings.Cut(term, "*")
		r, isReg := intelRegs[name]
		switch {
		case isReg && scaled:
			want.Index, want.Scale = r, scale[0]-'0'
		case isReg:
			want.Base = r
		case name == "rip":
			want.PCRelative, want.Disp = true, int64(inst.End())
		case strings.Contains(name, "mm"):
			want.Inexact = true
		case strings.HasPrefix(term, "-"):
			value, _ := strconv.ParseInt(term, 0, 64)
			want.Disp += value
		default:
			value, _ := strconv.ParseUint(term, 0, 64)
			want.Disp += int64(value)
		}
	}
	if got.Inexact && got.Size == 0 {
		want.Disp, want.Index, want.Scale = got.Disp, got.Index, got.Scale
	}
	if got != want {
		return fmt.Sprintf("operand %+v, want %+v", got, want)
	}
	return ""
}

var (
	armMemory     = regexp.MustCompile(`\[(x\d+|sp)(?:, #(-?\w+))?(?:, ([xw]\d+)(?:, \w+(?: #(\d))?)?)?\](!|, #-?\w+|, x\d+)?`)
	armKeepsFirst = regexp.MustCompile(`^(st[^xl].*|stl[^x].*|c?cm[pn]|tst|[ct]bn?z|bl?r.*|ret.*|ld(add|clr|eor|set|[su]m).*|swp.*|cterm.*)$`)
)

func armReg(name string) Reg {
	if name == "sp" {
		return SP
	}
	if n, err := strconv.Atoi(strings.TrimLeft(name, "xw")); err == nil && (name[0] == 'x' || name[0] == 'w') {
		return Reg(n)
	}
	return NoReg
}

func checkARM64(inst *Inst, l listed) (problem string) {
	operands := strings.Split(strings.TrimSpace(strings.Split(l.operands, "//")[0]), ", ")
	if r := armReg(operands[0]); r != NoReg && !armKeepsFirst.MatchString(l.mnemonic) && !inst.Writes.Has(r) {
		return fmt.Sprintf("writes only %b", inst.Writes)
	}
	if inst.Target != 0 && !strings.Contains(l.operands, fmt.Sprintf("%x", inst.Target)) {
		return fmt.Sprintf("target %#x", inst.Target)
	}
	if problem := checkARM64Effect(inst, l.mnemonic, operands); problem != "" || inst.Writes == AllRegs || inst.Mem.Inexact {
		return problem
	}
	match := armMemory.FindStringSubmatch(l.operands)
	if match == nil {
		return ""
	}
	m := inst.Mem
	disp, _ := strconv.ParseInt(match[2], 0, 64)
	shift, _ := strconv.Atoi(match[4])
	if m.Base != armReg(match[1]) || m.Disp != disp || m.Index != armReg(match[3]) || m.Index != NoReg && m.Scale != 1<<shift {
		return fmt.Sprintf("operand %+v", m)
	}
	if inst.Kind != Atomic && (m.Use.Writes() != strings.HasPrefix(l.mnemonic, "st") || m.Use.Reads() != strings.HasPrefix(l.mnemonic, "ld")) {
		return fmt.Sprintf("use %d", m.Use)
	}
	if match[5] == "" {
		return ""
	}
	if after, err := strconv.ParseInt(strings.TrimPrefix(match[5], ", #"), 0, 64); err == nil {
		disp = after
	}
	if effects := inst.Effects(); len(effects) == 0 || effects[len(effects)-1].Dst != m.Base || effects[len(effects)-1].Imm != disp {
		return fmt.Sprintf("writes back %+v", effects)
	}
	return ""
}

// checkARM64Effect compares the constants of moves, sums, masks and addresses.
func checkARM64Effect(inst *Inst, mnemonic string, operands []string) (problem string) {
	last := operands[len(operands)-1]
	want, err := strconv.ParseUint(strings.TrimPrefix(last, "#"), 0, 64)
	switch mnemonic {
	case "adr", "adrp":
		want, err = strconv.ParseUint(strings.TrimPrefix(strings.Fields(last)[0], "0x"), 16, 64)
	case "sub", "subs":
		want = -want
	case "mov", "add", "adds", "and", "ands":
	default:
		return ""
	}
	if err != nil || armReg(operands[0]) == NoReg {
		return ""
	}
	if effects := inst.Effects(); len(effects) != 1 || effects[0].Imm != int64(want) || effects[0].Dst != armReg(operands[0]) {
		return fmt.Sprintf("effects %+v", effects)
	}
	return ""
}

func libraryOf(t *testing.T, compiler, name string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the compilers here do not write ELF")
	}
	return strings.TrimSpace(testenv.Run(t, exec.Command(testenv.Tool(t, compiler), "-print-file-name="+name)))
}

// glibc has hand-written AVX-512, and arm64's has SVE and atomics.
func TestInstructionsAgreeWithObjdump(t *testing.T) {
	for _, compiler := range []string{"gcc", "aarch64-linux-gnu-gcc"} {
		t.Run(compiler, func(t *testing.T) { compareWithObjdump(t, libraryOf(t, compiler, "libc.so.6")) })
	}
	for path := range strings.FieldsFuncSeq(*moreFiles, func(r rune) bool { return r == ',' }) {
		t.Run(filepath.Base(path), func(t *testing.T) { compareWithObjdump(t, path) })
	}
}
