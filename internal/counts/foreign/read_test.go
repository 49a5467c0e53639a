package foreign

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/testkit/testenv"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
)

// digest spells out all that was read.
func digest(t *counts.Table) string {
	var parts []string
	for _, c := range t.Counts {
		part := c.Name + "=" + strconv.FormatFloat(c.Value, 'f', -1, 64) + c.Unit
		switch {
		case c.Unsupported:
			part = c.Name + " unsupported"
		case !c.Measured:
			part = c.Name + " not measured"
		}
		if c.Share > 0 {
			part += fmt.Sprintf(" @%.4g", c.Share)
		}
		if c.Spread > 0 {
			part += fmt.Sprintf(" ±%.4g", c.Spread)
		}
		if s := c.Sampling; s != nil {
			part += fmt.Sprintf(" %d×%d×%.4g", s.Estimate.Samples, s.SAV, s.Scale)
		}
		parts = append(parts, part)
	}
	for _, ratio := range t.Printed {
		parts = append(parts, fmt.Sprint("printed ", ratio.Name, " ", ratio.Value))
	}
	for _, f := range t.Findings {
		parts = append(parts, fmt.Sprint(f.Severity, " on ", regexp.MustCompile(`line \d+`).FindAllString(f.Message, -1)))
	}
	if t.Elapsed > 0 {
		parts = append(parts, fmt.Sprint("elapsed ", t.Elapsed))
	}
	if t.CPUTime > 0 {
		parts = append(parts, fmt.Sprint("cpu ", t.CPUTime))
	}
	return strings.Join(parts, "; ")
}

