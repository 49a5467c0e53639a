package foreign

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/testkit/testenv/property"
)

// A perfLayout is a choice of perf stat's options. Its methods print as tools/perf/util/stat-display.c does.
type perfLayout struct {
	format, separator string // "text", "csv" or "json"
	decimal, grouping string
	runs              bool
	aggregate         string // JSON's key for the parts, or ""
}

// A perfRow is one count of a made-up result.
type perfRow struct {
	time, part, event, unit, cgroup string
	hundredths                      int64 // negative for <not counted>
	share                           int   // in percent
	twoMetrics                      bool
}

func (l perfLayout) fixed(whole int64, decimals string) string {
	return fmt.Sprint(whole) + l.decimal + decimals
}

func (l perfLayout) value(r perfRow) string {
	whole := fmt.Sprint(r.hundredths / 100)
	if l.format == "text" {
		whole = grouped(uint64(max(r.hundredths, 0)/100), l.grouping)
	}
	switch {
	case r.hundredths < 0:
		return "<not counted>"
	case l.format == "json":
		return fmt.Sprintf("%s%s%02d0000", whole, l.decimal, r.hundredths%100)
	case r.unit != "":
		return fmt.Sprintf("%s%s%02d", whole, l.decimal, r.hundredths%100)
	}
	return whole
}

func (l perfLayout) hasCPUCount() bool {
	return !slices.Contains([]string{"", "cpu", "thread"}, l.aggregate)
}

func (l perfLayout) text(r perfRow) []string {
	prefix := ""
	if r.time != "" && r.time != "summary" {
		prefix = fmt.Sprintf("%16s ", r.time)
	}
	switch {
	case l.hasCPUCount():
		prefix += fmt.Sprintf("%-18s %4d ", r.part, 2)
	case r.part != "":
		prefix += fmt.Sprintf("%20s    ", r.part)
	}
	lines := []string{fmt.Sprintf("%s%18s %-6s %-32s %-16s # %s CPUs utilized", prefix, l.value(r), r.unit, r.event, r.cgroup, l.fixed(0, "998"))}
	if r.twoMetrics {
		lines = append(lines, fmt.Sprintf("%s%49s # %s  stalled cycles per insn", prefix, "", l.fixed(0, "25")))
	}
	if l.runs {
		lines[len(lines)-1] += "  ( +-  " + l.fixed(1, "50") + "% )"
	}
	if r.share < 100 {
		lines[len(lines)-1] += "  (" + l.fixed(int64(r.share), "00") + "%)"
	}
	return lines
}

func (l perfLayout) csv(r perfRow) []string {
	prefix := slices.DeleteFunc([]string{r.time, r.part}, func(cell string) bool { return cell == "" })
	if l.hasCPUCount() {
		prefix = append(prefix, "2")
	}
	cells := append(slices.Clone(prefix), l.value(r), r.unit, r.event)
	if r.cgroup != "" {
		cells = append(cells, r.cgroup)
	}
	if l.runs {
		cells = append(cells, l.fixed(1, "50%"))
	}
	cells = append(cells, "1325579", l.fixed(int64(r.share), "00"), "0", "CPUs utilized")
	lines := []string{strings.Join(cells, l.separator)}
	if r.twoMetrics {
		lines = append(lines, strings.Join(append(prefix, "", "", "", "", "", "0", "stalled cycles per insn"), l.separator))
	}
	return lines
}

