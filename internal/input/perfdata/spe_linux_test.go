package perfdata

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hwprof/hwprof/internal/testkit/fakekernel"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A seen is a sample that counted for an event.
type seen struct {
	pid, tid, cpu           int32
	time, ip, addr, latency uint64
	source                  string
}

// A replay is a recording's samples by event, and all else that it said.
type replay struct {
	events map[string][]seen
	totals map[string]uint64
	order  []string // of mappings, exits and samples
	rules  []string
}

// replayOf reads a recording as a pipe, or as a file.
func replayOf(t *testing.T, content []byte, piped bool) *replay {
	t.Helper()
	got := &replay{events: map[string][]seen{}, totals: map[string]uint64{}}
	var plan *event.Plan
	add := func(r record.Record) {
		switch r := r.(type) {
		case *record.Mmap:
			got.order = append(got.order, r.Path)
		case *record.Exit:
			got.order = append(got.order, "exit")
		case *record.Sample:
			got.order = append(got.order, fmt.Sprintf("%d/%d", r.PID, r.TID))
			op, _ := r.Operation(plan.Attrs[r.Attr].Ops)
			for _, e := range plan.Events {
				if e.Attrs[0] == r.Attr && op.Outcome&e.Only == e.Only {
					got.events[e.Name] = append(got.events[e.Name], seen{r.PID, r.TID, r.CPU, r.Time, op.IP, op.Addr, op.Latency, op.Source})
					got.totals[e.Name] += r.Period
				}
			}
		}
	}
	r := newReader(machineOf, func(h Header) func(record.Record) {
		plan = h.Plan
		return add
	})
	defer r.close()
	var err error
	if piped {
		err = r.readUnseekable(bytes.NewReader(content))
	} else {
		err = r.readFile(sectionOf(content))
	}
	if err != nil {
		t.Fatal(err)
	}
	summary, err := r.finish()
	if err != nil {
		t.Fatal(err)
	}
	for _, note := range slices.Concat(plan.Notes, summary.Warnings) {
		got.rules = append(got.rules, note.Rule)
	}
	return got
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestRealSPERecordsMatchPerfsDump(t *testing.T) {
	dump := string(contentOf(t, testenv.Shared(t, "corpus/wrapped/arm-spe.decoded.txt")))
	want := map[string][]seen{}
	for _, packets := range strings.Split(dump, " PC ")[1:] {
		number := func(pattern string) uint64 {
			match := regexp.MustCompile(pattern).FindStringSubmatch(packets)
			if match == nil {
				return 0
			}
			n, _ := strconv.ParseUint(match[1], 0, 64)
			return n | n>>55*0xff<<56 // perf dumps 56 bits
		}
		s := seen{pid: 1000, tid: 1000, cpu: -1, ip: number(`^(\w+)`), addr: number(`VA (\w+)`)}
		switch {
		case strings.Contains(packets, "LD GP-REG"):
			s.latency, s.source = number(`LAT (\d+) TOT`), "L1"
			want["LOADS"], want["LOAD_LATENCY"] = append(want["LOADS"], s), append(want["LOAD_LATENCY"], s)
		case strings.Contains(packets, "ST GP-REG"):
			want["STORES"] = append(want["STORES"], s)
		case strings.Contains(packets, " B "):
			want["BRANCHES"] = append(want["BRANCHES"], s)
		}
		want["arm_spe"] = append(want["arm_spe"], s)
	}
	got := replayOf(t, contentOf(t, testenv.Shared(t, "corpus/wrapped/arm-spe.data")), false)
	if len(want["arm_spe"]) != 10 || !maps.EqualFunc(got.events, want, slices.Equal) || got.totals["arm_spe"] != 10*1024 {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestRealIBSRecord(t *testing.T) {
	got := replayOf(t, contentOf(t, testenv.Shared(t, "corpus/wrapped/genoa-ibs.data")), false)
	ops := got.events["ibs_op"]
	if len(got.events) != 1 || len(ops) != 1 || ops[0].source != "DRAM" || ops[0].latency != 476 || ops[0].addr == 0 || !slices.Contains(got.rules, "ibs-filtered") {
		t.Errorf("got %+v, want one load from DRAM that took 476 cycles, and no event counted from a filtered stream", got)
	}
}

// seededSPE has three threads that take turns on two CPUs.
func seededSPE(seed uint64) *fakekernel.PerfData {
	const pid, code, heap = 100, 0x400000, 0x10000000
	p := fakekernel.NewSPEData(4096)
	p.Add(1, &record.Comm{Time: 1, PID: pid, TID: pid, Name: "app"},
		&record.Fork{Time: 2, PID: pid, TID: pid + 1, ParentPID: pid, ParentTID: pid},
		&record.Fork{Time: 3, PID: pid + 2, TID: pid + 2, ParentPID: pid, ParentTID: pid})
	random := rand.New(rand.NewPCG(seed, 0))
	var traces [2]fakekernel.Buffer
	for i := range uint64(3000) {
		r := fakekernel.RandomSPERecord(random, code, 256, heap)
		if i%7 == 0 {
			r.PC, r.Addr = r.PC|0xffff<<48, r.Addr|0xffff<<48
		}
		r.Context, r.Timestamp = pid+random.Int32N(3), fakekernel.TimerCount(1000*(i+1))
		cpu := random.Int32N(2)
		traces[cpu] = r.AppendTo(traces[cpu])
		if i%1000 == 999 {
			p.AddTrace(0, -1, traces[0])
			p.AddTrace(1, -1, traces[1])
			traces = [2]fakekernel.Buffer{}
		}
	}
	return p
}

// perfsAnswer has perf script decode a trace, and sorts its samples into our events.
func perfsAnswer(t *testing.T, path string) map[string][]seen {
	t.Helper()
	script := testenv.Run(t, exec.Command(testenv.Tool(t, "perf"), "script", "-i", path, "--ns", "-F", "hw:pid,tid,cpu,time,event,addr,data_src,weight,ip"))
	sample := regexp.MustCompile(`(\d+)/(\d+) +\[(\d+)\] +0\.0*(\d+): +(\S+): +(\w+) +(\w+) \|.* (\d+) +(\w+)$`)
	loadEvents := map[string][]string{"memory": {"LOADS", "LOAD_LATENCY"}, "l1d-miss": {"L1_MISS"}, "llc-miss": {"LLC_MISS"}, "tlb-miss": {"DTLB_MISS"}}
	want := map[string][]seen{}
	for line := range strings.Lines(script) {
		fields := sample.FindStringSubmatch(strings.TrimSpace(line))
		if fields == nil {
			t.Fatalf("cannot read perf's line %q", line)
		}
		number := func(field, base int) uint64 {
			n, _ := strconv.ParseUint(fields[field], base, 64)
			return n
		}
		s := seen{pid: int32(number(1, 10)), tid: int32(number(2, 10)), cpu: int32(number(3, 10)), time: number(4, 10), ip: number(9, 16)}
		switch name := fields[5]; {
		case name == "branch-miss":
			want["BRANCH_MISS"] = append(want["BRANCH_MISS"], s)
		case name == "memory" && strings.Contains(line, "OP STORE"):
			s.addr = number(6, 16)
			want["STORES"] = append(want["STORES"], s)
		case strings.Contains(line, "OP LOAD"):
			s.addr, s.latency, s.source = number(6, 16), number(8, 10), perfsSource(line)
			for _, ours := range loadEvents[name] {
				want[ours] = append(want[ours], s)
			}
		}
	}
	return want
}

func perfsSource(line string) string {
	for _, words := range [][2]string{{"Remote", "remote"}, {"Peer", "peer cache"}, {"RAM", "DRAM"}, {"LVL L1", "L1"}, {"LVL L2", "L2"}, {"LVL L3", "L3"}} {
		if strings.Contains(line, words[0]) {
			return words[1]
		}
	}
	return line
}

func TestSeededSPEMatchesPerf(t *testing.T) {
	for seed := range uint64(2) {
		raw, injected := filepath.Join(t.TempDir(), "raw.data"), filepath.Join(t.TempDir(), "injected.data")
		data := seededSPE(seed)
		if err := os.WriteFile(raw, data.File(), 0o600); err != nil {
			t.Fatal(err)
		}
		want := perfsAnswer(t, raw)
		testenv.Run(t, exec.Command("perf", "inject", "--itrace", "-i", raw, "-o", injected))
		for form, got := range map[string]*replay{
			"file": replayOf(t, data.File(), false), "pipe": replayOf(t, data.Pipe(), true), "injected": replayOf(t, contentOf(t, injected), false),
		} {
			for _, name := range strings.Fields("LOAD_LATENCY LOADS STORES L1_MISS LLC_MISS DTLB_MISS BRANCH_MISS") {
				ours, perfs := got.events[name], want[name]
				if len(perfs) == 0 || !slices.Equal(ours, perfs) || got.totals[name] != 4096*uint64(len(perfs)) {
					t.Errorf("seed %d, %s, %s: %d samples weigh %d, and start with %+v; perf has %d: %+v",
						seed, form, name, len(ours), got.totals[name], ours[:min(len(ours), 2)], len(perfs), perfs[:min(len(perfs), 2)])
				}
			}
		}
	}
}

func speLoads(times ...uint64) (trace fakekernel.Buffer) {
	for _, time := range times {
		r := fakekernel.SPERecord{Kind: fakekernel.SPELoad, PC: 0x1000, Events: fakekernel.SPERetired, Timestamp: fakekernel.TimerCount(time)}
		trace = r.AppendTo(trace)
	}
	return trace
}

// An ordinary user's records have no context packet, and perf may write them long after the process has gone.
func TestLateSPEDataMeetsTheThreadsAndMappingsOfItsTime(t *testing.T) {
	p := fakekernel.NewSPEData(1024)
	for _, r := range []record.Record{
		&fakekernel.TraceStart{OnCPU: fakekernel.OnCPU{Time: 10, PID: 7, TID: 7, CPU: 1}},
		&record.Mmap{Time: 20, PID: 7, Path: "/first"},
		&fakekernel.SwitchIn{OnCPU: fakekernel.OnCPU{Time: 30, PID: 7, TID: 8, CPU: 1}},
		&fakekernel.SwitchIn{OnCPU: fakekernel.OnCPU{Time: 31, PID: 9, TID: 9, CPU: 0}},
		&record.Mmap{Time: 40, PID: 7, Path: "/second"},
		&record.Exit{Time: 50, PID: 7, TID: 7},
	} {
		p.Add(1, r)
		p.EndRound()
	}
	p.AddTrace(1, 7, speLoads(25, 35, 45))
	p.AddTrace(0, 7, speLoads(36))
	for _, got := range []*replay{replayOf(t, p.File(), false), replayOf(t, p.Pipe(), true)} {
		if order := strings.Join(got.order, " "); order != "/first 7/7 7/8 9/9 /second 7/8 exit" {
			t.Errorf("got %s", order)
		}
	}

	p.Attrs[0].Bits |= unix.PerfBitUseClockID
	if got := replayOf(t, p.File(), false); !slices.Contains(got.rules, "spe-untimed") || slices.Contains(got.order, "exit") || len(got.events["LOADS"]) != 4 {
		t.Errorf("with another clock, got %+v", got)
	}
}

func TestSPEFiltersLeaveEventsUnmeasured(t *testing.T) {
	const loads, stores = 1 << 33, 1 << 34
	for _, c := range []struct {
		config, events, latency uint64
		want                    string
	}{
		{0, 0, 0, "LOAD_LATENCY LOADS STORES L1_MISS LLC_MISS DTLB_MISS BRANCHES BRANCH_MISS arm_spe"},
		{loads | stores, 0, 30, "LOAD_LATENCY arm_spe"}, // perf mem record
		{stores, fakekernel.SPERetired, 0, "STORES arm_spe"},
		{0, fakekernel.SPEL1Refill, 0, "L1_MISS LLC_MISS arm_spe"},
	} {
		p := fakekernel.NewSPEData(1000)
		p.Attrs[0].Config, p.Attrs[0].Ext1, p.Attrs[0].Ext2 = c.config|1, c.events, c.latency
		p.AddTrace(0, 1, speLoads(1))
		got := mustRead(t, p.File())
		noted := slices.ContainsFunc(got.Plan.Notes, func(n event.Note) bool { return n.Rule == "spe-filtered" })
		if got.names() != c.want || noted != (c.config|c.events != 0) || got.attrs[0].period != 768 {
			t.Errorf("%+v: got %s, %+v and %+v", c, got.names(), got.attrs[0], got.Plan.Notes)
		}
	}
}

func TestDamagedSPEDataIsNamed(t *testing.T) {
	p := fakekernel.NewSPEData(1024)
	p.AddTrace(0, 1, bytes.Repeat([]byte{0x49, 0x00, 0x01}, 4))
	if _, err := readBytes(p.File()); err == nil || !strings.Contains(err.Error(), "its SPE data is damaged in 4 places") {
		t.Errorf("got %v", err)
	}

	p = fakekernel.NewSPEData(1024)
	p.AddTrace(0, 1, speLoads(1, 2)[:80])
	if got := replayOf(t, p.File(), false); len(got.events["LOADS"]) != 1 || !slices.Contains(got.rules, "damaged-input") {
		t.Errorf("with half a record, got %+v", got)
	}
	p.Add(0, &fakekernel.AuxData{Flags: unix.PERF_AUX_FLAG_TRUNCATED | unix.PERF_AUX_FLAG_PARTIAL})
	if got := replayOf(t, p.File(), false); slices.Contains(got.rules, "damaged-input") {
		t.Errorf("a full buffer is no damage, but got %+v", got)
	}

	p = fakekernel.NewSPEData(1024)
	p.AddTrace(0, 1, speLoads(1, 2, 3))
	pipe := p.Pipe()
	for _, piped := range []bool{false, true} {
		if got := replayOf(t, pipe[:len(pipe)-10], piped); len(got.events["LOADS"]) != 2 || !slices.Contains(got.rules, "damaged-input") {
			t.Errorf("cut off, got %+v", got)
		}
	}
}

// perf inject gives a pipe no names for the events that it makes up, and the PMUs of its own machine.
func TestUnnamedInjectedEventsAreRefused(t *testing.T) {
	p := fakekernel.NewSPEData(1024)
	p.PMUs[p.Attrs[0].Type] = "uprobe"
	const typeAttr, attrSize, madeUpID = 64, 64, 1_000_000_001
	madeUp := fakekernel.Buffer{}.U32(unix.PERF_TYPE_HARDWARE, attrSize).U64(0, 0, p.Attrs[0].Sample_type, 0, 0, 0, 0, madeUpID)
	p.Records = append(p.Records, madeUp.Record(typeAttr, 0)...)
	if _, err := readBytes(p.Pipe()); err == nil || !strings.Contains(err.Error(), "as perf record wrote it") {
		t.Errorf("got %v", err)
	}
}
