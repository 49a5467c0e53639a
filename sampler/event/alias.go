package event

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/internal/machine/eventname"
	"github.com/hwprof/hwprof/sampler/record"
)

// An alias is a name that means the same on every CPU.
type alias struct {
	name, about string
	// precise lists the events that count just this, and rough those that come
	// close. Of each list, the first that a CPU has is taken. FAMILY&MASK is
	// those unit masks of an AMD event together.
	precise, rough string
	generic        string
	exact          bool           // the generic event counts just this
	outcome        record.Outcome // what an IBS or SPE sample must show to count for it
	closest        string         // aliases to offer where a CPU lacks it
}

const (
	loadLatency = "LOAD_LATENCY"
	latencyOver = loadLatency + "_GT_"
)

var aliases = [...]alias{
	{name: "CYCLES", about: "core cycles while not halted", generic: "cycles", exact: true},
	{name: "REF_CYCLES", about: "cycles at the fixed reference rate while not halted", generic: "ref-cycles", exact: true, closest: "CYCLES"},
	{name: "INSTRUCTIONS", about: "instructions retired", precise: "INST_RETIRED.PREC_DIST", generic: "instructions", exact: true},
	{name: "BRANCHES", about: "branches retired", outcome: record.BranchOp, generic: "branches", exact: true,
		precise: "BR_INST_RETIRED.ALL_BRANCHES_PEBS BR_INST_RETIRED.ALL_BRANCHES", rough: "ex_ret_brn BR_RETIRED"},
	{name: "BRANCH_MISS", about: "mispredicted branches", outcome: record.BranchMiss, generic: "branch-misses", exact: true,
		precise: "BR_MISP_RETIRED.ALL_BRANCHES_PEBS BR_MISP_RETIRED.ALL_BRANCHES BR_INST_RETIRED.MISPRED", rough: "ex_ret_brn_misp BR_MIS_PRED_RETIRED"},
	{name: "LOADS", about: "loads retired", outcome: record.Load, generic: "L1-dcache-loads",
		precise: "MEM_INST_RETIRED.ALL_LOADS MEM_UOPS_RETIRED.ALL_LOADS MEM_INST_RETIRED.LOADS", rough: "ls_dispatch.ld_dispatch ls_dispatch.pure_ld LD_SPEC"},
	{name: "STORES", about: "stores retired", outcome: record.Store, generic: "L1-dcache-stores",
		precise: "MEM_INST_RETIRED.ALL_STORES MEM_UOPS_RETIRED.ALL_STORES MEM_INST_RETIRED.STORES", rough: "ls_dispatch.store_dispatch ls_dispatch.pure_st ST_SPEC"},
	{name: "L1_HIT", about: "loads that hit the level 1 data cache", outcome: record.L1Hit, closest: "LOADS L1_MISS",
		precise: "MEM_LOAD_RETIRED.L1_HIT MEM_LOAD_UOPS_RETIRED.L1_HIT MEM_LOAD_RETIRED.L1D_HIT"},
	{name: "L1_MISS", about: "loads that missed the level 1 data cache", outcome: record.L1Miss, generic: "L1-dcache-load-misses", closest: "L2_HIT L3_HIT L3_MISS",
		precise: "MEM_LOAD_RETIRED.L1_MISS MEM_LOAD_UOPS_RETIRED.L1_MISS MEM_UOPS_RETIRED.L1_MISS_LOADS",
		rough:   "ls_dmnd_fills_from_sys.all ls_dmnd_fills_from_sys&ff ls_refills_from_sys&ff L1D_CACHE_REFILL_RD L1D_CACHE_REFILL"},
	{name: "L2_HIT", about: "loads that missed level 1 and hit the level 2 cache", outcome: record.L2Hit, closest: "L1_MISS L2_MISS",
		precise: "MEM_LOAD_RETIRED.L2_HIT MEM_LOAD_UOPS_RETIRED.L2_HIT MEM_UOPS_RETIRED.L2_HIT_LOADS",
		rough:   "MEM_LOAD_RETIRED.L2_HIT_LOCAL ls_dmnd_fills_from_sys&01 ls_refills_from_sys&01"},
	{name: "L2_MISS", about: "loads that missed the level 2 cache", outcome: record.L2Miss, closest: "L3_HIT L3_MISS L1_MISS",
		precise: "MEM_LOAD_RETIRED.L2_MISS MEM_LOAD_UOPS_RETIRED.L2_MISS MEM_UOPS_RETIRED.L2_MISS_LOADS",
		rough:   "ls_dmnd_fills_from_sys&fe ls_refills_from_sys&fe L2D_CACHE_REFILL_RD L2D_CACHE_REFILL L2_READ_MISS L2_CACHE_MISS.DATA"},
	{name: "L3_HIT", about: "loads that missed level 2 and hit the level 3 cache", outcome: record.L3Hit, closest: "L2_MISS L3_MISS",
		precise: "MEM_LOAD_RETIRED.L3_HIT MEM_LOAD_UOPS_RETIRED.L3_HIT MEM_LOAD_UOPS_RETIRED.LLC_HIT",
		rough:   "MEM_LOAD_RETIRED.LLC_UNSHARED_HIT MEM_LOAD_L2_MISS_RETIRED.L3_HIT_SAME_CBB ls_dmnd_fills_from_sys&02 ls_refills_from_sys&02"},
	{name: "L3_MISS", about: "loads that missed the last-level cache", outcome: record.L3Miss, generic: "LLC-load-misses", closest: "L2_MISS L1_MISS",
		precise: "MEM_LOAD_RETIRED.L3_MISS MEM_LOAD_UOPS_RETIRED.L3_MISS MEM_LOAD_UOPS_RETIRED.LLC_MISS MEM_LOAD_UOPS_MISC_RETIRED.LLC_MISS " +
			"MEM_LOAD_RETIRED.LLC_MISS MEM_LOAD_UOPS_RETIRED.DRAM_HIT MEM_LOAD_UOPS_L3_MISS_RETIRED.ALL MEM_LOAD_L2_MISS_RETIRED.L3_MISS",
		rough: "ls_dmnd_fills_from_sys&fc ls_refills_from_sys&fc LL_CACHE_MISS_RD"},
	{name: "DTLB_MISS", about: "loads that missed every level of the data TLB", outcome: record.DTLBMiss, generic: "dTLB-load-misses",
		precise: "MEM_INST_RETIRED.STLB_MISS_LOADS MEM_UOPS_RETIRED.STLB_MISS_LOADS MEM_UOPS_RETIRED.DTLB_MISS_LOADS MEM_LOAD_RETIRED.DTLB_MISS",
		rough:   "ls_l1_d_tlb_miss.all_l2_miss ls_l1_d_tlb_miss.l2_miss_all l2_dtlb_misses DTLB_WALK"},
	{name: "ITLB_MISS", about: "instructions whose fetch missed the instruction TLB", outcome: record.ITLBMiss, generic: "iTLB-load-misses",
		precise: "FRONTEND_RETIRED.ITLB_MISS ITLB_MISS_RETIRED", rough: "ITLB_WALK"},
	{name: "ICACHE_MISS", about: "instructions whose fetch missed the level 1 instruction cache", outcome: record.ICacheMiss, generic: "L1-icache-load-misses",
		precise: "FRONTEND_RETIRED.L1I_MISS FRONTEND_RETIRED.ICACHE", rough: "ic_tag_hit_miss.instruction_cache_miss L1I_CACHE_REFILL"},
	{name: loadLatency, about: "sampled loads, each with its latency, data source and address; also LOAD_LATENCY_GT_N",
		outcome: record.Load | record.Timed, closest: "L1_MISS L3_MISS"},
}

