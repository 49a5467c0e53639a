//go:build linux

package symbols

import (
	"debug/elf"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	pprofile "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/testkit/e2e"
	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/fakemachine"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	perfrecord "github.com/hwprof/hwprof/sampler/record"
)

// Patterns for the names on a stack, leaf first. The C library's inner functions may have none.
const (
	libcFrames = `([^ \[]+ )+`
	underMain  = `inner outer main ` + libcFrames + `$`
	underGo    = `main.outer main.main runtime.main runtime.goexit $`
	wholeSort  = `^(\[kernel\] )?([^ \[]+ )*sort inner outer main ` + libcFrames + `_start $`
)

func stackNames(s *pprofile.Sample) string {
	var names strings.Builder
	for _, location := range s.Location {
		name := ""
		if n := len(location.Line); n > 0 {
			name = location.Line[n-1].Function.Name
		}
		if name == "" {
			name = "?"
		}
		names.WriteString(name + " ")
	}
	return names.String()
}

// wantStacks wants a share of the samples whose stack matches among to match want too.
func wantStacks(t *testing.T, r e2e.Recording, among, want string, share float64) {
	t.Helper()
	chosen, right := regexp.MustCompile(among), regexp.MustCompile(want)
	column, others := len(r.Pprof.SampleType)-1, map[string]int64{}
	var all, matched int64
	for _, s := range r.Pprof.Sample {
		if names := stackNames(s); chosen.MatchString(names) && s.Value[column] > 0 {
			if all += s.Value[column]; right.MatchString(names) {
				matched += s.Value[column]
			} else {
				others[names] += s.Value[column]
			}
		}
	}
	t.Logf("%d of %d samples match %s", matched, all, want)
	if all < 10 || float64(matched) < share*float64(all) {
		t.Errorf("too few; the others: %v\n%s", others, r.Summary)
	}
}

// stackFindings returns the warnings about call stacks.
func stackFindings(r e2e.Recording) (messages []string) {
	for _, f := range r.Runs[0].Findings {
		if slices.Contains([]string{"truncated", "frame-pointers", "unwind-table"}, f.Rule) && f.Severity == profile.Warning {
			messages = append(messages, f.Message)
		}
	}
	return messages
}

func wantStackFinding(t *testing.T, r e2e.Recording, parts ...string) {
	t.Helper()
	if found := stackFindings(r); len(found) != min(len(parts), 1) {
		t.Errorf("findings: %q", found)
	} else if len(parts) > 0 {
		e2e.Contains(t, found[0], parts...)
		e2e.Contains(t, strings.Join(strings.Fields(r.Summary), " "), parts...)
	}
}

func recordStacks(t *testing.T, flags string, program ...string) e2e.Recording {
	t.Helper()
	return e2e.Record(t, slices.Concat(strings.Fields("-e cpu-clock:freq=4000 --call-graph "+flags), program)...)
}

