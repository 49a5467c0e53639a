package profile

import "hash/maphash"

// A stackCache remembers the row in which each raw stack was last counted, for
// each version of a process's code. Every sample looks here, so a lookup must
// miss the CPU's cache only once: the table is open-addressed, and holds a
// 64-bit hash and the leaf's low bits in place of each stack. Even in a full
// table of one leaf, two stacks share those once in 30 million recordings.
type stackCache struct {
	slots []stackSlot
	used  int
}

type stackSlot struct {
	hash  uint64
	check uint32
	row   int32 // 1 + its index; 0 in a slot that is free, or that slot has just given out
}

const (
	fewestSlots = 1 << 10
	// The stacks of ended processes stay until the cache is full, and it then starts again.
	mostSlots = 1 << 21
)

var hashSeed = maphash.MakeSeed()

// slot returns a stack's slot, which is valid until the next call. The caller fills in a new one's row.
func (c *stackCache) slot(version uint64, stack rawStack) *stackSlot {
	if c.used >= len(c.slots)/2 {
		c.grow()
	}
	const odd = 0x9e3779b97f4a7c15
	hash, check := maphash.Bytes(hashSeed, bytesOf(stack))+version*odd, uint32(stack[min(1, len(stack)-1)])
	slot := c.probe(hash, check)
	if slot.row == 0 {
		slot.hash, slot.check = hash, check
		c.used++
	}
	return slot
}

func (c *stackCache) probe(hash uint64, check uint32) *stackSlot {
	for i := hash; ; i++ {
		if slot := &c.slots[i&uint64(len(c.slots)-1)]; slot.row == 0 || slot.hash == hash && slot.check == check {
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
			*c.probe(slot.hash, slot.check) = slot
		}
	}
}
