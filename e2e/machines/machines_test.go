//go:build linux

package machines

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/topdown"
)

// refusals gives, for each cause that a cell can name, the words by which the error tells it.
var refusals = map[string]string{
	"no counters":       "no hardware counters|hardware counters, and this machine has none",
	"no PEBS":           "needs PEBS, which this machine lacks",
	"no SPE":            "this machine has no SPE",
	"no IBS":            "this machine has no IBS",
	"needs privilege":   "perf_event_paranoid is 2",
	"kernel is too old": "is older than",
	"events are hidden": "the hypervisor hides this event",
	"no event table":    "the catalog lacks",
	"no model":          "no top-down model",
}

// A machineRow has what each of the commands does on a machine, apart by " | ". Where root fares better, a cell says so.
type machineRow struct {
	name  string
	cpu   fakekernel.CPU
	tree  fstest.MapFS
	cells string
}

func machineRows() []machineRow {
	const (
		recent   = "exact | exact | exact | works"
		amd      = "skids | skids, stand-in | exact | works"
		guest    = "skids | skids | refused: no PEBS | works"
		neoverse = "skids | skids, stand-in | refused: no SPE | works"
	)
	return []machineRow{
		{"No counters", fakekernel.CPU{}, fakemachine.NoPMU(), "cpu-clock | refused: no counters | refused: no counters | refused: no counters"},
		{"Haswell server", fakekernel.HaswellX(), fakemachine.HaswellX(), "skids | exact | exact | works"},
		{"Skylake server", fakekernel.SkylakeX(), fakemachine.SkylakeX(), "skids | exact | exact | works"},
		{"Ice Lake server", fakekernel.IceLakeX(), fakemachine.IceLakeX(), recent},
		{"Ice Lake guest", fakekernel.IceLakeGuest(), fakemachine.IceLakeGuest(false), guest},
		{"Ice Lake guest that lists `slots` and lacks it", fakekernel.IceLakeGuest(), fakemachine.IceLakeGuest(true), guest},
		{"Sapphire Rapids", fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), recent},
		{"Granite Rapids on Linux 6.1", fakekernel.OnOlderKernel(), fakemachine.OnOlderKernel(0xad), "exact | exact | refused: kernel is too old | works"},
		{"Clearwater Forest", fakekernel.ClearwaterForest(), fakemachine.ClearwaterForest(), recent},
		{"Alder Lake", fakekernel.AlderLake(), fakemachine.AlderLake(), recent},
		{"Alder Lake without E-cores", fakekernel.AlderLakeWithoutECores(), fakemachine.AlderLakeWithoutECores(), recent},
		{"Meteor Lake on Linux 6.1", fakekernel.OnOlderKernel(), fakemachine.OnOlderKernel(0xaa),
			"exact | refused: kernel is too old | refused: kernel is too old | refused: kernel is too old"},
		{"Lunar Lake", fakekernel.LunarLake(), fakemachine.LunarLake(), recent},
		{"Arrow Lake-H, with three core types", fakekernel.ArrowLakeH(), fakemachine.ArrowLakeH(), recent},
		{"Panther Lake", fakekernel.LunarLake(), fakemachine.PantherLake(), recent},
		{"Nova Lake", fakekernel.NovaLake(true), fakemachine.NovaLake(), "exact | exact, P-cores only | exact | works"},
		{"An Intel hybrid that the catalog lacks", fakekernel.LunarLake(), fakemachine.UnknownHybrid(), "exact | skids, stand-in, P-cores only | exact | works"},
		{"Zen 4 on Linux 6.12", fakekernel.Zen4(false), fakemachine.Zen4(false), "skids | skids, stand-in | refused: needs privilege; as root, exact | works"},
		{"Zen 4 on Linux 6.14", fakekernel.Zen4(true), fakemachine.Zen4(true), amd},
		{"Zen 4 guest", fakekernel.Zen4Guest(), fakemachine.Zen4Guest(), "skids | skids, stand-in | refused: no IBS | works"},
		{"Zen 6", fakekernel.Zen6(), fakemachine.Zen6(), amd},
		{"Neoverse V2 with SPE", fakekernel.NeoverseWithSPE(), fakemachine.NeoverseWithSPE(), "skids | skids, stand-in | exact | works"},
		{"Neoverse V3", fakekernel.Neoverse(10), fakemachine.NeoverseV3(), neoverse},
		{"Neoverse V1 guest with filtered events", fakekernel.FilteredGraviton(), fakemachine.FilteredGraviton(),
			"skids | skids, stand-in | refused: no SPE | refused: events are hidden"},
		{"An Arm core that the catalog lacks", fakekernel.Neoverse(10), fakemachine.UnknownArm(), "skids | skids, stand-in | refused: no SPE | works"},
		{"Apple M1", fakekernel.AppleM1(), fakemachine.AppleM1(), "skids | refused: no event table | refused: no SPE | refused: no model"},
	}
}

// The program of the table chases pointers on CPUs 0, 2 and 3, and so on each type of core.
const (
	chasesPerCPU = 150_000
	chaseLatency = 300
)