func TestUnwindingWithoutFramePointers(t *testing.T) {
	exe := testenv.Build(t, "stacks.c", "-fomit-frame-pointer")
	t.Run("qsort", func(t *testing.T) {
		r := recordStacks(t, "dwarf", exe, "sort", "200")
		wantStacks(t, r, ``, wholeSort, 0.99)
		wantStacks(t, r, `^compare `, `^compare `+libcFrames+`sort `, 1)
		if size := len(e2e.FileBytes(t, r.Path)); size > 100<<10 {
			t.Errorf("the profile has %d bytes, as if it held stack copies", size)
		}
	})
	t.Run("threads", func(t *testing.T) {
		wantStacks(t, recordStacks(t, "dwarf", exe, "threads", "60"), `^compare `, `sort inner outer `+libcFrames+`$`, 1)
	})
	t.Run("vDSO", func(t *testing.T) {
		wantStacks(t, recordStacks(t, "dwarf", exe, "time", "100"), `clock_gettime`, `tell_time `+underMain, 1)
	})
	t.Run("signal", func(t *testing.T) {
		wantStacks(t, recordStacks(t, "dwarf --stack-size 32K", exe, "signal", "50"), `^spin `, `^spin handler `+libcFrames+`interrupted `+underMain, 1)
	})
	t.Run("deep", func(t *testing.T) {
		r := recordStacks(t, "dwarf", exe, "deep", "50")
		wantStacks(t, r, `^spin `, `^spin (descend ){50,}\[truncated\] $`, 1)
		wantStackFinding(t, r, "--stack-size")
		r = recordStacks(t, "dwarf --stack-size 64K", exe, "deep", "50")
		wantStacks(t, r, `^spin `, `^spin (descend ){200}deep `+underMain, 1)
	})
	t.Run("only .debug_frame, in a debug file", func(t *testing.T) {
		exe := testenv.Build(t, "stacks.c", "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
		testenv.Run(t, exec.Command(testenv.Tool(t, "objcopy"), "--only-keep-debug", exe, exe+".debug"))
		testenv.Run(t, exec.Command("objcopy", "--strip-debug", "--add-gnu-debuglink="+exe+".debug", exe))
		wantStacks(t, recordStacks(t, "dwarf", exe, "leaf", "50"), `^spin `, `^spin leaf `+underMain, 1)
	})
	t.Run("imported", func(t *testing.T) {
		dir := t.TempDir()
		e2e.PerfRecord(t, dir, "--no-buildid-cache -e cpu-clock:u -F 4000 --call-graph dwarf", exe, "sort", "200")
		wantStacks(t, e2e.Imported(t, dir), ``, wholeSort, 0.99)
	})
	t.Run("fp says so", func(t *testing.T) {
		if runtime.GOARCH != "amd64" {
			t.Skip("gcc keeps frame records here even when told not to")
		}
		wantStackFinding(t, recordStacks(t, "fp", exe, "skip", "50"), exe+" seems built without frame pointers", "--call-graph dwarf")
	})
}

func TestAFiberDoesNotGetItsMakersCallers(t *testing.T) {
	exe := testenv.Build(t, "fiber.c")
	whole := e2e.Record(t, "-e", "page-faults:sa=1", "--call-graph", "dwarf", "--stack-size", "8K", exe)
	wantStacks(t, whole, `^touch `, `^touch in_fiber [^ \[]+ $`, 1)
	wantStackFinding(t, whole)
	short := e2e.Record(t, "-e", "page-faults:sa=1", exe)
	wantStacks(t, short, `^touch `, `^touch in_fiber (\[truncated\]|[^ \[]+) $`, 1) // gcc may keep arm64's records
}

func TestRustIsToldItsOwnFlagForFramePointers(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("rustc may keep frame records on this architecture")
	}
	const flag = "-Cforce-frame-pointers=yes"
	record := func(flags ...string) e2e.Recording {
		exe := filepath.Join(t.TempDir(), "pages")
		flags = append(flags, "-O", "-g", "-o", exe, testenv.Root("testdata", "diff/pages.rs"))
		testenv.Run(t, exec.Command(testenv.Tool(t, "rustc"), flags...))
		return e2e.Record(t, "-e", "page-faults:sa=1", exe)
	}
	without := record()
	wantStacks(t, without, `^pages::hot `, `\[(truncated|missing callers)\]`, 1)
	wantStackFinding(t, without, flag)
	with := record(flag)
	wantStacks(t, with, `^pages::hot `, `^pages::hot ([^ \[]+ )+main `+libcFrames+`$`, 1)
}

func TestFramePointerChains(t *testing.T) {
	exe := testenv.Build(t, "stacks.c", "-momit-leaf-frame-pointer")
	r := recordStacks(t, "fp", exe, "leaf", "200")
	wantStacks(t, r, `^spin `, `^spin leaf `+underMain, 1)
	wantStackFinding(t, r)
	wantStacks(t, recordStacks(t, "fp", exe, "copy", "200"), ``, `^(\[kernel\] )?(\S+ )?copy `+underMain, 0.97)

	if limit, _ := os.ReadFile("/proc/sys/kernel/perf_event_max_stack"); string(limit) == "127\n" {
		r = recordStacks(t, "fp", exe, "deep", "50")
		wantStacks(t, r, `^spin `, `^spin (descend ){127}\[truncated\] $`, 1)
		wantStackFinding(t, r, "perf_event_max_stack")
	}
}

