package eventname

import (
	"slices"
	"strconv"
	"strings"
)

// Letters are perf's event modifiers (modifier_event in tools/perf/util/parse-events.l).
const Letters = "ukhpPGHSDIWebRX"

// IsLetters reports whether word is a run of perf's modifiers, such as "upp".
// hwprof also takes U and K.
func IsLetters(word string) bool { return word != "" && strings.Trim(word, Letters+"UK") == "" }

// modifierLetters returns the letters of perf that a modifier stands for.
func modifierLetters(word string) (letters string, ok bool) {
	switch strings.ToLower(word) {
	case "usr", "user", "u=1": // VTune's and libpfm4's
		return "u", true
	case "sup", "os", "k=1":
		return "k", true
	case "u=0", "k=0":
		return "", true
	}
	if IsLetters(word) {
		return strings.NewReplacer("U", "u", "K", "k").Replace(word), true
	}
	// likwid appends the counter that it used.
	counter := strings.TrimRight(word, "0123456789")
	return "", counter != word && (counter == "PMC" || counter == "FIXC")
}

func isModifier(word string) bool {
	_, ok := modifierLetters(word)
	return ok
}

// steeringTerms are hwprof's, then perf's, then libpfm4's.
var steeringTerms = strings.Fields(`sa ops
	period freq time call-graph stack-size max-stack branch_type nr inherit no-inherit overwrite no-overwrite
	aux-output aux-action aux-sample-size percore metric-id ratio-to-prev
	precise pinned excl mh mg`)

// Steers reports whether the term of that name says how to sample, not what to count.
func Steers(key string) bool { return slices.Contains(steeringTerms, strings.ToLower(key)) }

// flagTerms are the one-bit fields of core PMUs, which may stand without a value.
var flagTerms = []string{"inv", "edge", "any", "pc", "eq", "in_tx", "in_tx_cp", "long", "rdpmc"}

func namesEvent(term string) bool {
	word, _, _ := strings.Cut(term, ":")
	return word != "" && !strings.Contains(word, "=") && !Steers(word) && !slices.Contains(flagTerms, strings.ToLower(word))
}

// RawCode reads perf's r08d1 or r0x2.
func RawCode(word string) (config uint64, ok bool) {
	hex, ok := strings.CutPrefix(strings.ToLower(word), "r")
	config, err := strconv.ParseUint(strings.TrimPrefix(hex, "0x"), 16, 64)
	return config, ok && err == nil
}

// needsSlashes reports whether a term is none of hwprof's modifiers, which can follow a colon.
func needsSlashes(term string) bool {
	key, _, _ := strings.Cut(strings.ToLower(term), "=")
	return key != "cmask" && key != "inv" && key != "edge" && key != "ldlat"
}

// IsCorePMU reports whether the kernel gives that name to the PMU of a CPU's cores.
func IsCorePMU(pmu string) bool {
	pmu = strings.ToLower(pmu)
	switch pmu {
	case "cpu", "cpu_core", "cpu_atom", "cpu_lowpower":
		return true
	}
	// See drivers/perf/arm_pmuv3.c and apple_m1_cpu_pmu.c.
	return strings.HasPrefix(pmu, "armv") || strings.HasPrefix(pmu, "apple_") && strings.HasSuffix(pmu, "_pmu")
}

// Split cuts text at each separator that is not inside a quoted value, as in name='a,b'.
func Split(text string, separator byte) []string {
	var parts []string
	start := 0
	for i := 0; i < len(text); i++ {
		if text[i] == separator {
			parts, start = append(parts, text[start:i]), i+1
		}
		i += QuotedLength(text[i:])
	}
	return append(parts, text[start:])
}

// QuotedLength returns the length of 'VALUE' if text starts with ='VALUE', and else 0.
func QuotedLength(text string) int {
	value, ok := strings.CutPrefix(text, "='")
	end := -1
	if ok {
		end = strings.IndexByte(value, '\'')
	}
	if end < 0 {
		return 0
	}
	return end + len("''")
}

// IsWatchpoint reports whether a name starts with "mem:".
func IsWatchpoint(name string) bool { return len(name) >= 4 && strings.EqualFold(name[:4], "mem:") }

// CutWatchpoint cuts mem:PLACE[/LENGTH][:ACCESS] from the terms and modifiers
// that follow it. PLACE is an address or a variable, which may hold "::" (C++,
// Rust) or slashes (the path of a Go package).
func CutWatchpoint(name string) (watchpoint, rest string) {
	end := len("mem:")
	for end < len(name) {
		if strings.HasPrefix(name[end:], "::") {
			end += 2
		} else if name[end] != ':' && !startsTerms(name[end:]) {
			end++
		} else {
			break
		}
	}
	if after, ok := strings.CutPrefix(name[end:], ":"); ok {
		access := after[:len(after)-len(strings.TrimLeft(after, "rwxRWX"))]
		if access != "" && (access == after || strings.ContainsAny(after[len(access):][:1], ":/")) {
			end += 1 + len(access)
		}
	}
	return name[:end], name[end:]
}

// startsTerms reports whether text starts with a list such as /period=100/.
func startsTerms(text string) bool {
	if text[0] != '/' {
		return false
	}
	list, _, closed := strings.Cut(text[1:], "/")
	key, _, hasValue := strings.Cut(list, "=")
	return closed && (list == "" || hasValue && !strings.Contains(key, ":"))
}
