package sums

import "github.com/hwprof/hwprof/internal/collect/unwind"

// A stackCache remembers the row in which each unwound stack was last counted.
// Every sample looks here, so a lookup must miss the CPU's cache only once: the
// table is open-addressed, and holds a hash in place of each stack. Even in a
// full table of one leaf, two stacks share a hash once in 30 million recordings.
type stackCache struct {
	slots []stackSlot
	used  int
}

type stackSlot struct {
	sum  uint64
	leaf uint32
	row  int32 // 1 + its index; 0 in a slot that is free, or was just given out
}

const (
	fewestSlots = 1 << 10
	// The stacks of ended processes stay until the cache is full, and it then starts again.
	mostSlots = 1 << 21
)

// slot returns a stack's slot, which is valid until the next call. The caller fills in a new one's row.
func (c *stackCache) slot(hash unwind.Hash) *stackSlot {
	if c.used >= len(c.slots)/2 {
		c.grow()
	}
	slot := c.probe(hash.Sum, hash.Leaf)
	if slot.row == 0 {
		slot.sum, slot.leaf = hash.Sum, hash.Leaf
		c.used++
	}
	return slot
}

func (c *stackCache) probe(sum uint64, leaf uint32) *stackSlot {
	for i := sum; ; i++ {
		slot := &c.slots[i&uint64(len(c.slots)-1)]
		if slot.row == 0 || slot.sum == sum && slot.leaf == leaf {
			return slot
		}
	}
}

func (c *stackCache) grow() {
	old := c.slots
	if len(old) == mostSlots {
		clear(old)
		c.used = 0
		return
	}
	c.slots = make([]stackSlot, max(2*len(old), fewestSlots))
	for _, slot := range old {
		if slot.row != 0 {
			*c.probe(slot.sum, slot.leaf) = slot
		}
	}
}
