package profile

import "math/bits"

// A stackCache remembers the number of each raw stack, for each version of a
// process's code. Every sample looks here, so it is an open-addressed table
// over one slice, which misses the CPU's cache half as often as a Go map.
type stackCache struct {
	slots []uint32 // indexes into entries; 0 for none
	// entries holds, for each stack: its version, its number<<32 | its length, and its words.
	entries []uint64
	used    int
}

const (
	entryHeader = 2
	fewestSlots = 1 << 10
	// The stacks of ended processes stay until the cache is full, and it then starts again.
	mostEntryWords = 4 << 20
)

// slot returns where a stack is, or else where it belongs.
func (c *stackCache) slot(version uint64, stack rawStack) *uint32 {
	const odd = 0x9e3779b97f4a7c15
	hash := version
	for _, word := range stack {
		hash = bits.RotateLeft64(hash, 23) ^ word*odd
	}
	high, low := bits.Mul64(hash, odd)
probe:
	for i := high ^ low; ; i++ {
		slot := &c.slots[i&uint64(len(c.slots)-1)]
		if *slot == 0 {
			return slot
		}
		entry := c.entries[*slot:]
		if entry[0] != version || int(uint32(entry[1])) != len(stack) {
			continue
		}
		for j, word := range entry[entryHeader:][:len(stack)] {
			if word != stack[j] {
				continue probe
			}
		}
		return slot
	}
}

func (c *stackCache) get(version uint64, stack rawStack) (id int32, ok bool) {
	if c.used == 0 {
		return 0, false
	}
	at := *c.slot(version, stack)
	return int32(c.entries[at+1] >> 32), at != 0
}

// put adds a stack that get did not find.
func (c *stackCache) put(version uint64, stack rawStack, id int32) {
	switch {
	case c.used == 0 || len(c.entries) > mostEntryWords:
		*c = stackCache{slots: make([]uint32, fewestSlots), entries: append(c.entries[:0], 0, 0)}
	case c.used >= len(c.slots)/2:
		old := c.slots
		c.slots = make([]uint32, 2*len(old))
		for _, at := range old {
			if entry := c.entries[at:]; at != 0 {
				*c.slot(entry[0], entry[entryHeader:][:uint32(entry[1])]) = at
			}
		}
	}
	*c.slot(version, stack) = uint32(len(c.entries))
	c.entries = append(append(c.entries, version, uint64(id)<<32|uint64(len(stack))), stack...)
	c.used++
}