func TestGoStacks(t *testing.T) {
	exe := testenv.Build(t, "gostacks/main.go", "-ldflags=-s -w")
	for _, mode := range []string{"fp", "dwarf"} {
		r := recordStacks(t, mode, exe, "leaf", "50")
		wantStacks(t, r, `^main\.(small|leaf) `, `^(main.small )?main.leaf main.inner `+underGo, 1)
		wantStackFinding(t, r)
		wantStacks(t, recordStacks(t, mode, exe, "copy", "100"), `^runtime.memmove `, `^runtime.memmove main.move main.inner `+underGo, 0.95)
		wantStacks(t, recordStacks(t, mode, exe, "time", "100"), `time\.[nN]ow `, `main.tellTime main.inner `+underGo, 0.95)
	}
}

func TestGoAndCStacks(t *testing.T) {
	testenv.Tool(t, "gcc")
	const (
		fromGo   = `c_inner c_outer runtime.asmcgocall\S* runtime.cgocall main._Cfunc_c_outer\S* ` + underGo
		callback = `^main.spin (\S+ )+crosscall2 callback `
	)
	for _, tag := range []string{"framepointers", "none"} {
		exe := filepath.Join(t.TempDir(), "cgostacks")
		build := testenv.GoBuild("", exe, testenv.Root("testdata", "cgostacks"), "-tags="+tag)
		build.Env = append(build.Env, "CGO_ENABLED=1")
		testenv.Run(t, build)
		r := recordStacks(t, "dwarf", exe, "30")
		wantStacks(t, r, `^c_spin `, `^c_spin `+fromGo, 1)
		wantStacks(t, r, `^main.spin `, callback+`(\[missing callers\] (\S+ )+`+underGo+`|`+fromGo+`)`, 1)
		if tag == "framepointers" {
			wantStacks(t, r, `^main.spin `, callback+fromGo, 1)
			wantStacks(t, recordStacks(t, "fp", exe, "30"), `^(c_|main.)spin `, fromGo, 1)
		}
	}
}

func TestPythonReachesMainAsOftenAsWithPerf(t *testing.T) {
	python := testenv.Installed(t, "/usr/bin/python3")
	const script = `
import json, re
def fib(n): return n if n < 2 else fib(n-1) + fib(n-2)
for _ in range(30):
    fib(20)
    rows = json.loads(json.dumps([{"k": str(i * 7919 % 1000)} for i in range(3000)]))
    sorted(rows, key=lambda row: re.sub("1", "2", row["k"]))
`
	// main jumps to Py_BytesMain, so that is the outermost function of the program's own.
	const root = "Py_BytesMain"
	dir := t.TempDir()
	e2e.PerfRecord(t, dir, "--no-buildid-cache -e cpu-clock:u -F 2000 --call-graph dwarf", python, "-c", script)
	stacks := strings.Split(strings.TrimSpace(e2e.RunPerf(t, dir, "script", "--no-inline", "--max-stack=1000", "-F", "ip,sym")), "\n\n")
	theirs := float64(len(slices.DeleteFunc(slices.Clone(stacks), func(s string) bool { return !strings.Contains(s, root) }))) / float64(len(stacks))
	t.Logf("perf reaches %s in %.1f%% of %d samples", root, 100*theirs, len(stacks))
	// On the very same samples there is no chance to allow for.
	wantStacks(t, e2e.Imported(t, dir), ``, root, theirs-1e-9)
	wantStacks(t, recordStacks(t, "dwarf", python, "-c", script), ``, root, max(theirs-0.02, 0.9))
}

func TestDamagedUnwindTableCostsOneWarning(t *testing.T) {
	exe := testenv.Build(t, "stacks.c", "-fomit-frame-pointer")
	file, err := elf.Open(exe)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	content, table := e2e.FileBytes(t, exe), file.Section(".eh_frame")
	copy(content[table.Offset:], strings.Repeat("\x3f", int(table.Size)))
	e2e.PutFile(t, exe, content)
	for _, mode := range []string{"fp", "dwarf"} {
		r := recordStacks(t, mode, exe, "leaf", "200")
		wantStacks(t, r, ``, `^(\[kernel\] )?spin `, 0.95) // an interrupt may come on top
		wantStackFinding(t, r, "unwind table of "+exe+" is damaged")
	}
}