func (l perfLayout) json(r perfRow) []string {
	prefix := "{"
	if r.time != "" && r.time != "summary" {
		prefix += `"interval" : ` + r.time + ", "
	}
	if r.part != "" {
		prefix += `"` + l.aggregate + `" : "` + strings.TrimPrefix(r.part, "CPU") + `", `
	}
	line := prefix + `"counter-value" : "` + l.value(r) + `", "unit" : "` + r.unit + `", "event" : "` + r.event + `", `
	if r.cgroup != "" {
		line += `"cgroup" : "` + r.cgroup + `", `
	}
	if l.runs {
		line += `"variance" : ` + l.fixed(1, "50") + ", "
	}
	lines := []string{line + `"event-runtime" : 5, "pcnt-running" : ` + l.fixed(int64(r.share), "00") + `, "metric-value" : 0.5, "metric-unit" : "/sec"}`}
	if r.twoMetrics {
		lines[0] = strings.Replace(lines[0], "0.5,", "-nan,", 1)
		lines = append(lines, prefix+`"metric-value" : "0.25", "metric-unit" : "stalled cycles per insn"}`)
	}
	return lines
}

var perfParts = map[string][]string{
	"": {""}, "cpu": {"CPU0", "CPU17"}, "core": {"S0-D0-C0", "S0-D0-C1"}, "die": {"S0-D0", "S1-D0"}, "socket": {"S0", "S1"},
	"node": {"N0", "N1"}, "cache": {"S0-D0-L3-ID0", "S0-D0-L3-ID1"}, "cluster": {"S0-D0-CLS0", "S0-D0-CLS8"},
	"thread": {"GC Thread#0-101", "worker 3-102", "#1 a-2 5 cs-103", "a,b;c/d:e|f-104", `say "hi"\-105`, "kworker/0:1-106", "7 cs-107", "CPU0-108"},
}

// perfEvents gives the names that perf prints for an event, by the name of their sum.
var perfEvents = map[string][]string{
	"cycles:u": {"cycles:u"}, "r08d1": {"r08d1"}, "label": {"label"}, "9p:9p_client_req": {"9p:9p_client_req"},
	"cpu/event=0xd1,umask=8/k": {"cpu/event=0xd1,umask=8/k"}, "mem:0x10/8:w": {"mem:0x10/8:w"},
	"cpu_atom/instructions/": {"cpu_atom/instructions/"}, "armv8_pmuv3_1/cycles/": {"armv8_pmuv3_1/cycles/"},
	"task-clock": {"task-clock"}, "power/energy-pkg/": {"power/energy-pkg/"},
	"uncore_imc/clockticks/": {"uncore_imc_0/clockticks/", "uncore_imc_1/clockticks/"},
	"unc_m_cas_count.rd":     {"unc_m_cas_count.rd [uncore_imc_0]", "unc_m_cas_count.rd [uncore_imc_1]"},
}

// A perfResult is a made-up result with its right answer.
type perfResult struct {
	perfLayout
	lines      []string
	countLines []int            // indexes into lines
	hundredths map[string]int64 // for the events that were counted
	events     []string
}

