package record

// Bits of PERF_RECORD_AUX's flags.
const (
	auxTruncated = 1 << 0
	auxCollision = 1 << 3
)

// A TraceLoss (PERF_RECORD_AUX) says that the hardware left operations out of
// an attr's AUX buffer. It cannot say how many.
type TraceLoss struct {
	Attr int // -1 when unknown
	Time uint64
	// Truncated says that the buffer was full, and that sampling stopped until it had been read.
	Truncated bool
	// Collision says that an operation was passed over because the one picked before was still under way.
	Collision bool
}

func (*TraceLoss) isRecord() {}

// An Origin is where a record was written, by its struct sample_id. What that lacks is -1.
type Origin struct{ PID, TID, CPU int32 }

// Origin reads the origin of a record that is not a sample.
func (d *Decoder) Origin(raw []byte) Origin {
	origin := Origin{-1, -1, -1}
	if len(d.layouts) == 0 {
		return origin
	}
	offsets := d.layouts[max(d.attrOf(d.layouts[0].other.id.read(raw)), 0)].other
	if offsets.tid != 0 {
		origin.PID, origin.TID = halves(offsets.tid.read(raw))
	}
	if offsets.cpu != 0 {
		origin.CPU = int32(offsets.cpu.read(raw))
	}
	return origin
}

// memSnoopPeer is PERF_MEM_SNOOPX_PEER: another core or cluster sent the line.
const memSnoopPeer = 1 << 39

func (s *Sample) speOperation() Operation {
	op := Operation{IP: s.IP, Outcome: s.Outcome, Addr: s.Addr}
	if s.Outcome&Timed != 0 {
		op.Latency = s.Latency
	}
	switch bits := s.DataSource; {
	case bits&memLoad == 0:
	case bits&(memRemote|memRemoteRAM|memRemoteCache) != 0: // SPE does not tell a remote cache from remote memory
		op.Source = "remote"
	case bits&memSnoopPeer != 0:
		op.Source = fromPeer.name
	default:
		op.Source = dataSource(bits).name
	}
	return op
}
