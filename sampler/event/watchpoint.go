package event

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// The bits of perf_event_attr.bp_type.
const (
	watchRead = 1 << iota
	watchWrite
	watchExecute
)

// watchedPlace matches PLACE[+OFFSET][/LENGTH][:ACCESS].
var watchedPlace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.*?)(?:\+(\d\w*))?(?:/(\d\w*))?(?::([rwxRWX]+))?$`)
})

// watchpoint resolves mem:PLACE[+OFFSET][/LENGTH][:ACCESS], where PLACE is an address or a variable.
func (m *Machine) watchpoint(name string) (resolution, error) {
	errForm := errors.New("a watchpoint is mem:VARIABLE:ACCESS or mem:0xADDRESS/LENGTH:ACCESS, such as mem:counter:w")
	parts := watchedPlace().FindStringSubmatch(name[len("mem:"):])
	if parts == nil || parts[1] == "" {
		return resolution{}, errForm
	}
	variable, lengthText, access := parts[1], parts[3], strings.ToLower(parts[4])
	name = "mem:" + strings.TrimSuffix(parts[0], parts[4]) + access
	address, err := parseNumber(cmp.Or(parts[2], "0"))
	if err != nil {
		return resolution{}, errForm
	}
	if strings.ContainsAny(variable[:1], digits+"-") {
		start, err := parseNumber(variable)
		if err != nil {
			return resolution{}, errForm
		}
		name, variable, address = strings.ToLower(name), "", start+address
	}
	var kind uint32
	for bit, letter := range "rwx" {
		if strings.ContainsRune(access, letter) {
			kind |= 1 << bit
		}
	}
	if kind == 0 {
		kind = watchRead | watchWrite
	}
	length := uint64(4)
	if kind == watchExecute && m.Arch != "arm64" {
		length = 8
	}
	usual := length
	if lengthText != "" {
		length, _ = parseNumber(lengthText)
	}
	switch {
	case length != 1 && length != 2 && length != 4 && length != 8:
		return resolution{}, errors.New("a watchpoint's length is 1, 2, 4 or 8 bytes")
	case kind > watchExecute:
		return resolution{}, errors.New("one watchpoint cannot watch both code and data; use x alone, or r, w or rw")
	case kind == watchExecute && length != usual:
		return resolution{}, errors.New("a watchpoint on code has no length; leave it out")
	case kind == watchRead && m.Arch == "amd64":
		return resolution{}, errors.New("x86 cannot watch reads alone; use rw, and subtract a second watchpoint with w")
	case kind != watchExecute && variable == "" && address%length != 0:
		return resolution{}, fmt.Errorf("the address is not a multiple of the length %d; watch %#x, or fewer bytes", length, address-address%length)
	}
	if variable != "" && lengthText == "" && kind != watchExecute {
		length = 0
	}
	attr := Attr{
		Event: name, PMU: "breakpoint", Type: typeBreakpoint, Config1: address, Config2: length, BreakpointType: kind, Variable: variable,
	}
	about := "accesses to one address, caught by a debug register"
	return resolution{name: name, about: about, drafts: []draftAttr{{Attr: attr, sav: trapSAV}}}, nil
}