// roughMeanings says what the stand-ins count, by the start of their names.
var roughMeanings = [...][2]string{
	{"ls_dispatch.", "operations sent to the load-store unit, on wrong paths too"},
	{"ls_dmnd_fills", "lines brought into the level 1 data cache on demand, for stores and wrong paths too"},
	{"ls_refills", "lines brought into the level 1 data cache on demand, for stores and wrong paths too"},
	{"ls_l1_d_tlb_miss", "page walks for loads and stores, on wrong paths too"},
	{"l2_dtlb_misses", "page walks for loads and stores, on wrong paths too"},
	{"LD_SPEC", "loads executed, on wrong paths too"},
	{"ST_SPEC", "stores executed, on wrong paths too"},
	{"L1D_CACHE_REFILL_RD", "lines refilled, on wrong paths too"},
	{"L1D_CACHE_REFILL", "lines refilled, for stores and on wrong paths too"},
	{"L2D_CACHE_REFILL", "lines refilled, on wrong paths too"},
	{"LL_CACHE_MISS_RD", "reads that missed the last level, on wrong paths too"},
	{"DTLB_WALK", "page walks for loads and stores, on wrong paths too"},
	{"ITLB_WALK", "page walks for instruction fetches, on wrong paths too"},
	{"L1I_CACHE_REFILL", "lines refilled, on wrong paths too"},
	{"ic_tag_hit_miss", "fetches that missed, on wrong paths too"},
	{"MEM_LOAD_RETIRED.LLC_UNSHARED_HIT", "only the hits on lines that no other core holds"},
	{"MEM_LOAD_RETIRED.L2_HIT_LOCAL", "only the hits in the core's own slice of a shared level 2 cache"},
	{"MEM_LOAD_L2_MISS_RETIRED.L3_HIT_SAME_CBB", "only the hits on the core's own die"},
	{"L2_", "requests that missed, not loads retired"},
}

