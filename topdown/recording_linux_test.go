package topdown_test

import (
	"debug/elf"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/hwprof/hwprof/internal/machine/perfsys"
	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A scriptedLine is a line of slots.c, with the truth about it.
type scriptedLine struct {
	mark, function string
	next           string // where its samples skid to
	leads          string // the categories in which it must come first
	workload
}

var scriptedLines = []scriptedLine{
	{"memory", "mixed", "mispredict", "backend_bound backend_bound.memory_bound",
		workload{cycles: 1.2e6, retiring: 0.08, bad: 0.02, frontend: 0.02, heavy: 0.1, mispredicts: 0.9, latency: 0.5, memory: 0.9, alone: 0.5}},
	{"mispredict", "mixed", "retire", "bad_speculation bad_speculation.branch_mispredicts",
		workload{cycles: 1e6, retiring: 0.2, bad: 0.6, frontend: 0.1, heavy: 0.1, mispredicts: 0.95, latency: 0.5, memory: 0.3, alone: 0.5}},
	{"retire", "mixed", "mixed_end", "retiring",
		workload{cycles: 0.9e6, retiring: 0.88, bad: 0.02, frontend: 0.04, heavy: 0.05, mispredicts: 0.9, latency: 0.5, memory: 0.3, alone: 0.5}},
	{"fetch", "sprawl", "sprawl_end", "frontend_bound frontend_bound.fetch_latency",
		workload{cycles: 0.7e6, retiring: 0.2, bad: 0.05, frontend: 0.7, heavy: 0.1, mispredicts: 0.9, latency: 0.8, memory: 0.3, alone: 0.5}},
}

// A scriptedCPU has fewer counters than level 2 has events.
type scriptedCPU struct {
	name     string
	kernel   fakekernel.CPU
	tree     fstest.MapFS
	counters int
}

func scriptedCPUs() []scriptedCPU {
	return []scriptedCPU{
		{"haswellx", fakekernel.HaswellX(), fakemachine.HaswellX(), 4},
		{"sapphirerapids", fakekernel.SapphireRapids(), fakemachine.SapphireRapids(), 7},
		{"amdzen4", fakekernel.Zen4(false), fakemachine.Zen4(false), 5},
	}
}

// readProgram returns the mapping of slots.c and the addresses of its marked lines.
func readProgram(t *testing.T) (record.Mmap, map[string]uint64) {
	const buildID = "0123456789abcdef0123456789abcdef01234567"
	exe := testenv.Build(t, "slots.c", "-no-pie", "-O0", "-Wl,--build-id=0x"+buildID)
	file, err := elf.Open(exe)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	addresses := map[string]uint64{}
	for _, s := range symbols {
		addresses[strings.TrimPrefix(s.Name, "at_")] = s.Value
	}
	code := file.Progs[slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 })]
	return record.Mmap{Path: exe, BuildID: buildID, Executable: true, Start: code.Vaddr, Len: code.Memsz, Offset: code.Off}, addresses
}

// A manner is a way to record.
type manner int

const (
	multiplexed manner = iota
	skidding           // also, each event has a share of its own, up to 60%, that lands on the next line
	inPasses
)

// rerunning runs the program again for each session.
type rerunning struct{ *fakekernel.Kernel }

func (k *rerunning) Close(fd int) error {
	err := k.Kernel.Close(fd)
	if k.StillOpen() == 0 {
		k.Kernel = &fakekernel.Kernel{CPU: k.CPU, Paranoid: k.Paranoid, Program: k.Program}
	}
	return err
}

// record runs hwprof record --topdown=2 on the scripted lines, each as often as the others.
func (c scriptedCPU) record(t *testing.T, how manner) (path string) {
	testenv.Sampling(t)
	machine, err := event.Describe(c.tree)
	if err != nil {
		t.Fatal(err)
	}
	request := run.Request{Machine: machine, Topdown: 2}
	plans, err := request.Plans()
	if err != nil {
		t.Fatal(err)
	}
	mapping, addresses := readProgram(t)
	program := fakekernel.Program{Name: "slots", Mappings: []record.Mmap{mapping}}
	random := rand.New(rand.NewPCG(4, 4))
	for round := range 200 {
		burst := 50 + random.IntN(100)
		for _, line := range scriptedLines {
			step := fakekernel.Step{Times: 1, IP: addresses[line.mark], Latency: uint64(line.cycles) - 1, Tallies: map[uint64]fakekernel.Tally{}}
			counts := line.counts(cpuNamed(c.name), machine.SMT)
			for i, attr := range plans[0].Attrs {
				tally := fakekernel.Tally{Count: uint64(counts[bareName(attr.Name)]), Skid: step.IP}
				if how == skidding && round%5 < (i+1)%4 {
					tally.Skid = addresses[line.next]
				}
				step.Tallies[attr.Config] = tally
			}
			program.Steps = append(program.Steps, slices.Repeat([]fakekernel.Step{step}, burst)...)
		}
	}
	if request.Passes = how == inPasses; !request.Passes {
		c.kernel.Cores[0].Counters = c.counters
	}
	path = filepath.Join(t.TempDir(), "topdown.pb.gz")
	ctx := perfsys.With(t.Context(), &rerunning{&fakekernel.Kernel{CPU: c.kernel, Paranoid: 2, Program: program}})
	// The scripted kernel writes a whole run before any of it is read, so the ring has no room for stack copies.
	config := sampler.Config{RingSize: 64 << 20, CallGraph: sampler.FramePointers}
	options := run.RecordOptions{Job: run.Job{Request: request, Command: []string{"true"}, Sampler: config, Repeat: 1}}
	options.Output.Path = path
	options.Blame = profile.BlameSampled // the script says itself where each sample lands
	if _, err := run.Record(ctx, options); err != nil {
		t.Fatal(err)
	}
	p, err := profile.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range p.Runs[0].Events {
		if (e.Scale > 1.2) == request.Passes || (len(p.Runs) > 1) != request.Passes || e.Lost > 0 {
			t.Errorf("in %d runs: %+v", len(p.Runs), e)
		}
	}
	for _, f := range p.Runs[0].Findings {
		if f.Severity == profile.Error {
			t.Errorf("a healthy run has an error: %s", f.Message)
		}
	}
	checkSamples(t, p)
	return path
}

