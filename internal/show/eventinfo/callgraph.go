package eventinfo

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hwprof/hwprof/sampler/event"
)

// NoCallGraph is the value of --call-graph that collects no stacks.
const NoCallGraph = "none"

// CheckCallGraph refuses for a dry run the call graphs that a real one is sure to refuse.
func CheckCallGraph(m *event.Machine, plan *event.Plan, callGraph string) error {
	isSoftware := func(a event.Attr) bool { return !a.Hardware }
	switch {
	case !slices.Contains([]string{"auto", "fp", "dwarf", "lbr", NoCallGraph}, callGraph):
		return fmt.Errorf("unknown call graph %q; use auto, fp, dwarf, lbr or none", callGraph)
	case callGraph == "lbr" && (m.Vendor != event.Intel || slices.ContainsFunc(plan.Attrs, isSoftware)):
		return errors.New("LBR call stacks need a hardware event on an Intel CPU from Haswell on; use --call-graph fp or dwarf")
	}
	return nil
}
