package sums

// A stackCache remembers the row in which each unwound stack was last counted.
// Every sample looks here, so a lookup must miss the CPU's cache only once: the
// table is open-addressed, and holds a 64-bit hash in place of each stack. Even
// in a full table, two stacks share a hash once in 30 million recordings.
type stackCache struct {
	slots []stackSlot
	used  int
}

type stackSlot struct {
	hash   uint64
	row    int32 // 1 + its index; 0 in a slot that is free, or was just given out
	labels int32 // those of the row
}

const (
	fewestSlots = 1 << 10
	// The stacks of ended processes stay until the cache is full, and it then starts again.
	mostSlots = 1 << 21
)

// slot returns a stack's slot, which is valid until the next call. The caller fills in a new one's row.
func (c *stackCache) slot(hash uint64) *stackSlot {
	if c.used >= len(c.slots)/2 {
		c.grow()
	}
	slot := c.probe(hash)
	if slot.row == 0 {
		slot.hash = hash
		c.used++
	}
	return slot
}

// rowOf returns the row in which a stack was last counted, if that has these labels.
func (c *stackCache) rowOf(hash uint64, labels int32) (row int32, ok bool) {
	if len(c.slots) == 0 {
		return 0, false
	}
	slot := c.probe(hash)
	return slot.row - 1, slot.row != 0 && slot.labels == labels
}

func (c *stackCache) probe(hash uint64) *stackSlot {
	for i := hash; ; i++ {
		slot := &c.slots[i&uint64(len(c.slots)-1)]
		if slot.row == 0 || slot.hash == hash {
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
			*c.probe(slot.hash) = slot
		}
	}
}
