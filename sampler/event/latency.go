package event

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/machine/catalog"
	"github.com/hwprof/hwprof/sampler/record"
)

// Intel's load latency facility counts the tracked loads that take longer than a threshold.
const (
	minThreshold   = 3
	maxThreshold   = 0xffff
	usualThreshold = 30 // beyond a level 2 hit
	latencyLeader  = "mem-loads-aux"
)

// threshold reads the N of LOAD_LATENCY_GT_N.
func threshold(name string) (uint64, bool) {
	text, ok := strings.CutPrefix(name, latencyOver)
	n, err := strconv.ParseUint(text, 10, 32)
	return n, ok && err == nil && n > 0
}

func (s draftAttr) isLoadLatency() bool {
	return s.core != nil && s.core.LatencyEvent != 0 && s.Type == s.core.typ && s.Config == s.core.LatencyEvent
}

func (c *core) loadLatency(name string) (draftAttr, bool) {
	s := c.draft("", c.LatencyEvent)
	s.Config1 = usualThreshold
	if n, ok := threshold(name); ok {
		s.Config1 = n
	}
	return c.nameThreshold(s), c.LatencyEvent != 0
}

// nameThreshold names a load latency event by its threshold, as Intel's tables would.
func (c *core) nameThreshold(s draftAttr) draftAttr {
	s.Event = "mem-loads" + numbered("ldlat", s.Config1)
	events := c.table().Events()
	i := slices.IndexFunc(events, func(e catalog.Event) bool {
		return e.Config == s.Config && e.Config1 >= minThreshold
	})
	if i >= 0 {
		c.describe(&s, events[i])
		s.Event = strings.TrimRight(events[i].Name, digits) + strconv.FormatUint(s.Config1, 10)
	}
	return s
}

// steerLatency makes the attr of a load latency event.
func steerLatency(s *draftAttr, spec Spec) error {
	if s.Config1 == 0 {
		s.Config1 = usualThreshold
		*s = s.core.nameThreshold(*s)
	}
	// Darkmont's table has an event with a threshold of 1, for every tracked load.
	isVendors := s.Config1 == s.entry.Config1
	switch {
	case s.Config1 < minThreshold && !isVendors || s.Config1 > maxThreshold:
		return fmt.Errorf("the latency threshold is from %d to %d cycles", minThreshold, maxThreshold)
	case s.core.maxPrecise() == 0:
		return errors.New("load latency needs PEBS, which this machine lacks, as most virtual machines do; L1_MISS works without it")
	case spec.Precise == 3 && s.core.SlotMetrics > 4:
		return errors.New("ppp needs counter 0, which cannot measure load latency on this core; use pp")
	}
	s.Ops, s.MinPrecise = record.OpMemory, max(s.MinPrecise, 1)
	s.Precise = max(s.Precise, min(2, s.core.maxPrecise()))
	// One load is tracked at a time, so the threshold bounds the rate.
	s.sav = max(600_000/s.Config1, 11)
	return nil
}

// leader returns the event that must lead a load latency event's group on some cores.
func (s draftAttr) leader() (draftAttr, bool) {
	if !s.isLoadLatency() {
		return draftAttr{}, false
	}
	aux := s.core.draft("", 0)
	aux.Name, aux.Auxiliary, aux.User, aux.Kernel, aux.Counters = s.Name, true, s.User, s.Kernel, []int{0, 1, 2, 3}
	ok := s.core.named(&aux, latencyLeader)
	return aux, ok
}

// noteLatency says once which loads the latency events stand for.
func (p *planner) noteLatency() {
	var names, thresholds []string
	for i, e := range p.events {
		if e.Latency {
			names = append(names, e.Name)
			thresholds = append(thresholds, fmt.Sprint(p.streams[e.Attrs[0]].thresholds[i]))
		}
	}
	subject := strings.Join(names, ", ")
	switch {
	case names == nil:
	case p.spe() != nil:
		p.note(rule.LoadLatency, subject+": SPE times a load from dispatch to completion, so a latency includes the wait for the load's address", names...)
	case p.Vendor == AMD:
		p.note(rule.LoadLatency, subject+": IBS times only the loads that miss the level 1 cache, so its latencies do not compare with Intel's", names...)
	default:
		p.note(rule.LoadLatency, fmt.Sprintf("%s: Intel tracks a random subset of loads, so this counts the tracked loads that took over %s cycles, "+
			"and does not compare with other load events; its means and shares hold", subject, strings.Join(thresholds, " and over ")), names...)
	}
}

// yieldToLatency makes the other events imprecise, on a core that allows no other PEBS event beside load latency.
func (p *planner) yieldToLatency() error {
	i := slices.IndexFunc(p.streams, func(s *stream) bool { return s.isLoadLatency() && s.core.LatencyAlone })
	for _, s := range p.streams {
		if i < 0 || s == p.streams[i] || s.Precise == 0 {
			continue
		}
		cause := fmt.Sprintf("%s allows no other precise event beside %s", p.streams[i].core.Title, p.streams[i].Name)
		if s.MinPrecise > 0 {
			return fmt.Errorf("%s: %s; record them in two runs", s.Name, cause)
		}
		s.Precise, s.Ops = 0, record.OpNone
		p.note(rule.NotPrecise, fmt.Sprintf("%s, so the samples of %s may lie a few instructions late", cause, s.Name), s.Name)
	}
	return nil
}
