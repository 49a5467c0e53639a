package event

// From Ice Lake on, the kernel reads the topdown-* events out of one register, MSR_PERF_METRICS, which belongs to
// the slots counter. They must follow slots in one group.

const slotsCode = 0x400

// slotMetrics are the parts of that register, in its order.
var slotMetrics = [...]string{
	"topdown-retiring", "topdown-bad-spec", "topdown-fe-bound", "topdown-be-bound",
	"topdown-heavy-ops", "topdown-br-mispredict", "topdown-fetch-lat", "topdown-mem-bound",
}

func (s draftAttr) isSlotMetric() bool {
	return s.core != nil && s.core.events["slots"] != "" && s.Type == s.core.typ && s.Config&^0x700 == 0x8000
}

type slotGroup struct {
	leader  *draftAttr // nil when the user asked for slots, which is then the first member
	members []int
}

func (p *planner) slotGroups() []slotGroup {
	var groups []slotGroup
	for _, c := range p.cores {
		var g slotGroup
		slots := -1
		for i, s := range p.streams {
			switch {
			case s.core != c:
			case s.isSlotMetric():
				g.members = append(g.members, i)
			case s.Type == c.typ && s.Config == slotsCode && slots < 0:
				slots = i
			}
		}
		switch {
		case len(g.members) == 0:
			continue
		case slots >= 0:
			g.members = append([]int{slots}, g.members...)
		default:
			first, leader := p.streams[g.members[0]], c.draft("slots", slotsCode)
			leader.Name, leader.User, leader.Kernel, leader.Auxiliary, leader.Fixed = first.Name, first.User, first.Kernel, true, true
			g.leader = &leader
		}
		groups = append(groups, g)
	}
	return groups
}
