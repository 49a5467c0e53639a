package perfdata

import (
	"io"

	"github.com/hwprof/hwprof/internal/input/spe"
)

// An auxPiece is the data of one PERF_RECORD_AUXTRACE. It stays on disk until its samples are due.
type auxPiece struct {
	cpu, tid int32
	data     *io.SectionReader
}

// An auxTrace is the SPE data of a recording.
//
// perf writes a CPU's data only when its buffer fills, which may be any number
// of rounds after the mappings of that time. So the kernel's records wait in
// the sorter until the file has ended, and the trace is merged with them then.
type auxTrace struct {
	present bool
	clock   spe.Clock
	pieces  []auxPiece

	spool   *scratchFile // holds the pieces of a pipe
	spooled int64
}

func (t *auxTrace) close() {
	if t.spool != nil {
		t.spool.discard()
	}
}

// readInfo reads a PERF_RECORD_AUXTRACE_INFO, which comes before all data.
func (t *auxTrace) readInfo(body *fields) {
	const armSPE = 4 // PERF_AUXTRACE_ARM_SPE
	t.present = t.present || body.u32() == armSPE
}

// readClock reads a PERF_RECORD_TIME_CONV. Before Linux 5.10 it ends after three words.
func (t *auxTrace) readClock(body *fields) {
	t.clock = spe.Clock{Shift: body.u64(), Mult: body.u64(), Zero: body.u64()}
	cycles, mask := body.u64(), body.u64()
	body.bytes(1) // cap_user_time_zero
	isShort := body.number(1)
	if isShort != 0 {
		t.clock.Cycles, t.clock.Mask = cycles, mask
	}
}

// readPiece reads a PERF_RECORD_AUXTRACE, and passes over the data that follows it.
func (t *auxTrace) readPiece(body *fields, from *framer) error {
	size := body.u64()
	if !t.present {
		return from.skip(size)
	}
	body.bytes(8 + 8 + 4) // offset, reference, index
	piece := auxPiece{tid: int32(body.u32()), cpu: int32(body.u32())}
	var err error
	piece.data, err = t.setAside(from, int64(min(size, 1<<62)))
	if piece.data != nil {
		t.pieces = append(t.pieces, piece)
	}
	return err
}

// setAside returns the next bytes of a stream for later. Where they are cut off, it returns what there is, and an error.
func (t *auxTrace) setAside(from *framer, size int64) (*io.SectionReader, error) {
	if from.file != nil {
		return from.leaveInFile(size)
	}
	if t.spool == nil {
		var err error
		if t.spool, err = newScratchFile(); err != nil {
			return nil, err
		}
	}
	n, err := from.copyTo(t.spool, size)
	t.spooled += n
	return io.NewSectionReader(t.spool, t.spooled-n, n), err
}