var layouts = []struct{ name, text, want string }{
	{"perf text, after the program's output", `step 1 took 12 ms
12 items.done
 Performance counter stats for './app' (3 runs):

          1,250.00 msec task-clock                #    0.998 CPUs utilized            ( +-  2.00% )
         2,000,000      cycles:u                  #    0.002 GHz                      ( +-  1.00% )  (50.00%)
         1,000,000      instructions:u            #    0.50  insn per cycle
                                                  #    0.25  stalled cycles per insn  (25.00%)
     <not counted>      r08d1                                                         (0.00%)
   <not supported>      LLC-loads
             12.50 Joules power/energy-pkg/
             1,234      cpu/event=0xd1,umask=0x08/u

           1.25300 +- 0.00477 seconds time elapsed  ( +-  0.38% )

Some events weren't counted. Try disabling the NMI watchdog:
	echo 0 > /proc/sys/kernel/nmi_watchdog
`, "task-clock=1250000000nanoseconds ±2.5e+07; cycles:u=2000000 @0.5 ±2e+04; instructions:u=1000000 @0.25; r08d1 not measured; " +
		"LLC-loads unsupported; power/energy-pkg/=12.5Joules; cpu/event=0xd1,umask=0x08/u=1234; elapsed 1.253; cpu 1.25"},
	{"perf text in German", "  1.234   page-faults  [49,50%]\n  2,500000000 seconds time elapsed\n 1,5 seconds user\n 0,5 seconds sys",
		"page-faults=1234 @0.495; elapsed 2.5; cpu 2"},
	{"perf text in French", "1\u202f234\u202f567   cycles\n 12 345   instructions   49,97%", "cycles=1234567; instructions=12345 @0.4997"},
	{"perf text by interval and CPU", `#           time CPU                    counts unit events
     0.100000000 CPU0                        5      page-faults    #   49.184 /sec
     0.100000000 CPU1                       77      page-faults    #  722.636 /sec
     0.200000000 CPU0            <not counted>      page-faults
     0.200000000 CPU1                      100      page-faults
 Performance counter stats for 'system wide':
CPU0                        5      page-faults
CPU1                      177      page-faults
`, "page-faults=182; elapsed 0.2"},
	{"perf text by core", "S0-D0-C0     2     770   cycles\nS0-D0-C1     2     30   cycles", "cycles=800"},
	{"perf text by thread", "  app-101   770   cycles\n  app-102   30   cycles", "cycles=800"},
	{"perf counting one event in two groups", "100 cycles (25.00%)\n120 cycles (75.00%)", "cycles=120 @0.75; warning on [line 2 line 1]"},
	{"perf -x", "# started on Fri\n\n1.25,msec,task-clock,1250000,100.00,0.729,CPUs utilized\n49,,software/config=2,period=1/,1204619,50.00,,\n" +
		"<not counted>,,cycles,0,0.00,,\n,,,,,0.25,stalled cycles per insn",
		"task-clock=1250000nanoseconds; software/config=2,period=1/=49 @0.5; cycles not measured; cpu 0.00125"},
	{"perf -x with -r and cores", "S0-C0;1;100;;cycles;3,00%;1425;80,00;;\nS0-C1;1;100;;cycles;4,00%;1414;80,00;;", "cycles=200 @0.8 ±5"},
	{"perf -x by interval", "  1.000100000,30,,cycles,1000,100.00,,\n  2.000200000,12,,cycles,1000,100.00,,\n  summary,42,,cycles,2000,100.00,,", "cycles=42; elapsed 2.0002"},
	{"perf -j", `{"interval" : 0.5, "cpu" : "0", "counter-value" : "79.000000", "unit" : "", "event" : "cycles", "pcnt-running" : 50.00}
{"interval" : 0.5, "cpu" : "1", "counter-value" : 21, "unit" : "", "event" : "cycles", "variance" : 10.00, "pcnt-running" : 50.00}
{"metric-value" : 0.25, "metric-unit" : "stalled cycles per insn"}
{"interval" : 0.5, "cpu" : "0", "counter-value" : "<not supported>", "unit" : "", "event" : "branches", "pcnt-running" : 100.00}`,
		"cycles=100 @0.5 ±2.1; branches unsupported; elapsed 0.5"},
	{"perf -x with decimal commas", "1234,56,msec,task-clock,1,50%,1234560000,100,00,0,99,CPUs utilized\n4000,,cycles,2,50%,1234560000,49,97,,\n12,,instructions,10,75,00,1,00,insn per cycle",
		"task-clock=1234560000nanoseconds ±1.852e+07; cycles=4000 @0.4997 ±100; instructions=12 @0.75; cpu 1.23456"},
	{"the same by CPU", "CPU0,1234,56,msec,cpu-clock,1234560000,100,00,,\nCPU1,12,00,msec,cpu-clock,12000000,100,00,,\nS0-C0,2,56,ns,duration_time,56,100,00,,",
		"cpu-clock=1246560000nanoseconds; duration_time=56nanoseconds; elapsed 5.6e-08; cpu 1.24656"},
	{"perf -j with decimal commas", `{"counter-value" : "74,000000", "unit" : "", "event" : "cycles", "event-runtime" : 922476, "pcnt-running" : 49,50, "metric-value" : 80,2}`,
		"cycles=74 @0.495"},
	{"perf 4's clock", "  1500.000000      task-clock (msec)   #  0.999 CPUs utilized  ( +-  1.00% )", "task-clock=1500000000nanoseconds ±1.5e+07; cpu 1.5"},
	{"perf 3's clock", "  1234.567890 task-clock   #  0.999 CPUs utilized", "task-clock=1234567890nanoseconds; cpu 1.23456789"},
	{"a clock in nanoseconds", "  1,234,567,890   task-clock:u   #  0.999 CPUs utilized", "task-clock:u=1234567890nanoseconds; cpu 1.23456789"},
	{"perf text after the program's own table", strings.Repeat("a.out,5\n", 2*decisive) + "Performance counter stats for 'x':\n 1,234,567   cycles", "cycles=1234567"},
	{"plain, with times in the title", "One thread, 42.334 s of CPU time, 500 ms elapsed\ncycles 5", "cycles=5; elapsed 0.5; cpu 42.334"},
	{"VTune's summary as CSV", "Hierarchy Level,Metric Name,Metric Value\n0,Elapsed Time,2.5\n1,CPU Time,2.25\n" +
		"1,Hardware Event Type,Hardware Event Count:Self,Hardware Event Sample Count:Self,Events Per Sample,Precise\n" +
		"1,A.B,\"24,036\",6,2003,True\n1,C.D,0,0,100007,False\n0,Collection and Platform Info\n1,Frequency,2500000000",
		"A.B=24036 6×2003×2; C.D=0 0×100007×2; elapsed 2.5; cpu 2.25"},
	{"VTune pasted with single spaces", "Hardware Event Type Hardware Event Count Hardware Event Sample Count Events Per Sample\nA.B 4,000,006 2 2000003",
		"A.B=4000006 2×2000003×1"},
	{"VTune by function", "Function,Hardware Event Count:A.B,Hardware Event Count:C.D,Module\nmain,10,1,app\n\"f(int, int)\",20,2,app", "A.B=30; C.D=3"},
	{"perf on a hybrid CPU, quoted in a mail", `> > 100   cpu_core/cycles/     #  1.7 GHz
> >       TopdownL1 (cpu_core)   #  36.2 %  tma_backend_bound
> >                              #  26.6 %  tma_retiring   (27.71%)
> >
> > 1.5 seconds time elapsed`, "cpu_core/cycles/=100; elapsed 1.5"},
	{"VTune on a hybrid CPU", `Elapsed Time:  2.5
CPU Time:
Hardware Event Type  Core Type  Hardware Event Count:Self  Hardware Event Sample Count:Self  Events Per Sample  Precise:Self
-------------------  ---------  -------------------------  --------------------------------  -----------------  ------------
A.B                  E-Core                          3000                                 1  3000                       True
A.B                  P-Core                          6000                                 2  3000                       True
C.D                  [Unknown]                        700                               100  7
vtune: Executing actions 100 % done`, "cpu_atom/A.B/=3000 1×3000×1; cpu_core/A.B/=6000 2×3000×1; C.D=700 100×7×1; elapsed 2.5"},
	{"VTune by function, as text", `Function     Hardware Event Count:A.B (K)  Hardware Event Count:C.D:cmask=1 (M)  Module
-----------  ----------------------------  ------------------------------------  ------
f(int, int)                         1,200                                 0.125  app
[Loop at 4]                            34                                     2  app`, "A.B=1234000; C.D:cmask=1=2125000"},
	{"perf with a unit of its own, in colour", "Performance counter stats for 'x':\n 2.5 GiB \x1b[32mddr/read/\x1b[m", "ddr/read/=2.5GiB"},
	{"perf -x with a unit of its own", "2.5,GiB,ddr/read/,1000,100.00,,", "ddr/read/=2.5GiB"},
	{"likwid-mpirun", "| Event | Counter | n1:0:0 | n2:1:0 |\n| A_B | PMC0 | 5 | 6 |\n| Metric | n1:0:0 | n2:1:0 |\n| Clock [MHz] | 2500 | 2500 |", "A_B=11"},
	{"likwid with counter options", "| Event | Counter | Core 0 |\n| A_B | PMC0 | 5 |\n| A_B | PMC1:EDGEDETECT | 2 |", "A_B=5; A_B:EDGEDETECT=2"},
	{"likwid by core, then summed", `|   Event   | Counter | HWThread 0 | HWThread 1 |
+-----------+---------+------------+------------+
| A_B       |  FIXC0  |   1234567  |      1     |
| CAS_COUNT | MBOX0C0 |     10     |      -     |
| CAS_COUNT | MBOX1C0 |     20     |      -     |
| PWR_PKG_ENERGY | PWR0 | 123.456  |      0     |
|   Event   | Counter |     Sum     | Min | Max | Avg |
| A_B STAT  |  FIXC0  | 1.23457e+06 |  1  |  2  |  3  |
|        Metric       | HWThread 0 | HWThread 1 |
| Runtime (RDTSC) [s] |    1.5     |    1.5     |
|         CPI         |    0.5     |    0.7     |
|         Metric           | Sum | Min | Max | Avg |
| Runtime (RDTSC) [s] STAT |  3  | 1.5 | 1.5 | 1.5 |
|        CPI STAT          | 1.2 | 0.5 | 0.7 | 0.6 |`, "A_B=1234568; CAS_COUNT=30; PWR_PKG_ENERGY=123.456Joules; printed CPI 1.2; elapsed 1.5; cpu 3"},
	{"likwid as CSV", "STRUCT,Info,3,,\nCPU clock:,2.5 GHz,,,\nTABLE,Group 1 Raw,CPI,1,\nEvent,Counter,Core 0,Core 1,\nA_B,PMC0,3,4,\n" +
		"TABLE,Group 1 Metric,CPI,1,\nMetric,Core 0,Core 1,,\nClock [MHz],2500,2500,,", "A_B=7"},
	{"likwid's sums alone", "A_B STAT   2.06153e+12\nCPI STAT    22.5519", "A_B=2061530000000; printed CPI 22.5519"},
	{"plain, with a header", "Run 3\nCOUNT;Event;note\n1.234.567;cycles;x\n;;\n1.234;L1 misses\n;A.B;gone", "cycles=1234567; L1 misses=1234; A.B not measured"},
	{"plain, with remarks", "Results of run 3\n\ncycles: 1,234\nbogus 5\nA.B = 2.5E+3\nC.D n/a\ntask-clock 1.250 ms\nTotal 3739\n",
		"cycles=1234; bogus=5; A.B=2500; C.D not measured; task-clock=1250000nanoseconds; cpu 0.00125"},
	{"empty cells at the end", "event,count,samples,sav\nA.B,4000,2,2000\nC.D,77,,\nE.F,6000,3,", "A.B=4000 2×2000×1; C.D=77; E.F=6000 3×0×1"},
	{"Markdown", "| event | count |\n|:--|--:|\n| cycles | 12,34,567 |", "cycles=1234567"},
	{"Markdown with emphasis", "| **Event** | **Count** |\n|---|--:|\n| `cycles` | 3,840,000 |\n| **instructions** | **5,268,000** |\n" +
		"| _A_B.C_ | *7* |\n| **`cs`** | __8__ |\n| **Total** | 9,108,015 |", "cycles=3840000; instructions=5268000; A_B.C=7; cs=8"},
	{"numbered rows under a header", ",event,count\n0,cycles,3840.0\n1,instructions,5268.0", "cycles=3840; instructions=5268"},
	{"plain, with what may follow a count", "cycles 12 # million\nbranches 2.5e3 (50%)\nddr/read/ 2.5 GiB\npower/energy-pkg/ 1.5",
		"cycles=12; branches=2500 @0.5; ddr/read/=2.5GiB; power/energy-pkg/=1.5"},
	{"plain, with words that scale nothing", "cycles 12 events\nbranches 7 (scaled)\ninstructions 9 Count", "cycles=12; branches=7; instructions=9"},
	{"units that scale nothing, and a mean", "event,count,unit\ncycles,3840.5,events\nbranches,7,count\ncs,2,-", "cycles=3840.5events; branches=7; cs=2-"},
	{"small means beside a large count", "event,count\ncontext-switches,12.4\ncycles,4000000000.4", "context-switches=12.4; cycles=4000000000.4"},
	{"times in words", "task-clock 1.5 seconds\ncpu-clock 1200 milliseconds", "task-clock=1500000000nanoseconds; cpu-clock=1200000000nanoseconds; cpu 1.5"},
	{"perf's metrics without their #", "4,000,000  cycles  3.2 GHz\n5,000,000  instructions  1.25  insn per cycle", "cycles=4000000; instructions=5000000"},
	{"perf -x without the column of units", "4000000,cycles,1000000,50.00", "cycles=4000000 @0.5"},
	{"perf -v -x with a warning", "cycles event is not supported by the kernel.\n7,,cs,1000,100.00,,", "cs=7"},
	{"aliases of one word", "LOADS 5000000 retired\nSTORES: 7", "LOADS=5000000; STORES=7"},
	{"a driver's unit of one letter", "350 M i915/actual-frequency/", "i915/actual-frequency/=350M"},
	{"perf with a letter for a cgroup", "Performance counter stats for 'x':\n 5      cycles     M", "cycles=5"},
	{"plain, with spreads", "cycles 4000 ± 2%\nbranches 5000 (+- 1%)\ninstructions 6000 ±4%", "cycles=4000 ±80; branches=5000 ±50; instructions=6000 ±240"},
	{"perf with a unit of its own and no title", "2.50 lines ddr/read/", "ddr/read/=2.5lines"},
	{"perf with a number for a cgroup", "Performance counter stats for 'x':\n 5      cycles     1000\n 6      cycles     1001", "cycles=11"},
	{"perf -j with the mean of runs", `{"counter-value" : "74.500000", "unit" : "", "event" : "cycles"}`, "cycles=74.5"},
}

