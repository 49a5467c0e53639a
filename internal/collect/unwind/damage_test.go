package unwind

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

const functionAt, functionSize = 0x1000, 0x40

// debugFrame returns a section with one function: amd64's usual CIE, and these instructions.
func debugFrame(instructions ...byte) []byte {
	le := binary.LittleEndian
	entry := func(section, body []byte) []byte { return append(le.AppendUint32(section, uint32(len(body))), body...) }
	section := entry(nil, []byte{0xff, 0xff, 0xff, 0xff, 1, 0, 1, 0x78, 16, cfaDefCFA, 7, 8, cfaOffset | 16, 1})
	return entry(section, append(le.AppendUint64(le.AppendUint64(make([]byte, 4), functionAt), functionSize), instructions...))
}

// decodeAll decodes each function of a section, and returns the last.
func decodeAll(data []byte, a *arch, debug bool) (f *functionRules, err error) {
	s := &cfiSection{arch: a, data: data, addr: 0x2000, debug: debug, cies: map[uint64]*cie{}}
	err = s.scan()
	for _, ref := range s.scanned {
		var damage error
		f, damage = s.decode(ref.offset)
		if err = errors.Join(err, damage); f.covers(ref.start) {
			f.at(ref.start)
			f.at(f.end - 1)
		}
	}
	return f, err
}

func TestExpressions(t *testing.T) {
	for name, c := range map[string]struct {
		instructions []byte
		want         rule
	}{
		"gcc realigns":  {[]byte{cfaDefCFAExpression, 3, 0x76, 0x78, opDeref, cfaExpression, 6, 2, 0x76, 0}, rule{kind: loadFP, flags: realigned, offset: -8, ra: -8}},
		"OpenSSL":       {[]byte{cfaDefCFAExpression, 5, 0x77, 40, opDeref, opPlusUconst, 8}, rule{kind: loadSP, offset: 40, add: 8, ra: -8}},
		"unknown":       {[]byte{cfaDefCFAExpression, 3, 0x2f, 0xfd, 0xff}, rule{kind: noTable}}, // DW_OP_skip to itself
		"in a register": {[]byte{cfaRegister, 16, 5}, rule{kind: fromSP, flags: raInRegister, add: 5, offset: 8}},
	} {
		if f, err := decodeAll(debugFrame(c.instructions...), &amd64, true); err != nil || f.at(functionAt) != c.want {
			t.Errorf("%s: got %+v, %v", name, f, err)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	for want, section := range map[string][]byte{
		"nested more than 64": debugFrame(bytes.Repeat([]byte{cfaRememberState}, 1000)...),
		"not remembered":      debugFrame(cfaRestoreState),
		"run backwards":       debugFrame(cfaSetLoc, 1, 0, 0, 0, 0, 0, 0, 0),
		"0x3f is unknown":     debugFrame(0x3f),
		"cut off at offset":   debugFrame(cfaNop)[:30],
		"is cut off":          debugFrame(cfaDefCFAExpression, 100),
		"CIE that is not one": slices.Replace(debugFrame(), 22, 23, 18),
	} {
		if _, err := decodeAll(section, &amd64, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// askEverywhere wants no failed bounds check, which guard would pass off as damage.
func askEverywhere(t *testing.T, contents []byte, start, end uint64) (damaged bool) {
	table := newTable(memoryFile(contents), "")
	for addr := start; addr < end; addr += 1 + (end-start)/300 {
		table.rule(addr)
	}
	if crash := runtime.Error(nil); errors.As(table.err, &crash) {
		t.Fatal(table.err)
	}
	return table.err != nil
}

func TestRandomDamage(t *testing.T) {
	for _, c := range []struct{ exe, section string }{
		{testenv.Build(t, "steps.c"), ".eh_frame"},
		{testenv.Build(t, "steps.c"), ".eh_frame_hdr"},
		{testenv.Build(t, "steps.c", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"), ".debug_frame"},
		{testenv.Build(t, "gosteps/main.go", "-ldflags=-w"), ".gopclntab"},
	} {
		contents := must(os.ReadFile(c.exe))
		file := must(elffile.Parse(contents))
		start, end := file.Code()
		section := file.Raw(file.Section(c.section))
		original, random, noticed := slices.Clone(section), rand.New(rand.NewPCG(1, 2)), 0
		for range 150 {
			for range 1 + len(section)/100 {
				section[random.IntN(len(section))] = byte(random.Uint32())
			}
			if askEverywhere(t, contents, start, end) {
				noticed++
			}
			copy(section, original)
		}
		if noticed == 0 || askEverywhere(t, contents, start, end) {
			t.Errorf("%s: damage was noticed %d times, or in the sound file", c.section, noticed)
		}
	}
}

func FuzzCFI(f *testing.F) {
	f.Add(debugFrame(cfaAdvanceLoc|1, cfaDefCFAOffset, 16, cfaOffset|6, 2, cfaRememberState, cfaAdvanceLoc1, 3, cfaRestoreState), true)
	f.Add([]byte("\x14\x00\x00\x00\x00\x00\x00\x00\x01zR\x00\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\x00\x00"+
		"\x10\x00\x00\x00\x1c\x00\x00\x00\x00\xf0\xff\xff\x20\x00\x00\x00\x00\x41\x0e\x10"), false)
	f.Fuzz(func(_ *testing.T, section []byte, debug bool) {
		for _, a := range archs {
			_, _ = decodeAll(section, a, debug)
		}
	})
}

func FuzzTable(f *testing.F) {
	f.Add(must(os.ReadFile(testenv.Build(f, "steps.c", "-s", "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=4096"))))
	f.Fuzz(func(t *testing.T, contents []byte) { askEverywhere(t, contents, 0, 0x1000) })
}
