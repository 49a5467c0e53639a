// Package eventname takes apart the event names that perf, libpfm4, VTune,
// likwid and hwprof print. It reads their form alone: which event a name stands
// for on a machine is for sampler/event to say.
package eventname

import (
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/schema"
)

// A Name is a printed event name, less what only steers sampling.
type Name struct {
	// PMU is the word before the slashes, as in cpu_core/cycles/, or in the
	// brackets of "cycles [cpu_core]". It is empty when the name gives none.
	PMU string
	// Event is such as "cycles", "sched:sched_switch" or "mem:0x1000/8:w". It is
	// empty for a code such as cpu/event=0xd1/.
	Event string
	// Terms are the settings that change what is counted, such as cmask=1.
	Terms []string
	Label string // the text of name=

	User, Kernel, Hypervisor bool // the modifiers u, k and h
	Guest, Host              bool // G and H
	// RetireLatency is perf's R, with which the figure is a mean time and no count.
	RetireLatency bool
	Simulated     bool
}

// Parse reads NAME[:MOD]…, NAME/TERMS/[MOD] and PMU/TERMS/[MOD]. What it does
// not recognise stays in Event or Terms, so it cannot fail.
func Parse(printed string) Name {
	var n Name
	printed = n.cutSimulated(strings.TrimSpace(printed))
	if name, pmu, ok := strings.Cut(printed, " ["); ok && strings.HasSuffix(pmu, "]") {
		printed, n.PMU = name, strings.TrimSuffix(pmu, "]")
	}
	if IsWatchpoint(printed) {
		watchpoint, rest := CutWatchpoint(printed)
		n.Event = watchpoint
		n.addModifiers(strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune(":/,", r) }))
		return n
	}
	parts := Split(printed, '/')
	if len(parts) != 3 {
		n.addEvent(printed)
		return n
	}
	head := parts[0]
	for _, term := range Split(parts[1], ',') {
		if n.Event == "" && namesEvent(term) {
			n.addEvent(term)
		} else {
			n.addTerm(term)
		}
	}
	_, isRaw := RawCode(n.Event)
	switch {
	case n.Event == "" && len(n.Terms) == 0: // page-faults/period=100/
		n.addEvent(head)
	case n.Event != "" && len(n.Terms) == 0 && (head == "software" || head == "tool") && !isRaw:
		// These PMUs add nothing to the names of their events. A code without its PMU would be one of the cores'.
	default:
		n.PMU = head
	}
	n.addModifiers(Split(parts[2], ':'))
	return n
}

func (n *Name) cutSimulated(text string) string {
	stem := len(text) - len(schema.SimulatedSuffix)
	if stem <= 0 || !strings.EqualFold(text[stem:], schema.SimulatedSuffix) {
		return text
	}
	n.Simulated = true
	return text[:stem]
}

// addEvent reads NAME[:MOD]…, where NAME may be a tracepoint's SYSTEM:NAME.
func (n *Name) addEvent(text string) {
	words := Split(text, ':')
	n.Event, words = n.cutSimulated(words[0]), words[1:]
	if len(words) > 0 && namesEvent(words[0]) && !isModifier(words[0]) {
		n.Event, words = n.Event+":"+words[0], words[1:]
	}
	n.addModifiers(words)
}

func (n *Name) addModifiers(words []string) {
	for _, word := range words {
		letters, ok := modifierLetters(word)
		if !ok {
			n.addTerm(word)
			continue
		}
		n.User = n.User || strings.Contains(letters, "u")
		n.Kernel = n.Kernel || strings.Contains(letters, "k")
		n.Hypervisor = n.Hypervisor || strings.Contains(letters, "h")
		n.Guest = n.Guest || strings.Contains(letters, "G")
		n.Host = n.Host || strings.Contains(letters, "H")
		n.RetireLatency = n.RetireLatency || strings.Contains(letters, "R")
	}
}

func (n *Name) addTerm(term string) {
	key, value, _ := strings.Cut(term, "=")
	switch {
	case strings.EqualFold(key, "name"):
		n.Label = strings.Trim(value, "'")
	case term != "" && !Steers(key):
		n.Terms = append(n.Terms, term)
	}
}

// Levels returns the privilege letters that the name gives, in the order "ukh".
func (n Name) Levels() string {
	levels := ""
	if n.User {
		levels += "u"
	}
	if n.Kernel {
		levels += "k"
	}
	if n.Hypervisor {
		levels += "h"
	}
	return levels
}

// Scope is Levels, and then G for a count of guests alone.
func (n Name) Scope() string {
	if n.Guest && !n.Host {
		return n.Levels() + "G"
	}
	return n.Levels()
}

// CoreType returns the PMU where it may cover only one type of a CPU's cores, and else "".
func (n Name) CoreType() string {
	pmu := strings.ToLower(n.PMU)
	if pmu != "cpu" && IsCorePMU(pmu) {
		return pmu
	}
	return ""
}

// Base returns what is counted, without privilege levels or the type of core:
// "cycles" for cpu_core/cycles/u, and "cpu/event=0xd1/" for cpu_atom/event=0xd1/.
func (n Name) Base() string {
	switch {
	case n.PMU != "" && !IsCorePMU(n.PMU):
		return n.OnPMU(n.PMU)
	case n.PMU != "" && (n.Event == "" || slices.ContainsFunc(n.Terms, needsSlashes)):
		return n.OnPMU("cpu")
	case n.RetireLatency:
		return strings.Join(slices.Concat([]string{n.Event}, n.Terms, []string{"R"}), ":")
	}
	return strings.Join(append([]string{n.Event}, n.Terms...), ":")
}

// OnPMU returns the event as PMU/EVENT,TERMS/, without privilege levels.
func (n Name) OnPMU(pmu string) string {
	terms := n.Terms
	if n.Event != "" {
		terms = append([]string{n.Event}, terms...)
	}
	if n.RetireLatency {
		return pmu + "/" + strings.Join(terms, ",") + "/R"
	}
	return pmu + "/" + strings.Join(terms, ",") + "/"
}

// String returns the name in one spelling, so that equal names compare equal
// with strings.EqualFold. The label is left out.
func (n Name) String() string {
	text, letters := n.Base(), n.Scope()
	if n.CoreType() != "" {
		text = n.OnPMU(n.CoreType())
	}
	if letters != "" && !strings.HasSuffix(text, "/") {
		text += ":"
	}
	text += letters
	if n.Simulated {
		text += schema.SimulatedSuffix
	}
	return text
}

// An UnknownError says that a machine has no event of some name.
type UnknownError struct {
	Message string
	Nearest []string // the known names that are spelt most like it
}

func (e *UnknownError) Error() string { return e.Message }

// A Refusal says why events cannot be measured. Its Cause leaves out their names, so that events can be grouped by it.
type Refusal struct {
	Subject string
	Cause   error
}

func (r *Refusal) Error() string { return r.Subject + ": " + r.Cause.Error() }
func (r *Refusal) Unwrap() error { return r.Cause }