var chaseCPUs = []int{0, 2, 3}

// A machineCommand is a column of the table. describe checks a recording against the program's arithmetic.
type machineCommand struct {
	title    string
	request  run.Request
	describe func(*testing.T, e2e.Recording) string
}

var machineCommands = []machineCommand{
	{"`record`", run.Request{}, describeDefault},
	{"`-e L1_MISS:sa=2000`", run.Request{Events: []string{"L1_MISS:sa=2000"}}, describeMisses},
	{"`-e LOAD_LATENCY`", run.Request{Events: []string{"LOAD_LATENCY"}}, describeLatency},
	{"`--topdown`", run.Request{Topdown: 1}, describeTopdown},
}

// describePrecision says whether an event's samples have the address of the load.
func describePrecision(t *testing.T, r e2e.Recording, name string) string {
	e := r.Event(t, name)
	if e.Samples == 0 {
		t.Errorf("%s has no sample", name)
	}
	if e.Precise == 0 && e.ExactShare == nil {
		return "skids"
	}
	e2e.Near(t, name+" on the load", r.Sum(t, name, e2e.At(t, "chase.c", "chase")), int64(e.Attributed), 0)
	return "exact"
}

func describeDefault(t *testing.T, r e2e.Recording) string {
	name := r.Runs[0].Events[0].Name
	e2e.Near(t, name, r.Sum(t, name, e2e.Everywhere), int64(len(chaseCPUs)*chasesPerCPU*(1+chaseLatency)), 0)
	if name != "cycles" {
		return name
	}
	return describePrecision(t, r, name)
}

func describeMisses(t *testing.T, r e2e.Recording) string {
	words, cpus := []string{describePrecision(t, r, "L1_MISS")}, len(chaseCPUs)
	if r.Found("stand-in") {
		words = append(words, "stand-in")
	}
	if r.Event(t, "L1_MISS").CountKind == "lower_bound" {
		words, cpus = append(words, "P-cores only"), 1
	}
	e2e.Near(t, "misses", r.Sum(t, "L1_MISS", e2e.Everywhere), int64(cpus*chasesPerCPU), 0)
	return strings.Join(words, ", ")
}

func describeLatency(t *testing.T, r e2e.Recording) string {
	onLoad := e2e.At(t, "chase.c", "chase")
	loads := r.Sum(t, "LOAD_LATENCY", onLoad)
	// Each CPU leaves less than a period unsampled.
	e2e.Near(t, "loads", loads, int64(len(chaseCPUs)*chasesPerCPU), int64(len(chaseCPUs))*int64(*r.Event(t, "LOAD_LATENCY").SAV))
	e2e.Near(t, "their cycles", r.Sum(t, "LOAD_LATENCY.cycles", onLoad), loads*chaseLatency, 0)
	return describePrecision(t, r, "LOAD_LATENCY")
}

func describeTopdown(t *testing.T, r e2e.Recording) string {
	slots := r.Sum(t, "topdown.slots", e2e.Everywhere)
	// A core has from 4 to 10 slots in a cycle, and one load in 301 cycles retires.
	const cycles = 3 * chasesPerCPU * (1 + chaseLatency)
	e2e.Near(t, "slots in a cycle", float64(slots)/cycles, 7, 3.01)
	e2e.Near(t, "the back end's share", float64(r.Sum(t, "topdown.backend_bound", e2e.Everywhere))/float64(slots), 1, 0.01)
	return "works"
}

// tryCell runs a command, and returns its cell.
func (row machineRow) tryCell(t *testing.T, program fakekernel.Program, command machineCommand, root bool) string {
	m := e2e.Scripted(row.cpu, row.tree, program)
	m.Root, m.MaxSampleRate, m.CallGraph = root, 100_000, sampler.Auto
	r, err := m.TryRequest(t, command.request)
	if err == nil {
		for _, f := range r.Runs[0].Findings {
			if f.Severity == "error" {
				t.Errorf("%s: consistent counts gave %+v", command.title, f)
			}
		}
		return command.describe(t, r)
	}
	for cause, phrases := range refusals {
		if slices.ContainsFunc(strings.Split(phrases, "|"), func(phrase string) bool { return strings.Contains(err.Error(), phrase) }) {
			return "refused: " + cause
		}
	}
	return "refused: " + err.Error()
}

func chaseOnEachCoreType(t *testing.T) fakekernel.Program {
	program := e2e.ChaseScript(t)
	chase := program.Steps[1]
	// Short steps give events that take turns the same work.
	const turns = 30
	chase.Times, chase.Latency, program.Steps = chasesPerCPU/turns, chaseLatency, nil
	for _, chase.CPU = range chaseCPUs {
		program.Steps = append(program.Steps, slices.Repeat([]fakekernel.Step{chase}, turns)...)
	}
	return program
}

