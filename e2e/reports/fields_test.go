//go:build linux

package reports

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
	"github.com/hwprof/hwprof/internal/object/insn"
	"github.com/hwprof/hwprof/internal/object/symfile"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/symtest"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

// fieldsIn counts the samples of each access whose leaf is in a function, such as "load node.next".
func fieldsIn(r e2e.Recording, function string) (byAccess map[string]int64, total int64) {
	byAccess, layouts := map[string]int64{}, fields.Read(r.Pprof)
	for _, s := range r.Pprof.Sample {
		lines := s.Location[0].Line
		if len(lines) == 0 || !strings.HasSuffix(lines[len(lines)-1].Function.Name, function) {
			continue
		}
		a, samples := layouts.Of(s), s.Value[len(s.Value)-1]
		byAccess[string(a.Kind)+" "+a.Name()+string(a.Unnamed)] += samples
		total += samples
	}
	return byAccess, total
}

func wantField(t *testing.T, r e2e.Recording, function, access string, share float64) {
	t.Helper()
	byAccess, total := fieldsIn(r, function)
	t.Logf("%s: %s has %d of %d samples", function, access, byAccess[access], total)
	if total == 0 || float64(byAccess[access]) < share*float64(total) {
		t.Errorf("%s has %v, want %.0f%% on %s", function, byAccess, 100*share, access)
	}
}

func wantSameFields(t *testing.T, got, want e2e.Recording, function string) {
	t.Helper()
	gotten, _ := fieldsIn(got, function)
	wanted, _ := fieldsIn(want, function)
	if !maps.Equal(gotten, wanted) || len(fields.Read(got.Pprof).All()) == 0 {
		t.Errorf("%s has %v, want %v and the layouts", function, gotten, wanted)
	}
}

func TestSymbolizeAddsFields(t *testing.T) {
	e2e.NeedStalledSamples(t)
	dir := t.TempDir()
	exe := testenv.BuildOnce(t, "fields/waits.c")
	testenv.Run(t, exec.Command("install", "-D", exe, dir+"/kept/waits"))
	testenv.Run(t, exec.Command(testenv.Tool(t, "strip"), "-g", "-o", dir+"/waits", exe))
	r := e2e.Record(t, dir+"/waits")
	wantField(t, r, "chase", "load no debug information", mostSamples)
	out := e2e.Hwprof(t, dir, "symbolize", r.Path, "--symbols", "kept", "-o", "named.pb.gz")
	named := e2e.Open(t, dir+"/named.pb.gz", out.Stderr)
	wantField(t, named, "chase", "load node.next", mostSamples)
	wantField(t, named, "count", "atomic tally.misses", mostSamples)
	e2e.Contains(t, e2e.Hwprof(t, dir, "report", "--layout", "node", named.Path).Stdout, "cache line 0", "next")
}

// The shares are those of the stalls, which differ between CPUs. A wrong field would have none.
const mostSamples = 0.6

func TestFieldsThatLoopsWaitFor(t *testing.T) {
	e2e.NeedStalledSamples(t)
	for source, loops := range map[string]map[string]string{
		"waits.c":         {"chase": "load node.next", "scatter": "store slot.value", "probe": "load slot.key", "count": "atomic tally.misses"},
		"waits.cc":        {"chase": "load shop::Linked.next", "probe": "load shop::Item.price.tax", "count": "atomic shop::Tally<long>.misses"},
		"gowaits/main.go": {"chase": "load main.item[int].next", "probe": "load main.item[int].price.tax", "count": "atomic main.meter.sent"},
		"waits.rs":        {"chase": "load waits::Item.next", "probe": "load waits::Item.price.tax", "count": "atomic waits::Tally.misses"},
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			r := e2e.Record(t, testenv.BuildOnce(t, "fields/"+source))
			for function, access := range loops {
				wantField(t, r, function, access, mostSamples)
			}
			if source == "waits.c" {
				e2e.Matches(t, e2e.Pprof(t, "-top", "-tagfocus", "data=buffer", r.Path), `cum%\n[^\n]* (\w*memset|libc\.so)`)
				e2e.Matches(t, e2e.Pprof(t, "-tags", r.Path), `(?s)access: .*atomic.*data: .*totals.*field: .*node\.next`)
				e2e.Matches(t, e2e.Pprof(t, "-top", "-tagfocus", "field=slot.key", r.Path), `cum%\n[^\n]* probe\n`)
				e2e.Matches(t, e2e.Pprof(t, "-top", "-tagleaf=field", r.Path), `\n +[1-9][^\n]* tally\.misses\n`)
			}
		})
	}
}

