package spe

// A Clock converts the count of the generic timer to the time of the kernel's
// records. Its fields are those of struct perf_event_mmap_page. The zero Clock is unknown.
type Clock struct {
	Shift, Mult, Zero uint64
	// Cycles and Mask undo the wrapping of a short counter. Mask is 0 for a long one.
	Cycles, Mask uint64
}

// Known reports whether the clock can convert.
func (c *Clock) Known() bool { return c.Mult != 0 }

func (c *Clock) time(count uint64) uint64 {
	if c.Mask != 0 {
		count = c.Cycles + (count-c.Cycles)&c.Mask
	}
	high, low := count>>c.Shift, count&(1<<c.Shift-1)
	return c.Zero + high*c.Mult + low*c.Mult>>c.Shift
}
