package record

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
