package simulate

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"testing"
)

const cachegrindOutput = "cmd: app 'a\nevents: Dr\n'\nevents: Ir Dr Bc Bi\nfl=/src/a b.go\nfn=main.f[go.shape.struct { x int }]\n7 10 2 1 1\n" +
	"fl=???\nfn=???\n0 5 0 0 0\nsummary: 15 2 1 1\n"

func TestReadLineDump(t *testing.T) {
	d, err := readLineDump([]byte(cachegrindOutput))
	if err != nil {
		t.Fatal(err)
	}
	want := countedLine{"main.f[go.shape.struct { x int }]", "/src/a b.go", 7, costs{instructions: 10, loads: 2, branches: 2}}
	if len(d.lines) != 2 || d.lines[0] != want || d.total[instructions] != 15 {
		t.Errorf("got %+v", d)
	}
	for end := bytes.Index([]byte(cachegrindOutput), []byte("fl=")); end < len(cachegrindOutput); end++ {
		if _, err := readLineDump([]byte(cachegrindOutput[:end])); !errors.Is(err, errCutShort) {
			t.Errorf("cut at %d: got %v", end, err)
		}
	}
	if _, err := readLineDump(bytes.Replace([]byte(cachegrindOutput), []byte("7 10"), []byte("7 11"), 1)); err == nil {
		t.Error("a wrong summary passed")
	}
}

func FuzzReadLineDump(f *testing.F) {
	f.Add([]byte(cachegrindOutput))
	f.Fuzz(func(t *testing.T, content []byte) {
		if d, err := readLineDump(content); (d == nil) == (err == nil) {
			t.Errorf("got %+v and %v", d, err)
		}
	})
}

func TestAddressTableGivesEachAddressBack(t *testing.T) {
	const start, size = 0x401000, addressesPerFile + 64
	for machine, step := range map[elf.Machine]uint64{elf.EM_X86_64: 1, elf.EM_AARCH64: 4} {
		file, err := elf.NewFile(bytes.NewReader(addressTable(machine, start, size)))
		if err != nil {
			t.Fatal(err)
		}
		next := uint64(start)
		eachRow(file, func(row *dwarf.LineEntry) {
			if address, ok := tableAddress(row.File.Name, row.Line); !ok || address != next || row.Address != next {
				t.Fatalf("%v: the row for %#x is %+v", machine, next, row)
			}
			next += step
		})
		if next != start+size {
			t.Errorf("%v: the rows end at %#x", machine, next)
		}
	}
}
