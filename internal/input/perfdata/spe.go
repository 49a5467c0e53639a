package perfdata

import (
	"fmt"
	"io"
	"slices"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/input/spe"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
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
	if isShort := body.number(1); isShort != 0 {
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
	if piece.data, err = t.setAside(from, int64(min(size, 1<<62))); piece.data != nil {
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

// A speMerger fits SPE's samples in between the kernel's records.
type speMerger struct {
	*spe.Trace
	attr int
	// timed says that the two can be put in order. Otherwise the samples come last.
	timed bool
	yield func(*record.Sample)
}

// mergeSPE sets the emitter up for the trace, if the plan has an event for it.
func (r *reader) mergeSPE() {
	for i, planned := range r.out.plan.Attrs {
		if !spe.IsPMU(planned.PMU) || planned.Auxiliary {
			continue
		}
		config := spe.Config{Attr: i, Period: planned.Period, CPU: r.features.cpu}
		a := r.attrs[i]
		timed := r.trace.clock.Known() && r.hasTimes() && a.config&spe.ConfigTimestamps != 0 && !a.has(bitUseClockID)
		if timed {
			config.Clock = r.trace.clock
		}
		m := &speMerger{Trace: spe.NewTrace(config), attr: i, timed: timed, yield: r.out.tracedSample}
		for _, piece := range r.trace.pieces {
			m.Append(piece.cpu, piece.tid, piece.data)
		}
		if !timed && slices.ContainsFunc(r.trace.pieces, func(piece auxPiece) bool { return piece.cpu >= 0 }) {
			r.warn(rule.SPEUntimed, "the SPE records have no time that fits the kernel's, so each is read against the last mappings of its process, "+
				"and may be given to the wrong thread. Record with ts_enable=1, and without -k")
		}
		r.out.spe, r.out.keepExited = m, r.out.keepExited || !timed
		return
	}
}

// before yields the samples that are older than one of the kernel's records.
func (m *speMerger) before(raw []byte, decoder *record.Decoder) {
	if m.timed {
		m.YieldBefore(decoder.Time(raw), m.yield)
	}
	m.Observe(raw, decoder)
}

// finishSPE yields the last samples, and notes what could not be read.
func (r *reader) finishSPE() error {
	m := r.out.spe
	if m == nil {
		return nil
	}
	m.YieldBefore(spe.EndOfTime, m.yield)
	// A full buffer may end in part of a record, and the profile tells of full buffers.
	broken := m.Damage.Records + m.Damage.CutOff - min(m.Damage.CutOff, r.out.truncations)
	if broken > 0 {
		r.damage = append(r.damage, fmt.Sprintf("its SPE data is damaged in %s", text.Plural(broken, "place")))
	}
	return m.Err()
}

// addSPEEvents adds each event that an SPE attr's filters let through whole, and then its stream.
func (p *planner) addSPEEvents(i int, a *attr, n name) {
	planned := &p.plan.Attrs[i]
	planned.Ops, planned.Period, planned.Freq = record.OpSPE, spe.Period(a.rate), 0
	first := len(p.plan.Events)
	p.addTold(i, a, n.scope, spe.Events)
	p.add(i, event.Event{Name: name{speStream, n.scope}.String(), Event: planned.PMU, Unit: "count"})
	planned.Name = p.plan.Events[first].Name
}

// speStream names the event that has every record.
const speStream = "arm_spe"

// addTold adds events that attr i tells of. from is the SPE attr that recorded them.
func (p *planner) addTold(i int, from *attr, scope string, events []spe.Event) {
	filter := from.speFilter()
	for _, told := range events {
		eventName := name{told.Name, scope}.String()
		if !filter.Keeps(told.Outcome) {
			p.speHidden = append(p.speHidden, eventName)
			continue
		}
		timed := told.Outcome&record.Timed != 0
		eventName = p.add(i, event.Event{Name: eventName, Event: speStream + "." + told.Name, Unit: "count", Only: told.Outcome, Latency: timed})
		if timed {
			p.note(rule.LoadLatency, spe.LatencyNote(eventName, filter.MinLatency), eventName)
		}
	}
}

func (a *attr) speFilter() spe.Filter {
	return spe.FilterOf(a.config, a.config1, a.config2, a.laterConfigs)
}