func drawPerfResult(t *rapid.T) perfResult {
	pick := func(label string, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, label) }
	chance := func(label string) bool { return rapid.Bool().Draw(t, label) }
	locale := rapid.SampledFrom([][2]string{{".", ""}, {".", ","}, {",", "."}, {",", "\u202f"}, {".", "’"}}).Draw(t, "locale")
	result := perfResult{hundredths: map[string]int64{}, perfLayout: perfLayout{
		format: pick("format", "text", "csv", "json"), decimal: locale[0], grouping: locale[1], runs: chance("-r"),
		separator: pick("-x", ",", ";", "\t", "|", " ", "/", ":", "@", ", ", "::", "→"),
		aggregate: pick("parts", "", "cpu", "core", "die", "socket", "node", "cache", "cluster", "thread"),
	}}
	names := slices.Sorted(maps.Keys(perfEvents))
	result.events = rapid.SliceOfNDistinct(rapid.SampledFrom(names), 1, 4, rapid.ID).Draw(t, "events")
	cgroups, times := []string{""}, []string{""}
	// Where the separator also stands in names, nothing tells a cgroup from the event before it.
	if chance("-G") && (result.format != "csv" || !strings.Contains("/:", result.separator)) {
		cgroups = []string{"user.slice/user-1000", "/system.slice"}
	}
	if chance("-I") {
		times = []string{"0.100000000", "1.200000345"}
	}
	format := map[string]func(perfRow) []string{"text": result.text, "csv": result.csv, "json": result.json}[result.format]
	const title = " Performance counter stats for './app':"
	result.lines = []string{"step 1 took 12 ms", "# started on Mon Jan  1 10:00:00 2024", ""}
	switch {
	case result.format == "text" && len(times) > 1:
		result.lines = append(result.lines, "#           time             counts unit events")
	case result.format == "text":
		result.lines = append(result.lines, title, "")
	}
	var totals []perfRow
	for interval, time := range times {
		slot := 0
		for _, name := range result.events {
			for _, r := range perfRowsOf(name, result.aggregate, cgroups) {
				r.time, r.share, r.twoMetrics = time, rapid.SampledFrom([]int{100, 50, 7}).Draw(t, "share"), chance("metrics")
				r.hundredths = rapid.Int64Range(-1, 1e10).Draw(t, "count")
				if r.unit == "" {
					r.hundredths *= 100
				}
				if interval == 0 {
					totals = append(totals, r)
					totals[slot].time, totals[slot].hundredths = "summary", 0
				}
				if r.hundredths >= 0 {
					result.hundredths[name] += r.hundredths
					totals[slot].hundredths += r.hundredths
				}
				result.countLines = append(result.countLines, len(result.lines))
				result.lines = append(result.lines, format(r)...)
				slot++
			}
		}
	}
	if len(times) > 1 && chance("--summary") {
		if result.format == "text" && chance("title") {
			result.lines = append(result.lines, "", title, "")
		}
		for _, r := range totals {
			result.lines = append(result.lines, format(r)...)
		}
	}
	if result.format == "text" {
		result.lines = append(result.lines, "", "       "+result.fixed(1, "253000000")+" seconds time elapsed", "", "3 runs done")
	}
	return result
}

func perfRowsOf(name, aggregate string, cgroups []string) (rows []perfRow) {
	unit := map[string]string{"task-clock": "msec", "power/energy-pkg/": "Joules"}[name]
	for _, event := range perfEvents[name] {
		for _, cgroup := range cgroups {
			for _, part := range perfParts[aggregate] {
				rows = append(rows, perfRow{part: part, event: event, unit: unit, cgroup: cgroup})
			}
		}
	}
	return rows
}

// wrongCount describes the first way in which a table differs from the right answer.
func (p perfResult) wrongCount(table *counts.Table) string {
	if len(table.Counts) != len(p.events) {
		return fmt.Sprint("want the events ", p.events)
	}
	for i, c := range table.Counts {
		hundredths, counted := p.hundredths[p.events[i]]
		want := float64(hundredths) / 100
		if c.Unit == counts.Nanoseconds {
			want *= 1e6
		}
		if c.Name != p.events[i] || c.Measured != counted || differ(c.Value, want, 1e-12) {
			return fmt.Sprintf("want %s=%f", p.events[i], want)
		}
	}
	return ""
}

func TestEveryLayoutOfPerfStatIsSummed(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		result := drawPerfResult(t)
		text := strings.Join(result.lines, "\n")
		table, err := Read(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%v in\n%s", err, text)
		}
		if wrong := result.wrongCount(table); wrong != "" || len(table.Findings) > 0 {
			t.Fatalf("read %s, %s, from\n%s", digest(table), wrong, text)
		}
	})
}

