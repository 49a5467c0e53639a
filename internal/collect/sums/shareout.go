package sums

// shareOut shares hidden events among stops, by their length × the rate of their code.
//
// A steady event, such as cycles, has one rate in all code. For another, the
// samples before a stop tell the time for each event, but that includes the cost
// of the samples, which the code did not pay during the stop. The cost is taken
// to be the same for all code, and is the one at which the shares add up.
func shareOut(hidden float64, stops []stopTally, steady bool) []float64 {
	var all stopTally
	var slowest float64 // nanoseconds for each event
	for _, s := range stops {
		all = stopTally{all.nanoseconds + s.nanoseconds, all.events + s.events, all.timed + s.timed}
		if s.events > 0 {
			slowest = max(slowest, s.timed/s.events)
		}
	}
	shares := make([]float64, len(stops))
	if hidden == 0 || all.nanoseconds == 0 {
		return shares
	}
	sharesAt := func(cost float64) (total float64) {
		for i, s := range stops {
			perEvent := all.nanoseconds / hidden
			if !steady && s.events > 0 {
				// The cost varies a little with the stack, so a tenth of the time is too fine a difference to believe.
				perEvent = max(s.timed/s.events-cost, all.timed/all.events/10)
			}
			shares[i] = s.nanoseconds / perEvent
			total += shares[i]
		}
		return total
	}
	low, high := 0.0, slowest
	for range 30 {
		middle := (low + high) / 2
		if sharesAt(middle) < hidden {
			low = middle
		} else {
			high = middle
		}
	}
	total := sharesAt(low)
	for i := range shares {
		shares[i] *= hidden / total
	}
	return shares
}
