package record

// clockSkew is the most by which starting and reading descriptors one after
// another is taken to part their times. Multiplexing takes away far more.
const clockSkew = 1.001

// Scale returns the factor for the time that the attr spent off the counters:
// 1 unless it was multiplexed, and also 1 if it never ran.
func (c *Count) Scale() float64 {
	if scale := float64(c.Wanted) / float64(c.Running); c.Running > 0 && scale > clockSkew {
		return scale
	}
	return 1
}
