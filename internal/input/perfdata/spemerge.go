package perfdata

import (
	"fmt"
	"slices"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/input/spe"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A speMerger fits SPE's samples in between the kernel's records, on their way to the handoff.
type speMerger struct {
	*spe.Trace
	// timed says that the two can be put in order. Otherwise the samples come last.
	timed bool
	to    *handoff
}

// mergeSPE sets the reader up for the trace, if the plan has an event for it.
func (r *reader) mergeSPE() {
	i := slices.IndexFunc(r.out.plan.Attrs, func(a event.Attr) bool { return a.Ops == record.OpSPE })
	if i < 0 || r.attrs[i].injected != nil {
		return
	}
	a, period := r.attrs[i], r.out.plan.Attrs[i].Period
	config := spe.Config{Attr: i, Period: period, CPU: r.features.cpu}
	timed := r.trace.clock.Known() && r.hasTimes() && a.config&spe.ConfigTimestamps != 0 && !a.has(bitUseClockID)
	if timed {
		config.Clock = r.trace.clock
	} else if slices.ContainsFunc(r.trace.pieces, func(piece auxPiece) bool { return piece.cpu >= 0 }) {
		r.warn(rule.SPEUntimed, "the SPE records have no time that fits the kernel's, so each is read against the last mappings of its process, "+
			"and may be given to the wrong thread. Record with ts_enable=1, and without -k")
	}
	r.spe = &speMerger{Trace: spe.NewTrace(config), timed: timed, to: r.sorted}
	for _, piece := range r.trace.pieces {
		r.spe.Append(piece.cpu, piece.tid, piece.data)
	}
	r.out.traced = &record.Sample{Attr: i, Period: period, Exact: true}
	r.out.keepExited = r.out.keepExited || !timed
}

// add passes on some of the sorter's entries, each after the samples that are older.
func (m *speMerger) add(entries []byte, decoder *record.Decoder) {
	for len(entries) > 0 {
		size := entrySize(entries)
		if m.timed {
			m.YieldBefore(le.Uint64(entries), m.pass)
		}
		m.Observe(entries[timeSize:size], decoder)
		m.to.add(entries[:size])
		entries = entries[size:]
	}
}

// typeTraced marks a record of our own, which takes a sample of the trace through the handoff.
const typeTraced = 1 << 16

func (m *speMerger) pass(s *record.Sample) {
	var entry [timeSize + 64]byte
	raw := entry[timeSize:]
	le.PutUint32(raw, typeTraced)
	le.PutUint16(raw[4:], uint16(s.Mode))
	le.PutUint16(raw[6:], uint16(len(raw)))
	le.PutUint32(raw[8:], uint32(s.PID))
	le.PutUint32(raw[12:], uint32(s.TID))
	le.PutUint32(raw[16:], uint32(s.CPU))
	le.PutUint32(raw[20:], uint32(s.Outcome))
	for i, word := range [...]uint64{s.Time, s.IP, s.Addr, s.Latency, s.DataSource} {
		le.PutUint64(raw[24+8*i:], word)
	}
	m.to.add(entry[:])
}

// takeTraced is the other end of pass.
func (e *emitter) takeTraced(raw []byte) {
	s, word := e.traced, func(i int) uint64 { return le.Uint64(raw[24+8*i:]) }
	s.Mode, s.Outcome = record.Mode(raw[4]), record.Outcome(le.Uint32(raw[20:]))
	s.PID, s.TID, s.CPU = int32(le.Uint32(raw[8:])), int32(le.Uint32(raw[12:])), int32(le.Uint32(raw[16:]))
	s.Time, s.IP, s.Addr, s.Latency, s.DataSource = word(0), word(1), word(2), word(3), word(4)
	e.noteTime(s.Time)
	e.addSample(s)
}

// finishSPE passes on the last samples, and notes what could not be read.
func (r *reader) finishSPE() error {
	m := r.spe
	if m == nil {
		return nil
	}
	m.YieldBefore(spe.EndOfTime, m.pass)
	r.settle()
	// A full buffer may end in part of a record, and the profile tells of full buffers.
	broken := m.Damage.Records + m.Damage.CutOff - min(m.Damage.CutOff, r.out.truncations)
	if broken > 0 {
		r.damage = append(r.damage, fmt.Sprintf("its SPE data is damaged in %s", text.Plural(broken, "place")))
	}
	return m.Err()
}
