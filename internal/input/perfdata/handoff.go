package perfdata

const (
	batchSize = 64 << 10
	batches   = 4
)

// A handoff passes records to another goroutine in batches, so that reading,
// inflating and sorting overlap with decoding and summing.
type handoff struct {
	filling    []byte
	full, free chan []byte
}

// newHandoff calls take with each record, in order, until close.
func newHandoff(take func(raw []byte)) *handoff {
	h := &handoff{full: make(chan []byte, batches), free: make(chan []byte, batches)}
	for range batches - 1 {
		h.free <- nil
	}
	go func() {
		for batch := range h.full {
			eachRecord(batch, take)
			h.free <- batch[:0]
		}
	}()
	return h
}

// add copies some of the sorter's entries.
func (h *handoff) add(entries []byte) {
	h.filling = append(h.filling, entries...)
	if len(h.filling) >= batchSize {
		h.full <- h.filling
		h.filling = <-h.free
	}
}

// wait returns once every record so far has been taken.
func (h *handoff) wait() {
	h.full <- h.filling
	var idle [batches][]byte
	for i := range idle {
		idle[i] = <-h.free
	}
	for _, batch := range idle[1:] {
		h.free <- batch
	}
	h.filling = idle[0]
}

func (h *handoff) close() {
	h.wait()
	close(h.full)
}
