//go:build linux

package dwarf

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"iter"
	"math/rand/v2"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/object/elffile"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

type noLinks struct{}

func (noLinks) Supplement(_, _ string) *elffile.File { return nil }
func (noLinks) SplitFiles(_, _ string) iter.Seq[*elffile.File] {
	return slices.Values([]*elffile.File{})
}

func openData(t testing.TB, exe string) *Data {
	t.Helper()
	f, err := elffile.Parse(symtest.Read(t, exe))
	if err != nil {
		t.Fatal(err)
	}
	d, err := Open(f, noLinks{})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func allBytes(t testing.TB, exe string) []uint64 {
	return slices.Sorted(slices.Values(symtest.Bytes(symtest.Functions(t, exe))))
}

// An answer is an address's position, and the lines of the inlined calls around it, outermost first.
type answer struct {
	file      string
	line      int
	callLines []int
}

// oracle reads all of a file with debug/dwarf.
func oracle(t *testing.T, exe string) map[uint64]answer {
	t.Helper()
	d, err := symtest.Open(t, exe).DWARF()
	if err != nil {
		t.Fatal(err)
	}
	answers := map[uint64]answer{}
	for r := d.Reader(); ; {
		e, err := r.Next()
		if err != nil {
			t.Fatal(err)
		} else if e == nil {
			return answers
		}
		switch e.Tag {
		case dwarf.TagCompileUnit:
			lines, _ := d.LineReader(e)
			last := dwarf.LineEntry{EndSequence: true}
			for row := last; lines.Next(&row) == nil; last = row {
				for addr := last.Address; !last.EndSequence && addr < row.Address; addr++ {
					answers[addr] = answer{file: path.Clean(last.File.Name), line: last.Line}
				}
			}
		case dwarf.TagInlinedSubroutine:
			ranges, _ := d.Ranges(e)
			for _, span := range ranges {
				for addr := span[0]; addr < span[1]; addr++ {
					a := answers[addr]
					a.callLines = append(a.callLines, int(e.Val(dwarf.AttrCallLine).(int64)))
					answers[addr] = a
				}
			}
		}
	}
}

// Few addresses take the walk's shortcuts, and all of them take none.
func TestAgreesWithDebugDWARF(t *testing.T) {
	for _, build := range [][]string{{"symbols/known.c", "-gdwarf-3"}, {"symbols/known.c", "-gdwarf-4"}, {"symbols/words.cc", "-std=c++17", "-O1"}} {
		exe := testenv.Build(t, build[0], build[1:]...)
		d, want, all := openData(t, exe), oracle(t, exe), allBytes(t, exe)
		queries, random := [][]uint64{all}, rand.New(rand.NewPCG(1, 1))
		for i := range 300 {
			var few []uint64
			for range 1 + i%5 {
				few = append(few, all[random.IntN(len(all))])
			}
			queries = append(queries, slices.Sorted(slices.Values(few)))
		}
		for _, addrs := range queries {
			places := make([]Place, len(addrs))
			if _, err := d.Lookup(addrs, places, true); err != nil {
				t.Fatal(err)
			}
			for i, p := range places {
				got := answer{file: p.File, line: p.Line}
				for call := p.Call; call != nil && call.Caller != nil; call = call.Caller {
					got.callLines = slices.Insert(got.callLines, 0, call.Line)
				}
				if w := want[addrs[i]]; got.file != w.file || got.line != w.line || !slices.Equal(got.callLines, w.callLines) {
					t.Fatalf("%v: %#x among %d addresses is %v, want %v", build, addrs[i], len(addrs), got, w)
				}
			}
		}
	}
}

// lookUpIn reads sections as the DWARF of code at 0x1000, and fails where only the guard saved the reader.
func lookUpIn(t testing.TB, s sections) ([]Place, error) {
	d := newData(s, span{0x1000, 0x20000})
	d.links = noLinks{}
	d.readAranges()
	var addrs []uint64
	for addr := uint64(0x1000); addr < 0x1400; addr += 5 {
		addrs = append(addrs, addr)
	}
	places := make([]Place, len(addrs))
	_, err := d.Lookup(addrs, places, true)
	if errors.As(err, new(runtime.Error)) {
		t.Fatal(err)
	}
	return places, err
}

// Abbreviations for units that cover the code.
var craftedAbbrevs = []byte{
	1, 0x11, 1, 0x11, 0x05, 0x12, 0x05, 0, 0, // a unit: low and high pc
	2, 0x2e, 1, 0x11, 0x05, 0x12, 0x05, 0x31, 0x11, 0, 0, // a function: those and an origin
	3, 0x0b, 1, 0, 0, // a block
	0,
}

func craftedUnit(entries ...byte) []byte {
	body := append([]byte{4, 0, 0, 0, 0, 0, 8, 1, 0, 0x10, 0, 0x10}, entries...)
	return append(le.AppendUint32(nil, uint32(len(body))), body...)
}

func TestLoopsAndNestingAreBounded(t *testing.T) {
	const ownOffset = 16
	places, err := lookUpIn(t, sections{abbrev: craftedAbbrevs, info: craftedUnit(2, 0, 0x10, 0, 0x10, ownOffset, 0, 0)})
	if err != nil || places[0].Call == nil {
		t.Errorf("a function that is its own origin: %v, %v", places[0], err)
	}
	if _, err = lookUpIn(t, sections{abbrev: craftedAbbrevs, info: craftedUnit(bytes.Repeat([]byte{3}, 1<<20)...)}); !errors.Is(err, errTooDeep) {
		t.Errorf("a million nested blocks: %v", err)
	}
	sameFunction := bytes.Repeat([]byte{2, 0, 0x10, 0, 0x02, 0, 0}, 1<<16)
	if _, err = lookUpIn(t, sections{abbrev: craftedAbbrevs, info: craftedUnit(sameFunction...)}); err != nil && !strings.Contains(err.Error(), "damaged") {
		t.Errorf("65,536 functions at one address: %v", err)
	}
}

func FuzzLookup(f *testing.F) {
	for _, version := range []string{"-gdwarf-2", "-gdwarf-4", "-gdwarf-5"} {
		s := openData(f, testenv.Build(f, "symbols/known.c", version))
		s.PrepareLookup()
		f.Add(s.info, s.abbrev, s.line, slices.Concat(s.ranges, s.rnglists), s.aranges, s.str)
	}
	f.Fuzz(func(t *testing.T, info, abbrev, line, ranges, aranges, str []byte) {
		_, _ = lookUpIn(t, sections{
			info: info, abbrev: abbrev, line: line, ranges: ranges, rnglists: ranges, aranges: aranges,
			str: str, lineStr: str, strOffsets: aranges, addr: aranges,
		})
	})
}

func FuzzPackageIndex(f *testing.F) {
	var index []byte
	for _, word := range []uint32{5, 1, 1, 2, 0, 0, 7, 0, 0, 1, 1, 8, 4} {
		index = le.AppendUint32(index, word)
	}
	f.Add(index, uint64(7))
	f.Fuzz(func(t *testing.T, index []byte, id uint64) {
		s := sections{info: make([]byte, 64)}
		if s.narrow(index, id) && len(s.info) > 64 {
			t.Errorf("a unit has %d of 64 bytes", len(s.info))
		}
	})
}
