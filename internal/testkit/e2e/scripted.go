//go:build linux

package e2e

import (
	"debug/dwarf"
	"debug/elf"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	perfrecord "github.com/hwprof/hwprof/sampler/record"
)

// Where the scripted program has its memory.
const (
	ProgramAt = 0x5555_5555_0000
	HeapAt    = 0x5555_6000_0000
	nodesAt   = 0x7f00_0000_0000
	tableAt   = 0x7f10_0000_0000
	stackAt   = 0x7ffc_0000_0000
)

// ChaseScript returns a run of chase.c, with that program's real addresses:
//
//	line   times    operation
//	store   50,000  store to the nodes
//	chase  100,000  load of a node from DRAM, 300 cycles
//	visit   20,000  load of "visits" from another core's modified line, 50 cycles
//	call    10,000  load of the heap from L3, 40 cycles
//	call    10,000  load of a mapped file from L3, 40 cycles
//	call    30,000  load of the stack from L2, 14 cycles
//	call    80,000  load of the stack from L1, 4 cycles
//
// Every interrupt arrives late, on the line "elsewhere".
func ChaseScript(t *testing.T) fakekernel.Program {
	t.Helper()
	const buildID = "c4a5e00000000000000000000000000000000001"
	exe := testenv.Build(t, "chase.c", "-pie", "-fPIE", "-Wl,--build-id=0x"+buildID)
	file, err := elf.Open(exe)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	line := func(mark string) uint64 { return ProgramAt + addressOfLine(t, file, testenv.Line(t, "chase.c", mark)) }
	symbols, _ := file.Symbols()
	visits := ProgramAt + symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "visits" })].Value
	code := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 })]
	program := fakekernel.Program{
		Name: "chase",
		Mappings: []perfrecord.Mmap{
			{Path: exe, BuildID: buildID, Executable: true, Start: ProgramAt + code.Vaddr, Len: code.Memsz, Offset: code.Off},
			{Path: "//anon", Start: visits &^ 0xfff, Len: 0x1000}, // .bss
			{Path: "[heap]", Start: HeapAt, Len: 1 << 20},
			{Path: "//anon", Start: nodesAt, Len: 256 << 20},
			{Path: "/data/table", Start: tableAt, Len: 1 << 20},
			{Path: "[stack]", Start: stackAt, Len: 1 << 20},
		},
		Steps: []fakekernel.Step{
			{IP: line("store"), Times: 50_000, Store: true, Addr: nodesAt},
			{IP: line("chase"), Times: 100_000, Served: fakekernel.DRAM, Latency: 300, Addr: nodesAt + 64},
			{IP: line("visit"), Times: 20_000, Served: fakekernel.Modified, Latency: 50, Addr: visits, Callers: []uint64{line("call") + 1}},
			{IP: line("call"), Times: 10_000, Served: fakekernel.L3, Latency: 40, Addr: HeapAt},
			{IP: line("call"), Times: 10_000, Served: fakekernel.L3, Latency: 40, Addr: tableAt},
			{IP: line("call"), Times: 30_000, Served: fakekernel.L2, Latency: 14, Addr: stackAt},
			{IP: line("call"), Times: 80_000, Served: fakekernel.L1, Latency: 4, Addr: stackAt},
		},
	}
	for i := range program.Steps {
		program.Steps[i].Skid = line("elsewhere")
	}
	return program
}

// addressOfLine finds an instruction of a source line with Go's own DWARF reader.
func addressOfLine(t *testing.T, file *elf.File, line int) uint64 {
	t.Helper()
	data, err := file.DWARF()
	if err != nil {
		t.Fatal(err)
	}
	unit, _ := data.Reader().Next()
	rows, err := data.LineReader(unit)
	if err != nil {
		t.Fatal(err)
	}
	for row, next := (dwarf.LineEntry{}), (dwarf.LineEntry{}); rows.Next(&next) == nil; row = next {
		if row.Line == line && !row.EndSequence && next.Address > row.Address && filepath.Base(row.File.Name) == "chase.c" {
			return row.Address
		}
	}
	t.Fatalf("line %d has no code", line)
	return 0
}

// A ScriptedMachine is a scripted kernel with the sysfs that goes with it.
type ScriptedMachine struct {
	*fakekernel.Kernel
	Tree      fstest.MapFS
	CallGraph sampler.CallGraph
}

// Scripted returns a machine at perf_event_paranoid 2 that runs a program.
func Scripted(cpu fakekernel.CPU, tree fstest.MapFS, program fakekernel.Program) ScriptedMachine {
	program.Steps = slices.Clone(program.Steps)
	return ScriptedMachine{Kernel: &fakekernel.Kernel{CPU: cpu, Paranoid: 2, Program: program}, Tree: tree}
}

// Try records through everything that hwprof record uses, but for the system calls.
func (m ScriptedMachine) Try(t *testing.T, events string) (Recording, error) {
	t.Helper()
	return m.TryRequest(t, run.Request{Events: []string{events}})
}

// Describe is event.Host for the scripted machine.
func (m ScriptedMachine) Describe(t *testing.T) *event.Machine {
	t.Helper()
	machine, err := event.Describe(m.Tree)
	if err != nil {
		t.Fatal(err)
	}
	machine.Probe(perfsys.With(t.Context(), m.Kernel))
	return machine
}

// TryRequest is Try for any request.
func (m ScriptedMachine) TryRequest(t *testing.T, request run.Request) (Recording, error) {
	t.Helper()
	request.Machine = m.Describe(t)
	defer signal.Reset() // Record keeps the signals that would end a test
	path := filepath.Join(t.TempDir(), "scripted.pb.gz")
	var summary strings.Builder
	_, err := run.Record(perfsys.With(t.Context(), m.Kernel), run.RecordOptions{
		Job: run.Job{
			Request: request,
			Sampler: sampler.Config{CallGraph: m.CallGraph}, Command: []string{"true"}, Repeat: 1,
		},
		ProfileOptions: run.ProfileOptions{Output: run.Output{Path: strings.ReplaceAll(path, "%", "%%")}},
		Log:            &summary,
	})
	if n := m.StillOpen(); n > 0 {
		t.Errorf("%d events were left open", n)
	}
	if err != nil {
		return Recording{}, err
	}
	t.Log(summary.String())
	return Open(t, path, strings.Join(strings.Fields(summary.String()), " ")), nil
}

// Record is Try for events that must be accepted.
func (m ScriptedMachine) Record(t *testing.T, events string) Recording {
	t.Helper()
	r, err := m.Try(t, events)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Refuses checks that the events are refused with a message that has each part.
func (m ScriptedMachine) Refuses(t *testing.T, events string, parts ...string) {
	t.Helper()
	if _, err := m.Try(t, events); err == nil {
		t.Errorf("%s was accepted", events)
	} else {
		Contains(t, err.Error(), parts...)
	}
}
