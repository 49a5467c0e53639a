package catalog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hwprof/hwprof/internal/base/text"
)

// A field is a value of perf's JSON, where numbers are usually quoted.
type field string

func (f *field) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*f = field(strings.TrimSpace(text))
	return nil
}

func (f field) set() bool { return f != "" && f != "0" && f != "null" && f != "false" }

type jsonEvent struct {
	EventName, ArchStdEvent, MetricName, MetricExpr, Unit, BriefDescription field

	EventCode, UMask, UMaskExt, CounterMask, Invert, EdgeDetect, AnyThread, Equal field
	MSRIndex, MSRValue, Counter, SampleAfterValue                                 field
	PEBS, Precise, Errata, Deprecated                                             field
	DataLA                                                                        field `json:"Data_LA"`
}

// ErrNoEvents says that a file is JSON, but holds no core event.
var ErrNoEvents = errors.New(`it holds no core event; each needs at least {"EventName": "…", "EventCode": "0x…"}`)

// ArmEvents returns the events that a file may name with ArchStdEvent.
func ArmEvents() *Table { return CPU{Name: ArmStandard}.Table("") }

// ParseJSON reads the core events of a file in the form of perf's pmu-events,
// of Intel's perfmon repository or of Arm's telemetry specifications. Metrics and uncore events are skipped.
// standard resolves ArchStdEvent, and is nil for x86.
func ParseJSON(data []byte, standard *Table) ([]Event, error) {
	data = text.Decode(data)
	entries, err := jsonEvents(data)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if err != nil {
		return nil, ErrNoEvents
	}
	var events []Event
	for i, raw := range entries {
		unit := strings.ToLower(string(raw.Unit))
		if raw.MetricName != "" || raw.MetricExpr != "" || !slices.Contains(coreUnits, unit) {
			continue
		}
		e, err := raw.event(standard)
		if err != nil {
			return nil, fmt.Errorf("event %d (%.80s): %w", i+1, cmp.Or(raw.EventName, raw.ArchStdEvent, "no name"), err)
		}
		if unit != "cpu" {
			e.PMU = unit
		}
		events = append(events, e)
	}
	if len(events) == 0 {
		return nil, ErrNoEvents
	}
	if !slices.ContainsFunc(events, func(e Event) bool { return e.Unusable == nil }) {
		return nil, fmt.Errorf("event %.80s: %w", events[0].Name, events[0].Unusable)
	}
	return events, nil
}

var coreUnits = []string{"", "cpu", BigCores, SmallCores, LowPowerCores}

// jsonEvents finds the events in perf's list, in Intel's object with a list, or in Arm's with an object by name.
func jsonEvents(data []byte) (events []jsonEvent, err error) {
	isObject := func() bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) }
	if isObject() {
		var file struct{ Events json.RawMessage }
		if err := json.Unmarshal(data, &file); err != nil || file.Events == nil {
			return nil, err
		}
		data = file.Events
	}
	if !isObject() {
		err = json.Unmarshal(data, &events)
		return events, err
	}
	var byName map[string]struct{ Code, Title field }
	err = json.Unmarshal(data, &byName)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		e := byName[name]
		events = append(events, jsonEvent{EventName: field(name), EventCode: e.Code, BriefDescription: e.Title})
	}
	return events, err
}