// roughMeaning says what a stand-in counts, or "" if it counts just what its alias says.
func roughMeaning(name string) string {
	for _, pair := range roughMeanings {
		if strings.HasPrefix(strings.ToLower(name), strings.ToLower(pair[0])) {
			return pair[1]
		}
	}
	return ""
}

func findAlias(name string) *alias {
	name = eventname.Alias(name)
	if _, ok := threshold(name); ok {
		name = loadLatency
	}
	for i := range aliases {
		if aliases[i].name == name {
			return &aliases[i]
		}
	}
	return nil
}

// aliasFor is findAlias, except that perf's own spelling of cycles, instructions,
// branches or ref-cycles means perf's generic event.
func aliasFor(written string) *alias {
	if g, ok := findGeneric(written); ok && written == g.name() {
		return nil
	}
	return findAlias(written)
}

func (c *core) byAlias(a *alias, written string, use purpose) (draftAttr, bool) {
	if a.name == loadLatency {
		return c.loadLatency(strings.ToUpper(written))
	}
	return c.alias(a, use)
}

func (m *Machine) resolveAlias(a *alias, written string, use purpose) (resolution, error) {
	name := strings.ReplaceAll(strings.ToUpper(written), "-", "_")
	t := m.onCores(func(c *core) (draftAttr, bool) { return c.byAlias(a, name, use) })
	t.name, t.about, t.alias = name, a.about, a
	if len(t.drafts) > 0 {
		return t, nil
	}
	// IBS can stand in for an event that the counters lack. When sampling, toIBS decides that by the modifiers.
	if a.outcome != 0 && m.device("ibs_op") != nil && use != counting && m.beyondIBS(a) == nil {
		t.drafts, t.lacking = []draftAttr{m.ibsDraft(a)}, nil
		return t, nil
	}
	if use != counting && m.speTells(a) {
		t.drafts, t.lacking = m.speStream().drafts, nil
		return t, nil
	}
	if use != naming && !m.HasCounters() {
		return t, ErrNoCounters
	}
	if a.name == loadLatency && m.Arch == "arm64" && m.spe() == nil {
		return t, fmt.Errorf("only SPE times loads on Arm, and %w; %s", errNoSPE, m.closest(a))
	}
	if a.name == loadLatency && m.cores[0].hasGenericDriver() {
		return t, m.olderKernel("cannot set the threshold of load latency")
	}
	if a.outcome != 0 && m.Vendor == AMD && m.device("ibs_op") == nil && m.HasCounters() {
		return t, fmt.Errorf("only IBS tells this, and %w; %s", m.noIBS(), m.closest(a))
	}
	if m.Name == "" && m.CPU != "" {
		return t, fmt.Errorf("the catalog lacks %s, so no event is known for this; give the CPU's table with --events FILE, or else %s", m.CPU, m.closest(a))
	}
	return t, fmt.Errorf("%s has no counter for this; %s", m.title(), m.closest(a))
}

