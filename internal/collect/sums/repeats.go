package sums

import (
	"math/bits"

	"github.com/hwprof/hwprof/sampler/record"
)

// A repeatTable counts the samples that are just like an earlier one. SPE gives
// a hundred times the samples of a counter, each for several events, but with
// no call stack, so most repeat. Like stackCache, it compares only their hashes.
type repeatTable struct {
	slots   []repeatSlot
	repeats []repeat
	rows    []int32 // of all repeats, one after another
}

type repeatSlot struct {
	hash    uint64
	repeat  uint16 // 1 + its index; 0 in a free slot
	hasRows bool   // here, so that most samples need not load their repeat
	samples uint32
}

// A repeat stands for a set of equal samples: what each of them adds, and to which rows.
type repeat struct {
	period, latency uint64
	first, end      int32 // in repeatTable.rows
}

// repeatSlots is as many as repeatSlot.repeat can number.
const repeatSlots = 1 << 16

func mix(hash, word uint64) uint64 {
	const golden, other = 0x9e3779b97f4a7c15, 0xd6e8feb86659fd93
	high, low := bits.Mul64(hash^word^other, golden)
	return high ^ low
}

// hashSample covers all that a stackless sample's rows and their sums depend on.
func (c *Collector) hashSample(s *record.Sample) uint64 {
	ctx, pair := c.contextOf(s), func(high, low int32) uint64 { return uint64(high)<<32 | uint64(uint32(low)) }
	hash := mix(mix(0, s.IP), ctx.space.Version<<8|uint64(s.Mode))
	hash = mix(mix(hash, pair(ctx.thread, c.dataLabel(ctx, s.Addr))), pair(int32(s.Attr), int32(s.Outcome)))
	hash = mix(mix(hash, s.DataSource), s.Period)
	if s.Outcome&record.Timed != 0 {
		hash = mix(hash, s.Latency)
	}
	if c.opts.CPU {
		hash = mix(hash, uint64(s.CPU))
	}
	if c.opts.Timeline > 0 {
		hash = mix(hash, c.stepOf(s))
	}
	return hash
}

// sumRepeating resolves and sums a sample of SPE, or only counts it if one like it has come before.
func (c *Collector) sumRepeating(s *record.Sample) {
	t := &c.repeats
	if t.slots == nil {
		t.slots = make([]repeatSlot, repeatSlots)
	}
	hash := c.hashSample(s)
	i := hash % repeatSlots
	for t.slots[i].repeat != 0 && t.slots[i].hash != hash {
		i = (i + 1) % repeatSlots
	}
	slot := &t.slots[i]
	if slot.repeat == 0 {
		added := c.newRepeat(s)
		t.repeats = append(t.repeats, added)
		*slot = repeatSlot{hash: hash, repeat: uint16(len(t.repeats)), hasRows: added.first < added.end}
	} else {
		c.sums.Attrs[s.Attr].addSamples(s, 1)
	}
	slot.samples++
	if slot.hasRows && s.Addr != 0 {
		c.observeRepeat(s, &t.repeats[slot.repeat-1])
	}
	if len(t.repeats) > repeatSlots*3/4 || slot.samples == 1<<32-1 {
		t.flush(&c.sums.rows)
	}
}

// newRepeat finds the rows of a sample.
func (c *Collector) newRepeat(s *record.Sample) repeat {
	t, r := &c.repeats, &c.resolved
	first := len(t.rows)
	if c.resolve(s, r) {
		for _, event := range c.eventsOf[s.Attr] {
			if wants(&c.plan.Events[event], &r.Op) {
				t.rows = append(t.rows, c.rowOf(r.stackHash(), r.Stack, r.Space, c.labelsOf(r, event)))
			}
		}
	}
	return repeat{s.Period, r.Op.Latency, int32(first), int32(len(t.rows))}
}

// flush adds the samples to their rows, and empties the table.
func (t *repeatTable) flush(rows *rowTable) {
	for _, slot := range t.slots {
		if slot.repeat == 0 {
			continue
		}
		same := &t.repeats[slot.repeat-1]
		for _, row := range t.rows[same.first:same.end] {
			rows.count(row, uint64(slot.samples), same.period, same.latency)
		}
	}
	clear(t.slots)
	t.repeats, t.rows = t.repeats[:0], t.rows[:0]
}