// A count that is damaged, repeated or from another run is named by its line.
func TestNoLineOfPerfStatIsDroppedSilently(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		result := drawPerfResult(t)
		at := rapid.SampledFrom(result.countLines).Draw(t, "line")
		line, lines := result.lines[at], slices.Clone(result.lines)
		switch rapid.SampledFrom([]string{"damaged", "repeated", "appended"}).Draw(t, "change") {
		case "damaged":
			lines = slices.Insert(lines, at+1, strings.Replace(line, "<not counted>", "<not coun>", 1))
		case "repeated":
			lines = slices.Insert(lines, at+1, line)
		default:
			lines = append(lines, result.lines...)
		}
		text := strings.Join(lines, "\n")
		if strings.Count(text, "<not counted>") >= len(result.countLines) || lines[min(at+1, len(lines)-1)] == line && strings.Contains(line, "<not") {
			t.Skip("no count is added")
		}
		table, err := Read(strings.NewReader(text))
		switch {
		case err != nil && !strings.Contains(err.Error(), "line "):
			t.Fatalf("%v in\n%s", err, text)
		case err == nil && !strings.Contains(digest(table), " on [line "):
			t.Fatalf("read %s from\n%s", digest(table), text)
		}
	})
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	const title = "Performance counter stats for 'x':\n"
	for text, want := range map[string]string{
		title + "900  dsb\n600  dsb\n300  dsb":                       "dsb=900; warning on [line 2 line 3 line 4]",
		title + "100  cs (50.00%)\n101  cs (50.00%)":                 "cs=100 @0.5; note on [line 2 line 3]",
		title + "5  cycles\n6  branches 7  instructions\ndone1  cs":  "cycles=5; warning on [line 3 line 4]",
		"9  instructions\n" + title + "5  cycles":                    "cycles=5; warning on [line 1]",
		"9,,cs,/,1,100.00\n5,,cs,a,1,100.00\n2,,cs,a/b,1,100.00":     "cs=9; note on [line 2 line 3]",
		"5,,cs,1,100.00,,\ndone7,,label,1,100.00,,\n1,2,3\n8,,cyc":   "cs=5; warning on [line 2 line 4]",
		"1.000000000,5,,cs,1,100.00\nsummary,9,,cs,1,100.00":         "cs=5; warning on [line 2]; elapsed 1",
		"cycles 5\nL1 misses 7\nbranches 6\ninstructions\nPage 2 of": "cycles=5; branches=6; warning on [line 2 line 4]",
		"cycles 5\nbranches 6 instructions 7":                        "cycles=5; warning on [line 2]",
		"event,count\ncycles,5\nmine,12x4\n,7\nbranches,6\n,18":      "cycles=5; branches=6; warning on [line 3 line 4]",
		"cycles,5\nevent,count,count\nbranches,6,7":                  "branches=6; warning on [line 1 line 2]",

		"# started on Mon\n5,,cs,1,100.00\n# started on Tue\n6,,faults,1,100.00":          "cs=5; faults=6",
		"# started on Mon\n5,,cs,1,100.00\n# started on Tue\n6,,cs,1,100.00":              "line 4: a second run",
		"0: " + title + "0:   5  cycles\n0:   7  instructions":                            `line 2 ("0: 5 cycles") is no row of perf stat`,
		"cs: 5 91 91\ncs: 0: 5 91 91\n5,,cs,91,100.00,,":                                  "cs=5",
		"5,,cs,91,100.00,,\n,91,100.00,,,,TopdownL1 (cpu_core)\n,,,,36.0,%  tma_retiring": "cs=5",
		title + "1,200 rpm  fan1\n7.50 MB/s drm-copy\n2,048 MiB  drm-total":               "fan1=1200rpm; drm-copy=7.5MB/s; drm-total=2048MiB",
		title + "2,50 Joules power/energy-pkg/\n1.200 rpm  fan1":                          "power/energy-pkg/=2.5Joules; fan1=1200rpm",
		title + "  GHz   insn per cycle\n  3.1   1.20":                                    "without --metric-only",
		"socket,cpus,GHz,insn per cycle,\nS0,2,3.1,1.20,":                                 "without --metric-only",
	} {
		table, err := Read(strings.NewReader(text))
		if err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
		if err == nil && digest(table) != want {
			t.Errorf("%q:\n got %s\nwant %s", text, digest(table), want)
		}
	}
}
