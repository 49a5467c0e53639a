package datatype

import (
	"slices"
	"testing"

	"github.com/hwprof/hwprof/internal/object/dwarf"
	"github.com/hwprof/hwprof/internal/object/insn"
)

// The encodings are from section 7.7.1 of DWARF 5.
var expressions = map[string]struct {
	code string
	want []piece
}{
	"reg5":                         {"\x55", []piece{{base: insn.RDI}}},
	"regx 33, a vector register":   {"\x90\x21", nil},
	"fbreg -20":                    {"\x91\x6c", []piece{{base: baseFrame, displacement: -20, storage: inMemory}}},
	"fbreg 8; deref":               {"\x91\x08\x06", []piece{{base: baseFrame, displacement: 8, storage: byPointer}}},
	"breg0 -16; stack_value":       {"\x70\x70\x9f", []piece{{base: insn.RAX, displacement: -16}}},
	"breg0 0; const1s -8; minus":   {"\x70\x00\x09\xf8\x1c\x9f", []piece{{base: insn.RAX, displacement: 8}}},
	"breg0 0; breg1 0; plus":       {"\x70\x00\x71\x00\x22\x9f", nil},
	"breg0 0; deref; plus_uconst":  {"\x70\x00\x06\x23\x08\x9f", nil},
	"lit0; stack_value":            {"\x30\x9f", nil},
	"entry_value(reg5)":            {"\xa3\x01\x55\x9f", nil},
	"addrx 2; plus_uconst 4":       {"\xa1\x02\x23\x04", []piece{{base: baseFile, displacement: 0x2004, storage: inMemory}}},
	"piece 8; reg3; piece 8":       {"\x93\x08\x53\x93\x08", []piece{{base: insn.RBX, offset: 8, size: 8}}},
	"reg3; piece 8; fbreg cut off": {"\x53\x93\x08\x91", []piece{{base: insn.RBX, size: 8}}},
}

func piecesOf(code []byte) []piece {
	return appendPieces(nil, dwarf.NewExpression(code), func(index uint64) uint64 { return 0x1000 * index })
}

func TestExpressions(t *testing.T) {
	for name, c := range expressions {
		if got := piecesOf([]byte(c.code)); !slices.Equal(got, c.want) {
			t.Errorf("%s gives %+v, want %+v", name, got, c.want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for _, c := range expressions {
		f.Add([]byte(c.code))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		var end int64
		for _, p := range piecesOf(code) {
			if p.offset < end || p.size < 0 || p.storage == notStorage {
				t.Fatalf("%+v follows a piece that ends at %d", p, end)
			}
			end = p.offset + p.size
		}
	})
}
