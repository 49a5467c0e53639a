package datatype_test

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/datatype"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
)

// A specimen is a program whose copies get damaged.
type specimen struct {
	content   []byte
	file      *elf.File
	pcs       []uint64
	functions []string
	path      string // of the copy
}

func newSpecimen(t testing.TB, b build) *specimen {
	needLinuxCompilers(t)
	exe := b.once(t)
	s := &specimen{content: symtest.Read(t, exe), file: symtest.Open(t, exe), path: filepath.Join(t.TempDir(), "damaged")}
	s.pcs, s.functions = siteInstructions(t, exe)
	return s
}

// damaged names the accesses of a copy in which change has altered a section.
func (s *specimen) damaged(t *testing.T, section string, change func(data []byte)) ([]fields.Access, error) {
	t.Helper()
	content, header := bytes.Clone(s.content), s.file.Section(section)
	change(content[header.Offset:][:header.Size])
	_ = os.Remove(s.path) // an earlier copy may still be mapped
	if err := os.WriteFile(s.path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	list, err := datatype.Accesses(open(t, s.path), s.pcs)
	if _, isPanic := errors.AsType[runtime.Error](err); isPanic {
		t.Fatal(err)
	}
	for _, a := range list {
		if isNamed := a.Layout != nil || a.Data != ""; isNamed == (a.Unnamed != "") {
			t.Fatalf("%+v has both or neither of a name and a reason", a)
		}
	}
	return list, err
}

// names reports whether some access of a function has a field.
func (s *specimen) names(list []fields.Access, function, field string) bool {
	for i, a := range list {
		if s.functions[i] == function && a.Name() == field {
			return true
		}
	}
	return false
}

// find returns the first entry with a tag and a name.
func (s *specimen) find(t *testing.T, tag dwarf.Tag, name string) *dwarf.Entry {
	data, err := s.file.DWARF()
	if err != nil {
		t.Fatal(err)
	}
	r := data.Reader()
	for e, err := r.Next(); e != nil && err == nil; e, err = r.Next() {
		if e.Tag == tag && e.Val(dwarf.AttrName) == name {
			return e
		}
	}
	t.Fatalf("there is no %v %s", tag, name)
	return nil
}

func TestATypeThatContainsItselfCostsOnlyItsOwnNames(t *testing.T) {
	s := newSpecimen(t, gccO2)
	item := s.find(t, dwarf.TagStructType, "item")
	price := s.find(t, dwarf.TagStructType, "price")
	meter := s.find(t, dwarf.TagTypedef, "meter")
	net := s.find(t, dwarf.TagMember, "net")
	for _, c := range []struct {
		entry *dwarf.Entry
		to    dwarf.Offset
		kept  [2]string
	}{
		{meter, meter.Offset, [2]string{"site_walk", "item.next"}},
		{net, price.Offset, [2]string{"site_atomic", "meter.hits"}},
		{net, item.Offset + 1<<30, [2]string{"site_walk", "item.next"}},
	} {
		list, err := s.damaged(t, ".debug_info", func(info []byte) {
			reference := binary.LittleEndian.AppendUint32(nil, uint32(c.entry.Val(dwarf.AttrType).(dwarf.Offset)))
			at := int(c.entry.Offset) + bytes.Index(info[c.entry.Offset:], reference)
			binary.LittleEndian.PutUint32(info[at:], uint32(c.to))
		})
		if err == nil || !strings.Contains(err.Error(), "its DWARF is damaged") || !s.names(list, c.kept[0], c.kept[1]) {
			t.Errorf("with %v led to %#x, the error is %v, and %s is kept: %v", c.entry.Tag, c.to, err, c.kept[1], s.names(list, c.kept[0], c.kept[1]))
		}
	}
}

func TestEndlessLocationListsCostOnlyTheirVariables(t *testing.T) {
	s := newSpecimen(t, gccO2)
	list, err := s.damaged(t, ".debug_loclists", func(lists []byte) {
		const offsetPair = 4 // of the range [4, 4), with an expression of 4 bytes
		copy(lists, bytes.Repeat([]byte{offsetPair}, len(lists)))
	})
	if err == nil || !strings.Contains(err.Error(), "endless") || !s.names(list, "site_globals", "stats.reads") {
		t.Errorf("the error is %v, and globals are named: %v", err, s.names(list, "site_globals", "stats.reads"))
	}
}

var debugSections = []string{".debug_info", ".debug_abbrev", ".debug_loclists", ".debug_rnglists"}

func TestRandomDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, b := range []build{gccO2, clangO2, gxxO2} {
		s := newSpecimen(t, b)
		sections := slices.DeleteFunc(slices.Clone(debugSections), func(name string) bool { return s.file.Section(name) == nil })
		for i := range 40 {
			_, _ = s.damaged(t, sections[i%len(sections)], func(data []byte) {
				for range 1 + i/4 {
					data[random.IntN(len(data))] = byte(random.Uint32())
				}
			})
		}
	}
}

func FuzzDWARF(f *testing.F) {
	s := newSpecimen(f, gccO2)
	for section := range debugSections {
		f.Add(uint8(section), uint16(200), []byte{0xff, 0x80, 0})
	}
	f.Fuzz(func(t *testing.T, section uint8, at uint16, patch []byte) {
		_, _ = s.damaged(t, debugSections[int(section)%len(debugSections)], func(data []byte) { copy(data[int(at)%len(data):], patch) })
	})
}