func (m *Machine) closest(a *alias) string {
	var names []string
	for name := range strings.FieldsSeq(a.closest) {
		if m.hasCounterFor(name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "hwprof list shows what it has"
	}
	return "the closest is " + strings.Join(names, " or ")
}

// hasCounterFor reports whether the first type of core can count the alias of that name.
func (m *Machine) hasCounterFor(name string) bool {
	a := findAlias(name)
	if a == nil {
		return false
	}
	s, ok := m.cores[0].alias(a, counting)
	return ok && m.unsupported(s) == nil
}

// alias picks the event for an alias: a precise one, then the CPU's nearest,
// then the kernel's generic one.
func (c *core) alias(a *alias, use purpose) (draftAttr, bool) {
	if s, ok := c.vendor(a.name); ok && strings.EqualFold(s.Event, a.name) {
		return s, true // a user's file may define the alias itself
	}
	for name := range strings.FieldsSeq(a.precise) {
		if s, ok := c.vendor(name); ok && !c.betterAsGeneric(s, use) {
			return s, true
		}
	}
	if a.name == "L3_MISS" && c.WithoutL3 {
		s, ok := c.alias(findAlias("L2_MISS"), use)
		s.rough = "loads that missed level 2, the last cache that these cores have"
		return s, ok
	}
	g, hasGeneric := findGeneric(a.generic)
	// Outside Neoverse, Arm's tables list events that a core may leave out, and the kernel knows which.
	if !hasGeneric || !c.CycleCounter || c.Neoverse {
		if s, ok := c.nearest(a); ok {
			return s, true
		}
	}
	if !hasGeneric {
		return draftAttr{}, false
	}
	s, ok := c.generic(g)
	if !a.exact {
		s.rough = g.about + " as the kernel defines them"
		e, known := c.table().ByCode(c.code(s), 0)
		if known && c.code(s) != 0 && !strings.HasPrefix(g.names, "LLC") {
			s.rough += " (" + e.Name + ")"
		}
		s.rough += ", and may include wrong paths and prefetches"
	}
	return s, ok
}

// nearest returns the first of an alias's rough events that the core has. Where a hypervisor hides some
// events, one that sysfs vouches for goes before one that may silently count nothing.
func (c *core) nearest(a *alias) (draftAttr, bool) {
	var found []draftAttr
	for name := range strings.FieldsSeq(a.rough) {
		if s, ok := c.union(name); ok && c.implements(s) {
			s.rough = roughMeaning(name)
			found = append(found, s)
		}
	}
	if len(found) == 0 {
		return draftAttr{}, false
	}
	vouched := slices.IndexFunc(found, func(s draftAttr) bool { return !c.mayBeHidden(s) })
	return found[max(vouched, 0)], true
}

// betterAsGeneric reports whether to pass over a PEBS-only variant of an event, such as INST_RETIRED.PREC_DIST,
// because PEBS is not needed or not there, or the variant has limits that the plain event lacks.
func (c *core) betterAsGeneric(s draftAttr, use purpose) bool {
	if s.Event == "INST_RETIRED.PREC_DIST" {
		return use != sampling || c.AllPrecise || c.MaxPrecise < 3 || c.maxPrecise() == 0 || c.InstructionStep > 1
	}
	// A hypervisor that hides PEBS hides MSR_PEBS_FRONTEND too, which config1 selects. The kernel then says ENXIO.
	if s.Config1 != 0 && c.maxPrecise() == 0 {
		return true
	}
	return strings.HasSuffix(s.Event, "_PEBS") && (use != sampling || c.maxPrecise() == 0)
}

// union resolves an event's name, or FAMILY&MASK: several unit masks of one AMD event, counted together.
func (c *core) union(name string) (draftAttr, bool) {
	family, hex, ok := strings.Cut(name, "&")
	if !ok {
		if s, ok := c.vendor(name); ok {
			return s, true
		}
		// Some of Arm's tables leave the architecture's events to sysfs.
		s := c.draft("", 0)
		ok := c.named(&s, name)
		return s, ok
	}
	mask, _ := strconv.ParseUint(hex, 16, 8)
	var parts []catalog.Event
	for _, e := range c.table().Events() {
		umask := e.Config >> 8 & 0xff
		if strings.HasPrefix(e.Name, family+".") && bits.OnesCount64(umask) == 1 && umask&mask != 0 {
			parts = append(parts, e)
		}
	}
	slices.SortFunc(parts, func(a, b catalog.Event) int { return cmp.Compare(a.Config, b.Config) })
	s := c.draft("", 0)
	var names []string
	for _, e := range parts {
		s.Config |= e.Config
		names = append(names, strings.TrimPrefix(e.Name, family+"."))
	}
	s.Event, s.sav = family+"."+strings.Join(names, "+"), guessSAV(family)
	return s, len(parts) > 0
}