// goToolPprof finds the tool once, which takes longer than running it.
var goToolPprof = sync.OnceValues(exec.Command("go", "tool", "-n", "pprof").Output)

var topRow = regexp.MustCompile(`(?m)^ *(\d+)\w* +\S+% +\S+% +\S+ +\S+% +(\S+)(?: \S+(:\d+))?$`)

// top returns what go tool pprof shows for a node, by function or by function:line, and which of them is first.
func top(t *testing.T, path, key, granularity string) (first string, flat map[string]float64) {
	tool, err := goToolPprof()
	if err != nil {
		t.Fatal(err)
	}
	out := testenv.Run(t, exec.Command(strings.TrimSpace(string(tool)), "-top", granularity, "-nodefraction=0", "-symbolize=none", "-sample_index=topdown."+key, path))
	flat = map[string]float64{}
	for i, row := range topRow.FindAllStringSubmatch(out, -1) {
		flat[row[2]+row[3]], _ = strconv.ParseFloat(row[1], 64)
		if i == 0 {
			first = row[2] + row[3]
		}
	}
	return first, flat
}

func withinThreePoints(t *testing.T, what string, got, want float64) (off float64) {
	t.Helper()
	if off = math.Abs(got - want); !(off <= 0.03) {
		t.Errorf("%s is %.3f of its slots, want %.3f", what, got, want)
	}
	return off
}

func TestPprofPutsEachLineFirstInItsCategory(t *testing.T) {
	for _, c := range scriptedCPUs() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			checkLines(t, c.record(t, multiplexed))
		})
	}
}

func TestPassesGiveTheSameLines(t *testing.T) {
	checkLines(t, scriptedCPUs()[2].record(t, inPasses))
}

func checkLines(t *testing.T, path string) {
	worst := 0.0
	_, slots := top(t, path, "slots", "-lines")
	for _, leader := range scriptedLines {
		for key := range strings.FieldsSeq(leader.leads) {
			first, flat := top(t, path, key, "-lines")
			for _, line := range scriptedLines {
				name := fmt.Sprintf("%s:%d", line.function, testenv.Line(t, "slots.c", line.mark))
				if line.mark == leader.mark && first != name {
					t.Errorf("%s is led by %q, want %s", key, first, name)
				}
				worst = max(worst, withinThreePoints(t, key+" of "+name, flat[name]/slots[name], line.shares()[key]))
			}
		}
	}
	t.Logf("the largest error is %.1f points", 100*worst)
}

func TestFunctionsHoldWhenEachInputSkidsDifferently(t *testing.T) {
	for _, c := range scriptedCPUs() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			path, worst := c.record(t, skidding), 0.0
			if _, lines := top(t, path, "slots", "-lines"); lines[fmt.Sprint("mixed:", testenv.Line(t, "slots.c", "mixed_end"))] == 0 {
				t.Errorf("nothing skidded: %v", lines)
			}
			_, slots := top(t, path, "slots", "-functions")
			for _, leader := range scriptedLines {
				for key := range strings.FieldsSeq(leader.leads) {
					_, flat := top(t, path, key, "-functions")
					parts, cycles := map[string]float64{}, map[string]float64{}
					for _, line := range scriptedLines {
						parts[line.function] += line.cycles * line.shares()[key]
						cycles[line.function] += line.cycles
					}
					for name := range cycles {
						worst = max(worst, withinThreePoints(t, key+" of "+name, flat[name]/slots[name], parts[name]/cycles[name]))
					}
				}
			}
			t.Logf("the largest error is %.1f points", 100*worst)
		})
	}
}