func (raw jsonEvent) event(standard *Table) (Event, error) {
	var err error
	// number reads the first of a hexadecimal list: an offcore event has two equal codes.
	number := func(name string, f field, bits int) uint64 {
		text := strings.ToLower(string(cmp.Or(f, "0")))
		if strings.HasPrefix(text, "0x") {
			text, _, _ = strings.Cut(text, ",")
		}
		hex, isHex := strings.CutPrefix(text, "0x")
		n, bad := strconv.ParseUint(text, 10, bits)
		if isHex {
			n, bad = strconv.ParseUint(hex, 16, bits)
		}
		if bad != nil && err == nil {
			err = fmt.Errorf("%s is %.40q, which is not a number of at most %d bits, such as 1 or 0x1", name, f, bits)
		}
		return n
	}
	e := Event{
		Name:       string(raw.EventName),
		SAV:        number("SampleAfterValue", raw.SampleAfterValue, 40),
		Precise:    raw.PEBS.set() || raw.Precise.set() || raw.DataLA.set(),
		Address:    raw.DataLA.set(),
		Deprecated: raw.Deprecated.set(),
		FileFacts:  FileFacts{About: string(raw.BriefDescription), PreciseUnsaid: raw.PEBS == "" && raw.Precise == ""},
	}
	if raw.Errata.set() {
		e.Errata = errataIDs(string(raw.Errata))
	}
	e.Counters, e.Fixed = parseCounters(string(raw.Counter))
	if e.Counters == nil && !e.Fixed && raw.Counter != "" {
		return e, fmt.Errorf("its Counter is %.40q, which is not a list such as 0,1,2,3", raw.Counter)
	}
	switch {
	case standard != nil && raw.ArchStdEvent != "":
		known, ok := standard.Find(string(raw.ArchStdEvent))
		if !ok {
			return e, errors.New("the Arm architecture has no such event; give EventName and EventCode")
		}
		e.Name, e.Config = known.Name, known.Config
	case raw.EventCode == "" && raw.UMask == "" && !e.Fixed:
		return e, errors.New("it has no EventCode")
	case standard != nil:
		e.Config = number("EventCode", raw.EventCode, 16)
	default:
		code := number("EventCode", raw.EventCode, 12)
		e.Config = code&0xff | code>>8<<32 | number("UMask", raw.UMask, 8)<<8 | number("UMaskExt", raw.UMaskExt, 8)<<40
		if e.Fixed {
			e.Config = cmp.Or(fixedCodes[strings.ToUpper(e.Name)], e.Config)
		}
		e.Config |= number("EdgeDetect", raw.EdgeDetect, 1)<<18 | number("AnyThread", raw.AnyThread, 1)<<21 |
			number("Invert", raw.Invert, 1)<<23 | number("CounterMask", raw.CounterMask, 8)<<24 | number("Equal", raw.Equal, 1)<<36
		switch number("MSRIndex", raw.MSRIndex, 32) {
		case 0:
		case 0x1a6, 0x1a7, 0x3e0, 0x3e1, 0x3e2, 0x3e3, 0x3f6, 0x3f7: // offcore and off-module response, load latency, front end
			e.Config1 = number("MSRValue", raw.MSRValue, 64)
		default:
			e.Unusable = fmt.Errorf("the kernel cannot set the register of MSRIndex %.40q", raw.MSRIndex)
		}
	}
	if e.Name == "" || len(e.Name) > 200 || strings.ContainsFunc(e.Name, func(r rune) bool {
		return !unicode.IsGraphic(r) || strings.ContainsRune(" ,/\ufffd", r)
	}) {
		return e, errors.New("it needs an EventName of at most 200 printable characters, without spaces, commas or slashes")
	}
	return e, err
}

// fixedCodes are the codes by which the kernel knows Intel's fixed counters.
var fixedCodes = map[string]uint64{
	"INST_RETIRED.ANY":        0xc0,
	"CPU_CLK_UNHALTED.THREAD": 0x3c, "CPU_CLK_UNHALTED.CORE": 0x3c, "CPU_CLK_UNHALTED.THREAD_ANY": 0x3c,
	"CPU_CLK_UNHALTED.REF": 0x300,
	// Linux 6.12 has no pseudo-codes for these three: see intel_skt_event_constraints.
	"TOPDOWN_BAD_SPECULATION.ALL": 0x73, "TOPDOWN_FE_BOUND.ALL": 0x19c, "TOPDOWN_RETIRING.ALL": 0x2c2,
}

func parseCounters(list string) (counters []int, fixed bool) {
	if strings.Contains(strings.ToLower(list), "fixed") {
		return nil, true
	}
	for word := range strings.SplitSeq(list, ",") {
		n, err := strconv.ParseUint(strings.TrimSpace(word), 10, 8)
		switch {
		case err != nil:
		case n >= 32: // the kernel's numbering of the fixed counters
			return nil, true
		default:
			counters = append(counters, int(n))
		}
	}
	slices.Sort(counters)
	return slices.Compact(counters), false
}

// errataIDs keeps ids such as HSD29 or AC03_CPU_41 out of what may be prose.
func errataIDs(text string) []string {
	var ids []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if strings.ContainsAny(word, "0123456789") {
			ids = append(ids, word)
		}
	}
	return ids
}