func TestScriptedMachines(t *testing.T) {
	program := chaseOnEachCoreType(t)
	table := "| Machine |"
	for _, command := range machineCommands {
		table += " " + command.title + " |"
	}
	table += "\n|---|" + strings.Repeat("---|", len(machineCommands)) + "\n"
	for _, row := range machineRows() {
		table += fmt.Sprintf("| %s | %s |\n", row.name, row.cells)
		t.Run(row.name, func(t *testing.T) {
			var cells []string
			for _, command := range machineCommands {
				cell, asRoot := row.tryCell(t, program, command, false), row.tryCell(t, program, command, true)
				if asRoot != cell {
					cell += "; as root, " + asRoot
				}
				cells = append(cells, cell)
			}
			got := strings.Join(cells, " | ")
			if got != row.cells {
				t.Errorf("\n got %s\nwant %s", got, row.cells)
			}
		})
	}
	page, err := os.ReadFile(testenv.Root("docs", "evidence.md"))
	if err != nil || !strings.Contains(string(page), table+"\n") {
		t.Errorf("docs/evidence.md lacks this table (%v):\n%s", err, table)
	}
}

// report has only the profile, and not the sysfs from which the model of an unknown CPU came.
func TestScriptedTopdownIsReportedElsewhere(t *testing.T) {
	program := chaseOnEachCoreType(t)
	for name, c := range map[string]struct {
		machine e2e.ScriptedMachine
		widths  int // summed over the program's three CPUs
		words   string
	}{
		"guest":          {e2e.Scripted(fakekernel.IceLakeGuest(), fakemachine.IceLakeGuest(true), program), 3 * 5, "Sunny Cove|Ice Lake"},
		"no E-cores":     {e2e.Scripted(fakekernel.AlderLakeWithoutECores(), fakemachine.AlderLakeWithoutECores(), program), 3 * 6, "Golden Cove"},
		"three types":    {e2e.Scripted(fakekernel.ArrowLakeH(), fakemachine.ArrowLakeH(), program), 8 + 8 + 6, "Crestmont"},
		"unknown hybrid": {e2e.Scripted(fakekernel.LunarLake(), fakemachine.UnknownHybrid(), program), 3 * 8, "catalog lacks this CPU"},
		"unknown Arm":    {e2e.Scripted(fakekernel.Neoverse(10), fakemachine.UnknownArm(), program), 3 * 10, "catalog lacks this CPU"},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := c.machine.TryRequest(t, run.Request{Topdown: 1})
			if err != nil {
				t.Fatal(err)
			}
			want := float64(c.widths * chasesPerCPU * (1 + chaseLatency))
			e2e.Near(t, "slots", float64(r.Sum(t, "topdown.slots", e2e.Everywhere)), want, want/100)
			text := strings.Join(strings.Fields(e2e.Hwprof(t, "", "report", "--topdown", r.Path).Stdout), " ")
			e2e.Matches(t, text, c.words)
			e2e.Matches(t, text, `(99\.\d|100\.0)% [^%]*Back-end bound|Back-end bound[^%]* (99\.\d|100\.0)%`)
		})
	}
}

// stat reads the topdown-* events where the slots counter exists, and general counters where it does not.
func TestScriptedTopdownCounts(t *testing.T) {
	for name, c := range map[string]struct {
		machine e2e.ScriptedMachine
		want    string
	}{
		"bare metal":     {e2e.Scripted(fakekernel.IceLakeX(), fakemachine.IceLakeX(), fakekernel.Program{}), "TOPDOWN.SLOTS topdown-retiring"},
		"guest":          {e2e.Scripted(fakekernel.IceLakeGuest(), fakemachine.IceLakeGuest(false), fakekernel.Program{}), "TOPDOWN.SLOTS_P UOPS_RETIRED.SLOTS"},
		"older guest":    {e2e.Scripted(fakekernel.IceLakeGuest(), fakemachine.IceLakeGuest(true), fakekernel.Program{}), "TOPDOWN.SLOTS_P UOPS_RETIRED.SLOTS"},
		"unknown hybrid": {e2e.Scripted(fakekernel.LunarLake(), fakemachine.UnknownHybrid(), fakekernel.Program{}), "cpu_core/TOPDOWN.SLOTS/ cpu_core/topdown-retiring/"},
	} {
		t.Run(name, func(t *testing.T) {
			machine := c.machine.Describe(t)
			model, err := topdown.For(machine)
			if err != nil {
				t.Fatal(err)
			}
			specs, err := model.CountingSpecs(1)
			if err != nil || !strings.HasPrefix(strings.Join(specs, " "), c.want) {
				t.Fatalf("got %v, %v; want %s first", specs, err, c.want)
			}
			plans, err := run.Request{Machine: machine, Topdown: 1, Counting: true}.Plans()
			if err != nil {
				t.Fatal(err)
			}
			session, err := sampler.Start(perfsys.With(t.Context(), c.machine.Kernel), sampler.Config{Machine: machine, Plan: plans[0], PIDs: []int{os.Getpid()}})
			if err != nil {
				t.Fatal(err)
			}
			session.Close()
		})
	}
}
