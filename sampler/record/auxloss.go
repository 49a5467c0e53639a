package record

// Bits of PERF_RECORD_AUX's flags.
const (
	auxTruncated = 1 << 0
	auxCollision = 1 << 3
)

// An AuxLoss (PERF_RECORD_AUX) says that the hardware left operations out of
// an attr's AUX buffer. It cannot say how many.
type AuxLoss struct {
	Attr int // -1 when unknown
	Time uint64
	// Truncated says that the buffer was full, and that sampling stopped until it had been read.
	Truncated bool
	// Collision says that an operation was passed over because the one picked before was still under way.
	Collision bool
}

func (*AuxLoss) isRecord() {}