func TestFieldsOfExactEvents(t *testing.T) {
	t.Parallel()
	exe := testenv.Build(t, "fields/exact.c", "-no-pie")
	r := e2e.Record(t, "-e", "page-faults:sa=1,mem:totals:w:sa=1", exe)
	for function, access := range map[string]string{"touch": "store page.stamp", "count": "store tally.misses"} {
		if byAccess, _ := fieldsIn(r, function); byAccess[access] != 500 {
			t.Errorf("%s has %v, want 500 on %s", function, byAccess, access)
		}
	}
}

func TestFieldsOfAnImport(t *testing.T) {
	e2e.NeedStalledSamples(t)
	testenv.Sampling(t)
	t.Parallel()
	dir := t.TempDir()
	perf := exec.Command(testenv.Tool(t, "perf"), "record", "-o", "perf.data", "-N", "-e", "cpu-clock:u", testenv.BuildOnce(t, "fields/waits.c"))
	perf.Dir = dir
	testenv.Run(t, perf)
	out := e2e.Hwprof(t, dir, "import", "perf.data", "-o", "imported.pb.gz")
	wantField(t, e2e.Open(t, filepath.Join(dir, "imported.pb.gz"), out.Stderr), "probe", "load slot.key", mostSamples)
}

func TestFieldsOfSimulatedMisses(t *testing.T) {
	testenv.Tool(t, "valgrind")
	t.Parallel()
	r := e2e.Record(t, "--simulate", "-e", "L1_MISS", testenv.Build(t, "fields/orders.cc"))
	for _, l := range fields.Read(r.Pprof).All() {
		if l.Name == "Order" && (l.Size != 256 || !l.Array) {
			t.Errorf("Order is %+v, want an array of 256 bytes each", l)
		}
	}
	wantField(t, r, "revenue", "load Order.price", 0.99)
}

func TestFieldsOfScriptedPreciseSamples(t *testing.T) {
	e2e.NeedStalledSamples(t)
	program := e2e.ChaseScript(t)
	// The script has the line's first instruction, and the hardware would give its load.
	symbols := symfile.New(symfile.Options{})
	defer symbols.Close()
	step := &program.Steps[1]
	chase := insn.Open(symbols.Open(symfile.Mapping{Path: program.Mappings[0].Path})).Function(step.IP - e2e.ProgramAt)
	step.IP = e2e.ProgramAt + chase.Insts[slices.IndexFunc(chase.Insts, func(in insn.Inst) bool { return in.Kind == insn.Load })].Addr
	for spec, m := range map[string]e2e.ScriptedMachine{
		"L1_MISS:sa=2000": e2e.Scripted(fakekernel.HaswellX(), fakemachine.HaswellX(), program),
		"L1_MISS:p":       e2e.Scripted(fakekernel.Zen4(true), fakemachine.Zen4(true), program),
	} {
		r := m.Record(t, spec)
		layouts, named := fields.Read(r.Pprof), 0
		for _, s := range r.Pprof.Sample {
			if !e2e.At(t, "chase.c", "chase")(s) {
				continue
			}
			named++
			if a := layouts.Of(s); a.Name() != "node.next" || a.Kind != fields.Load || a.Data != "[anon]" {
				t.Errorf("%s: the chase has %v", spec, s.Label)
			}
		}
		if named == 0 {
			t.Errorf("%s: the chase has no samples", spec)
		}
	}
}

func TestDamagedTypesCostOneWarning(t *testing.T) {
	t.Parallel()
	exe := testenv.Build(t, "fields/exact.c", "-no-pie")
	content, lists := symtest.Read(t, exe), symtest.Open(t, exe).Section(".debug_loclists")
	const offsetPair = 4 // an entry that never ends a list
	copy(content[lists.Offset:], bytes.Repeat([]byte{offsetPair}, int(lists.Size)))
	e2e.Check(t, os.WriteFile(exe, content, 0o755))
	r := e2e.Record(t, "-e", "page-faults:sa=1,mem:totals:w:sa=1", exe) // only main has a list, and writes totals once
	if byAccess, _ := fieldsIn(r, "touch"); byAccess["store page.stamp"] != 500 || strings.Count(r.Summary, "warning (types)") != 1 {
		t.Errorf("touch has %v, want 500 named faults and one warning:\n%s", byAccess, r.Summary)
	}
}