func TestLayouts(t *testing.T) {
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for _, test := range layouts {
		wide, _ := utf16.String(test.text)
		for form, text := range map[string]string{
			"as is": test.text, "UTF-16": wide, "with a BOM and CRLF": "\ufeff" + strings.ReplaceAll(test.text, "\n", "\r\n"),
		} {
			table, err := Read(strings.NewReader(text))
			if err != nil {
				t.Errorf("%s, %s: %v", test.name, form, err)
			} else if got := digest(table); got != test.want {
				t.Errorf("%s, %s:\n got %s\nwant %s", test.name, form, got, test.want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "holds no counts",
		"Dear reader,\nthere is nothing.":  "holds no counts",
		"\x7fELF\x00\x00":                  "neither a profile nor text",
		"cycles 1.234":                     "line 1: 1.234 is ambiguous",
		"cycles;1,234\ncpu-clock;2,5":      "line 1: 1,234 is ambiguous",
		"cycles 5\nbranches 12x4":          `line 2: the count of branches is "12x4"`,
		"cycles 5\nbranches -7":            `line 2: the count of branches is "-7"`,
		"5 cycles\n1,23,4 branches":        `line 2: the count of branches is "1,23,4"`,
		"cycles 1e400":                     "not a number",
		"cycles 12 M":                      "has the suffix M",
		"cycles 5\ncycles 6":               "lines 1 and 2 give different counts",
		"cycles,1,234,567":                 "may separate columns or group digits",
		"event,count\ncycles,1,234":        "has 3 columns and its header 2",
		"event,count,samples,sav\nA.B,5,1": "has 3 columns and its header 4",
		"Event,Counter,Core 0\nA_B,PMC0,5\nA_B,PMC1,6":                        "keep one run, group or region",
		"CPU0;1.5;msec;cpu-clock;1;100.00\nCPU1;1.5;bytes;cpu-clock;1;100.00": `line 2: cpu-clock has the unit "bytes"`,
		"A.B 4000 2":                         "has 2 numbers",
		"1,205,GiB,ddr/read/,120,100,00":     "-x';'",
		`{"counter-value" : "5", "event" : `: "not the JSON that perf stat -j writes",
		strings.Repeat("Performance counter stats for 'x':\n5 cycles\n", 2): "line 3: a second result",
		strings.Repeat("x", maxName+1) + ".y 5":                             "longer than 512 bytes",
		strings.Repeat("x", maxLine+1):                                      "longer than 1 MiB",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got error %v, want %q", text, err, want)
		}
	}
}

func wantRefusal(t *testing.T, text, want string) {
	t.Helper()
	table, err := Read(strings.NewReader(text))
	if err == nil {
		t.Errorf("%q: read %s", text, digest(table))
	} else if !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got error %v, want %q", text, err, want)
	}
}

func TestTheNumberOfARowIsNotItsCount(t *testing.T) {
	for _, format := range []string{
		"%d. %s %d", "%d %s %d", "%d) %s %d", "%6d  %s  %d", "%d %s = %d", "%d %s (%d)", "%d %s %d 50%%", "%d %s %d million",
		"%d %s %d 2 2003", "%d,%s,%d,50.00", "%d %s 1.5 ms # %d", "%d,%s,%d", "%d;%s;%d", "%d\t%s\t%d", "| %d | %s | %d |", `"%d","%s","%d"`,
	} {
		text := fmt.Sprintf(format+"\n"+format, 1, "cycles", 3840000000, 2, "instructions", 5268000000)
		wantRefusal(t, text, "line 1: cycles has a number on each side")
	}
	wantRefusal(t, "Performance counter stats for 'x':\n1. cycles 3840", "line 2: cycles has a number on each side")
}

func TestAMultipleIsNotReadAsItsBareNumber(t *testing.T) {
	for _, word := range []string{
		"million", "thousand", "bn", "Mio.", "lakh", "x10^6", "×10⁶", "k", "万", "(millions)",
		"M", "Milliarden", "millones", "млн", "x1000", "(1e6)", "[G]", "1000s",
	} {
		for _, format := range []string{
			"branches 5\ncycles 12 %s", "branches,5\ncycles,12,%s", "branches: 5\ncycles: 12 %s (50%%)", "A.B 5\nC_D.E 12 %s",
			"event,count,unit\ncycles,12,%s", "event count\ncycles 12 %s", "| cs | 5 |\n| cycles | 12 %s |",
		} {
			wantRefusal(t, fmt.Sprintf(format, word), "line 2: ")
		}
		for _, format := range []string{"\n12 %s cycles", "\n12  %s  cycles", "Performance counter stats for 'x':\n12 %s cycles"} {
			wantRefusal(t, fmt.Sprintf(format, word), "line 2")
		}
	}
	for _, text := range []string{"cycles 3.4", "cycles;3,4", "3.4  cycles", "3.4,,cycles", "INST_RETIRED.ANY 1.25e1", "event,count\ncycles,3.4"} {
		wantRefusal(t, text, "no whole number")
	}
	wantRefusal(t, "task-clock 1200 ms\ncycles 3.4", "line 2: the count of cycles is 3.4")
	for _, text := range []string{
		"cycles 4 total (millions)", "cycles 4 (count in millions)", "cycles 4 cycles x1000", "cycles 4 times 10^9", "cycles 4 events (M)",
		"cycles 4 B", "4 cycles (millions)", "4,cycles,millions", "cycles,4,CPU cycles,M", "LOADS 12 million", "event,count\nLOADS,5 million",
		"event,count,scale\ncycles,4,million", "cycles 4\nAll counts are in millions.",
	} {
		wantRefusal(t, text, fmt.Sprint("line ", 1+strings.Count(text, "\n")))
	}
	for _, text := range []string{
		"event,count (millions)\ncycles,12", "Event  Count in 1000s\ncycles  12", "| Event | Value [M] |\n| cycles | 12 |",
		"| | Count, millions |\n|--|--|\n| cycles | 12 |", "| Metric | Baseline (x 1,000) |\n| cycles | 12 |", "event,count_millions\ncycles,12",
		"event,M\ncycles,12", "event,count M\ncycles,12", "Event,Counter,Millions\ncycles,PMC0,12", "In units of 1 million\nevent,count\ncycles,12",
	} {
		wantRefusal(t, text, "line 1 (")
	}
}

func TestTextWithNoSignOfAMultipleIsARemark(t *testing.T) {
	texts := []string{"cycles,4000,CPU cycles", "event,count (raw)\ncycles,4000", "event,count,variant,sd\ncycles,4000,B,1e3"}
	for _, remark := range []string{"user+kernel", "(2.5% of refs)", "<- high", "(run B)", "family", "in 1000 rounds", "(in K/sec)", "ok # 4 k"} {
		texts = append(texts, "cycles 4000 "+remark)
	}
	for _, title := range []string{
		"Event counts (run 3)", "Event counts in the main loop", "Total event count (all threads)",
		"Sorting 3 million rows", "Matrix of 1000 x 1000", "# millions of rows",
	} {
		texts = append(texts, title+"\ncycles 4000")
	}
	for _, text := range texts {
		table, err := Read(strings.NewReader(text))
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := digest(table); got != "cycles=4000" {
			t.Errorf("%q: read %s", text, got)
		}
	}
}

func TestARowInAnUnknownFormIsNamed(t *testing.T) {
	named := func(text string, line int) {
		table, err := Read(strings.NewReader(text))
		if want := fmt.Sprintf("cycles=5; branches=6; warning on [line %d]", line); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if digest(table) != want {
			t.Errorf("%q:\n got %s\nwant %s", text, digest(table), want)
		}
	}
	for _, row := range []string{
		"instructions=70", "instructions:70", "instructions:u=70", "instructions= 70", "- instructions 70", "* cache-misses: 70",
		"**instructions** **70**", "`instructions` 70", "~~instructions~~ 70", "instructions->70",
		"cpu/event=0xd1/=70", "sched:sched_switch=70", "rank zero has cache-misses=70", "stream.c 4 million",
	} {
		named(row+"\ncycles 5\nbranches 6", 1)
		named("cycles 5\nbranches 6\n"+row, 3)
	}
	for _, row := range []string{"mine=70", "mine: 70", "- mine 70", "mine 70 million"} {
		named("cycles 5\n"+row+"\nbranches 6", 2)
		named("event count\ncycles 5\n"+strings.TrimSuffix(row, " million")+"x\nbranches 6", 3)
	}
	named("| event | count |\n| cycles | 5 |\n| branches | 6 |\n| ~~cs~~ | ~~7~~ |", 4)
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimits(t *testing.T) {
	var many strings.Builder
	for i := range maxEvents + 1 {
		fmt.Fprintf(&many, "event.%d 1\n", i)
	}
	for want, r := range map[string]io.Reader{"64 MiB": endless{}, "4096 events": strings.NewReader(many.String())} {
		if _, err := Read(r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestLongTablesAreSummedAsTheyCome(t *testing.T) {
	const intervals = 5000
	s, readLine := &sheet{}, perfCSV{separator: ","}.read
	for i := range intervals {
		s.read(fmt.Sprintf("%d.000000000,CPU0,3,,cycles,1000,100.00,,", i), readLine)
		s.read(fmt.Sprintf("%d.000000000,CPU1,4,,cycles,1000,100.00,,", i), readLine)
	}
	if len(s.seen) > 2 || len(s.byKey) > 1 {
		t.Errorf("%d rows and %d tallies are kept", len(s.seen), len(s.byKey))
	}
	if table, err := s.table(); err != nil || table.Counts[0].Value != 7*intervals {
		t.Errorf("read %v, %v", table, err)
	}
}

func grouped(n uint64, mark string) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + mark + digits[i:]
	}
	return digits
}

// Whatever the grouping and the separator, a table gives its counts or says that it is ambiguous.
func TestGroupingNeverMisleads(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		mark := rapid.SampledFrom([]string{"", ",", ".", " ", "\u00a0", "\u202f", "'"}).Draw(t, "mark")
		format := rapid.SampledFrom([]string{
			"%s   %s", "%s\t%s", "%s;%s", `%s,"%s"`, "| %s | %s |", "%20[2]s      %[1]s", "%[2]s;;%[1]s;1000;100,00;;",
		}).Draw(t, "format")
		values := rapid.SliceOfN(rapid.Uint64Max(1<<53), 1, 5).Draw(t, "values")
		var text strings.Builder
		for i, value := range values {
			fmt.Fprintf(&text, format+"\n", fmt.Sprint("EVENT.N", i), grouped(value, mark))
		}
		table, err := Read(strings.NewReader(text.String()))
		if err != nil {
			if mark == "" || !strings.Contains(err.Error(), "ambiguous") {
				t.Fatalf("%v in\n%s", err, &text)
			}
			return
		}
		for i, value := range values {
			if len(table.Counts) != len(values) || table.Counts[i].Value != float64(value) {
				t.Fatalf("read %s from\n%s", digest(table), &text)
			}
		}
	})
}

// Run it with -fuzzminimizetime=0: by default, Go spends up to a minute on shortening each input that reaches new code.
func FuzzRead(f *testing.F) {
	for _, test := range layouts {
		f.Add(test.text[max(len(test.text)-2000, 0):])
	}
	files, _ := filepath.Glob(testenv.Root("testdata", "counts", "*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		f.Add(string(content))
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Read(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, c := range table.Counts {
			for _, v := range []float64{c.Value, c.Share, c.Spread, table.Elapsed, table.CPUTime} {
				if !(v >= 0) || math.IsInf(v, 0) || c.Name == "" {
					t.Fatalf("read %s", digest(table))
				}
			}
		}
	})
}
