package perfdata

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/sampler/event"
)

// A name is one of perf's event names without what only steers sampling.
type name struct {
	base  string // such as "cycles" or "cpu/event=0xd1,umask=0x8/"
	scope string // the privilege letters that were given, such as "u"
}

func (n name) String() string {
	if n.scope == "" {
		return n.base
	}
	return n.base + ":" + n.scope
}

// isCode reports whether the name is a raw code, such as r8d1 or cpu/event=0xd1/.
func (n name) isCode() bool {
	hex, isRaw := strings.CutPrefix(n.base, "r")
	_, err := strconv.ParseUint(hex, 16, 64)
	return isRaw && err == nil || strings.Contains(n.base, "=")
}

// onPMU narrows the name to one type of core.
func (n name) onPMU(pmu string) name {
	return name{pmu + "/" + strings.TrimSuffix(strings.TrimPrefix(n.base, "cpu/"), "/") + "/", n.scope}
}

// steeringTerms say how to sample, not what to count. The last are libpfm4's.
var steeringTerms = strings.Fields(`period freq time call-graph stack-size max-stack branch_type nr
	inherit no-inherit overwrite no-overwrite aux-output aux-sample-size percore metric-id
	precise pinned excl mh mg`)

func steers(term string) bool {
	key, _, _ := strings.Cut(term, "=")
	return term == "" || slices.Contains(steeringTerms, key)
}

// isModifiers reports whether word is a run of perf's modifier letters.
func isModifiers(word string) bool { return strings.Trim(word, "ukhIGHpPSDWebR") == "" }

// parseName reads the forms NAME[:MOD], NAME/TERMS/[MOD] and PMU/TERMS/[MOD].
func parseName(perfName string) name {
	var n name
	if strings.HasPrefix(perfName, "mem:") { // a watchpoint's slash and letters are its own
		n.base = perfName
		return n
	}
	head, rest, _ := strings.Cut(perfName, "/")
	terms, modifiers, hasTerms := strings.Cut(rest, "/")
	if !hasTerms {
		n.base = n.cutModifiers(perfName)
		return n
	}
	n.addScope(modifiers)
	kept := slices.DeleteFunc(strings.Split(n.cutModifiers(terms), ","), steers)
	switch {
	case len(kept) == 0:
		n.base = head
	case isCorePMU(head) && len(kept) == 1 && !strings.Contains(kept[0], "="):
		n.base = kept[0]
	case isCorePMU(head):
		n.base = "cpu/" + strings.Join(kept, ",") + "/"
	default:
		n.base = head + "/" + strings.Join(kept, ",") + "/"
	}
	return n
}

// cutModifiers removes the words after colons that are not part of a name.
func (n *name) cutModifiers(text string) string {
	words := strings.Split(text, ":")
	kept := words[:1]
	for _, word := range words[1:] {
		if isModifiers(word) {
			n.addScope(word)
		} else if !steers(word) {
			kept = append(kept, word)
		}
	}
	return strings.Join(kept, ":")
}

func (n *name) addScope(modifiers string) {
	given := n.scope + modifiers
	n.scope = ""
	for _, letter := range []string{"u", "k", "h"} {
		if strings.Contains(given, letter) {
			n.scope += letter
		}
	}
}

func isCorePMU(pmu string) bool { return pmu == "cpu" || coreType(pmu) != "" }

// coreType returns "core" or "atom" for the PMUs of a hybrid Intel CPU.
func coreType(pmu string) string {
	switch pmu {
	case "cpu_core", "cpu_atom", "cpu_lowpower":
		return strings.TrimPrefix(pmu, "cpu_")
	}
	return ""
}

// nameFromAttr names an event whose name the file lacks.
func nameFromAttr(a *attr, pmu string) name {
	var n name
	switch a.flags & (bitExcludeUser | bitExcludeKernel) {
	case bitExcludeKernel:
		n.scope = "u"
	case bitExcludeUser:
		n.scope = "k"
	}
	switch n.base = event.GenericName(a.kind, a.config); {
	case n.base != "":
	case a.kind == pmuBreakpoint:
		n.base = fmt.Sprintf("mem:%#x", a.config1)
	case a.kind == pmuTracepoint:
		n.base = fmt.Sprintf("tracepoint-%d", a.config)
	case a.kind == pmuRaw || isCorePMU(pmu):
		n.base = fmt.Sprintf("r%x", a.config)
	case pmu != "":
		n.base = fmt.Sprintf("%s/config=%#x/", pmu, a.config)
	default:
		n.base = fmt.Sprintf("type%d/config=%#x/", a.kind, a.config)
	}
	return n
}