func TestArm64Stacks(t *testing.T) {
	g := testenv.NewGuest(t)
	g.Build(t, "nofp", "stacks.c", "-fomit-frame-pointer")
	g.Build(t, "fp", "stacks.c")
	g.Build(t, "go", "gostacks/main.go", "-ldflags=-s -w")
	runs := map[string]struct{ command, among, want string }{
		"sort":    {"dwarf ./nofp sort 12", `^compare `, wholeSort},
		"signal":  {"dwarf ./nofp signal 8", `^spin `, `^spin handler ` + libcFrames + `interrupted ` + underMain},
		"time":    {"dwarf ./nofp time 24", `clock_gettime`, `tell_time ` + underMain},
		"leaf":    {"fp ./fp leaf 8", `^spin `, `^spin leaf ` + underMain},
		"go":      {"fp ./go leaf 4", `^main\.(small|leaf) `, `^(main.small )?main.leaf main.inner ` + underGo},
		"go-time": {"dwarf ./go time 8", `main.tellTime `, `main.tellTime main.inner ` + underGo},
	}
	script := "set -e; mkdir -p out"
	for name, run := range runs {
		script += fmt.Sprintf("; ./hwprof record --quiet -e cpu-clock:freq=2000 -o out/%s --call-graph %s", name, run.command)
	}
	g.Run(t, script)
	for name, run := range runs {
		t.Run(name, func(t *testing.T) {
			wantStacks(t, e2e.Open(t, filepath.Join(g.Dir, "out", name), ""), run.among, run.want, 0.95)
		})
	}
}

func TestScriptedBranchRecord(t *testing.T) {
	const base, id = 0x400000, "0123456789abcdef"
	exe := testenv.Build(t, "stacks.c", "-fomit-frame-pointer", "-no-pie", "-Wl,--build-id=0x"+id)
	file, err := elf.Open(exe)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	start := func(name string) uint64 {
		return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })].Value
	}
	step := func(times uint64, stack string) fakekernel.Step {
		names := strings.Fields(stack)
		// Without frame pointers the kernel's own walk finds rubbish.
		s := fakekernel.Step{Times: times, IP: start(names[0]) + 4, Skid: start(names[0]) + 4, Callers: []uint64{start("copy") + 8}}
		for i, caller := range names[1:] {
			s.Calls = append(s.Calls, perfrecord.Branch{From: start(caller) + 8, To: start(names[i])})
		}
		return s
	}
	m := e2e.Scripted(fakekernel.HaswellX(), fakemachine.HaswellX(), fakekernel.Program{
		Name: "stacks", Mappings: []perfrecord.Mmap{{Path: exe, BuildID: id, Executable: true, Start: base, Len: 1 << 16}},
		Steps: []fakekernel.Step{step(300_000, "spin leaf inner outer main _start"), step(200_000, strings.Repeat("descend ", 40)+"deep inner outer main _start")},
	})
	m.CallGraph = sampler.LBR
	r := m.Record(t, "cycles:sa=10000")
	wantStacks(t, r, `^spin `, `^spin leaf inner outer main _start $`, 1)
	wantStacks(t, r, `^descend `, `^(descend ){17}\[truncated\] $`, 1)
	wantStackFinding(t, r, "20 of 50", "branch record")

	_, err = m.Try(t, "cpu-clock")
	e2e.Contains(t, fmt.Sprint(err), "LBR call stacks need a hardware event")
}

func TestRecordedBranchRecordAgreesWithPerf(t *testing.T) {
	path, dir := testenv.Shared(t, "corpus/coffeelake-lbr-callstack.data"), t.TempDir()
	// For the leaf perf shows where its function starts, and not the sampled address.
	want, got := map[string]int64{}, map[string]int64{}
	for stack := range strings.SplitSeq(strings.TrimSpace(e2e.RunPerf(t, dir, "script", "-i", path, "-F", "ip")), "\n\n") {
		if user := slices.DeleteFunc(strings.Fields(stack), func(ip string) bool { return strings.HasPrefix(ip, "ffff") }); len(user) > 1 {
			want[strings.Join(user[1:], " ")]++
		}
	}
	for _, s := range e2e.Imported(t, dir, path).Pprof.Sample {
		var user []string
		for _, l := range s.Location {
			if m := l.Mapping; m != nil && l.Address < 1<<63 {
				user = append(user, fmt.Sprintf("%x", l.Address-m.Start+m.Offset))
			}
		}
		if len(user) > 1 {
			got[strings.Join(user[1:], " ")] += s.Value[len(s.Value)-1]
		}
	}
	if len(want) < 5 || !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
