package event_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hwprof/hwprof/internal/run"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

const ownEvents = `[
  {"EventName": "MY.EVENT", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "CounterMask": "010", "Invert": "1",
   "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x3F", "Counter": "1", "SampleAfterValue": "1009"},
  {"EventName": "mem_load_uops_retired.l1_miss", "EventCode": 209, "UMask": "0x48", "PEBS": "1"},
  {"EventName": "L2_HIT", "EventCode": "0x24", "UMask": "0x41"},
  {"EventName": "UNC_M_CAS", "EventCode": "0x4", "Unit": "iMC"},
  {"MetricName": "IPC", "MetricExpr": "a / b"}
]`

func TestLoadEvents(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ownEvents)
	for form, content := range map[string]string{
		"plain": ownEvents, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(ownEvents, "\n", "\r\n"), "UTF-16": utf16,
		"lower case": strings.ToLower(ownEvents), "Intel's perfmon": `{"Header": {"Version": "1"}, "Events": ` + ownEvents + "}",
	} {
		m := cpu(t, "haswellx")
		if err := m.LoadEvents(write(t, filepath.Join(t.TempDir(), "e.json"), content)); err != nil {
			t.Fatalf("%s: %v", form, err)
		}
		p := plan(t, m, "my.event,L1_MISS,L2_HIT")
		own := p.Attrs[0]
		equal(t, form, fmt.Sprint(layout(p), " ", own.Config1, own.Period, own.Counters, p.Attrs[1].Precise), "0xa8001b7 | 0x48d1 | 0x4124 63 1009 [1] 2")
		refused(t, m, "UNC_M_CAS", "unknown event")
	}
	equal(t, "another machine's L1_MISS", layout(plan(t, cpu(t, "haswellx"), "L1_MISS")), "0x8d1")
}

func TestCPUNewerThanTheCatalog(t *testing.T) {
	m := cpu(t, "GenuineIntel-6-FF")
	refused(t, m, "LOAD_LATENCY", "the catalog lacks", "--events")
	if err := m.LoadEvents(write(t, filepath.Join(t.TempDir(), "e.json"), `[
		{"EventName": "MEM_LOAD_RETIRED.L2_MISS", "EventCode": "0xd1", "UMask": "0x10", "PEBS": "1"},
		{"EventName": "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_4", "EventCode": "0xcd", "UMask": "1", "MSRIndex": "0x3F6", "MSRValue": "4", "PEBS": "2"}]`)); err != nil {
		t.Fatal(err)
	}
	p := plan(t, m, "L2_MISS,LOAD_LATENCY_GT_64")
	equal(t, "attrs", fmt.Sprint(layout(p), " ", p.Attrs[0].Precise, p.Attrs[1].Config1, p.Events[1].Latency), "0x10d1 | 0x1cd 2 64 true")
}

func TestLoadArmEvents(t *testing.T) {
	m := cpu(t, "0x410fd830")
	if err := m.LoadEvents(write(t, filepath.Join(t.TempDir(), "e.json"), `[{"ArchStdEvent": "OP_SPEC"}, {"EventName": "WIDE", "EventCode": "0x8162"}]`)); err != nil {
		t.Fatal(err)
	}
	equal(t, "codes", layout(plan(t, m, "OP_SPEC,WIDE")), "0x3b | 0x8162")
}

func TestBadEventFiles(t *testing.T) {
	for content, want := range map[string]string{
		"": "not JSON", "[\n{},\n]": "line 3", "[]": "no core event", `"x"`: "no core event", "[1]": "no core event",
		`[{"EventName": "A"}]`: "no EventCode", `[{"EventCode": "1"}]`: "EventName", `[{"EventName": "A,B", "EventCode": "1"}]`: "commas",
		`[{"EventName": "A", "EventCode": "d1"}]`: `EventCode is "d1"`, `[{"EventName": "A", "EventCode": "1", "UMask": "0x100"}]`: "8 bits",
		`[{"EventName": "A", "EventCode": "1", "SampleAfterValue": "100,003"}]`:        "SampleAfterValue",
		`[{"EventName": "A", "EventCode": "1", "Counter": "one"}]`:                     "Counter",
		`[{"EventName": "A", "EventCode": "1", "MSRIndex": "0x123", "MSRValue": "1"}]`: "MSRIndex",
		strings.Repeat("[", 100_000):                                                   "not JSON",
	} {
		err := cpu(t, "haswellx").LoadEvents(write(t, filepath.Join(t.TempDir(), "e.json"), content))
		contains(t, fmt.Sprint(err), "e.json", want)
	}
	contains(t, fmt.Sprint(cpu(t, "haswellx").LoadEvents(t.TempDir())), "no core event")
	contains(t, fmt.Sprint(cpu(t, "haswellx").LoadEvents("absent.json")), "absent.json")
}

func TestLoadConfig(t *testing.T) {
	dir := t.TempDir()
	for path, pair := range map[string][2]string{
		"a.json": {"ALL", "1"}, "b.json": {"OWN", "2"}, "haswellx/a.json": {"OWN", "3"}, "GenuineIntel-6-3F/a.json": {"BY_ID", "4"},
		"haswell/a.json": {"OTHER", "5"}, "GenuineIntel-6-3/a.json": {"OTHER", "6"},
	} {
		write(t, filepath.Join(dir, path), fmt.Sprintf(`[{"EventName": %q, "EventCode": %q}]`, pair[0], pair[1]))
	}
	m := cpu(t, "GenuineIntel-6-3F-2")
	for _, dir := range []string{dir, filepath.Join(dir, "absent"), t.TempDir()} {
		if err := run.LoadConfig(m, dir); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "codes", layout(plan(t, m, "ALL,OWN,BY_ID")), "0x1 | 0x3 | 0x4")
	refused(t, m, "OTHER", "unknown event")
}
