package catalog

import (
	"io/fs"
	"reflect"
	"testing"
)

func TestTablesAreSmall(t *testing.T) {
	entries, _ := fs.ReadDir(tables, "tables")
	var size int64
	for _, entry := range entries {
		info, _ := entry.Info()
		size += info.Size()
	}
	t.Logf("%d files, %d bytes", len(entries), size)
	if size == 0 || size > 3e6 {
		t.Errorf("the tables take %d bytes, want at most 3 MB", size)
	}
}

func TestEveryModelHasADesignAndEvents(t *testing.T) {
	names, events := map[string]bool{}, 0
	for _, cpu := range CPUs() {
		for _, pmu := range append(cpu.HybridPMUs(), "cpu") {
			cycles, _ := cpu.Table(pmu).Generic("cycles")
			if cpu.Design(pmu).Counters == 0 || len(cpu.Table(pmu).Events()) < 20 || cycles == 0 {
				t.Errorf("%s of %s is incomplete", pmu, cpu.Name)
			}
		}
		if !names[cpu.Name] {
			names[cpu.Name], events = true, events+len(cpu.Table("cpu").Events())
		}
	}
	t.Logf("%d tables, %d events", len(names), events)
}

// FuzzParseJSON checks that whatever is accepted also survives as a row of a table.
func FuzzParseJSON(f *testing.F) {
	f.Add([]byte(`[{"EventName":"A.B","EventCode":"0x1d1","UMask":"8","Counter":"0,2","PEBS":"2","Data_LA":"1","Errata":"X1, Y2","Unit":"cpu_atom"}]`))
	f.Add([]byte(`{"Events":[{"EventName":"INST_RETIRED.ANY","Counter":"Fixed counter 0","MSRIndex":"0x3F6","MSRValue":4}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		events, _ := ParseJSON(data, nil)
		for _, e := range events {
			row := e.Row()
			e.FileFacts = FileFacts{}
			if back := parseRow(row[:len(row)-1]); !reflect.DeepEqual(back, e) {
				t.Errorf("%+v came back as %+v", e, back)
			}
		}
	})
}
