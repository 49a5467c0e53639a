package sums

// A sampleRow sums the samples of one stack and label set. It becomes one pprof sample.
type sampleRow struct {
	stack, labels   int32
	samples, period uint64
	cycles          uint64 // the sum of latency × period
}

// An increment is what one sample adds to a row.
type increment struct {
	row                     int32
	samples, period, cycles uint64
}

// A rowTable holds the rows in order of arrival.
type rowTable struct {
	rows []sampleRow
	// Most stacks have one row, so a slice finds the first and the map holds only the others.
	firstOfStack []int32
	others       map[[2]int32]int32 // by stack and labels
	// A row is seldom in the CPU's cache. Adding to many in one loop lets those misses overlap.
	pending []increment
}

// count queues samples for a row. They are in it after the next flush.
func (t *rowTable) count(row int32, samples, period, latency uint64) {
	const batch = 256
	t.pending = append(t.pending, increment{row, samples, samples * period, samples * period * latency})
	if len(t.pending) == batch {
		t.flush()
	}
}

func (t *rowTable) flush() {
	for _, more := range t.pending {
		row := &t.rows[more.row]
		row.samples += more.samples
		row.period += more.period
		row.cycles += more.cycles
	}
	t.pending = t.pending[:0]
}

// find returns the index of a row, which it adds if need be. A new stack must have the next free number.
func (t *rowTable) find(stack, labels int32) int32 {
	if int(stack) == len(t.firstOfStack) {
		t.firstOfStack = append(t.firstOfStack, t.add(stack, labels))
	}
	if first := t.firstOfStack[stack]; t.rows[first].labels == labels {
		return first
	}
	key := [2]int32{stack, labels}
	i, ok := t.others[key]
	if !ok {
		if t.others == nil {
			t.others = map[[2]int32]int32{}
		}
		i = t.add(stack, labels)
		t.others[key] = i
	}
	return i
}

func (t *rowTable) add(stack, labels int32) int32 {
	t.rows = append(t.rows, sampleRow{stack: stack, labels: labels})
	return int32(len(t.rows) - 1)
}
