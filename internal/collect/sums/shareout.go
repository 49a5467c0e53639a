package sums

// shareOut divides the events that passed during throttling among the stops, each by its
// length × the event's rate in the code that was running.
//
// A steady event, such as cycles, has one rate in all code. For another, the samples
// before a stop give the time per event. That includes the overhead of taking them,
// which the code did not pay during the stop. We take that overhead to be the same
// for all code, and find by bisection the value at which the shares add up to hidden.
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
				// The overhead varies a little with the stack, so what is left without it is never taken for less than a tenth of the mean.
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
