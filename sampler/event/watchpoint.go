package event

import (
	"errors"
	"fmt"
	"strings"
)

// The bits of perf_event_attr.bp_type.
const (
	watchRead = 1 << iota
	watchWrite
	watchExecute
)

// watchpoint resolves mem:ADDRESS[/LENGTH][:ACCESS].
func (m *Machine) watchpoint(name string) (target, error) {
	name = strings.ToLower(name)
	place, access, _ := strings.Cut(strings.TrimPrefix(name, "mem:"), ":")
	addressText, lengthText, hasLength := strings.Cut(place, "/")
	address, err := parseNumber(addressText)
	if err != nil {
		return target{}, errors.New("a watchpoint is mem:0xADDRESS/LENGTH:ACCESS, such as mem:0x404028/8:w; nm shows a variable's address")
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
	if hasLength {
		length, _ = parseNumber(lengthText)
	}
	switch {
	case length != 1 && length != 2 && length != 4 && length != 8:
		return target{}, errors.New("a watchpoint's length is 1, 2, 4 or 8 bytes")
	case kind > watchExecute:
		return target{}, errors.New("one watchpoint cannot watch both code and data; use x alone, or r, w or rw")
	case kind == watchExecute && length != usual:
		return target{}, errors.New("a watchpoint on code has no length; leave it out")
	case kind == watchRead && m.Arch == "amd64":
		return target{}, errors.New("x86 cannot watch reads alone; use rw, and subtract a second watchpoint with w")
	case kind != watchExecute && address%length != 0:
		return target{}, fmt.Errorf("the address is not a multiple of the length %d; watch %#x, or fewer bytes", length, address-address%length)
	}
	attr := Attr{Event: name, PMU: "breakpoint", Type: typeBreakpoint, Config1: address, Config2: length, BreakpointType: kind}
	return target{name: name, about: "accesses to one address, caught by a debug register", sources: []source{{Attr: attr, sav: trapSAV}}}, nil
}
