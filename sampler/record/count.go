package record

// clockSkew bounds how far Wanted can exceed Running merely because descriptors are started and read one after
// another. Multiplexing gives a far larger ratio.
const clockSkew = 1.001

// Scale returns the factor for the time that the attr spent off the counters:
// 1 unless it was multiplexed, and also 1 if it never ran.
func (c *Count) Scale() float64 {
	scale := float64(c.Wanted) / float64(c.Running)
	if c.Running > 0 && scale > clockSkew {
		return scale
	}
	return 1
}
