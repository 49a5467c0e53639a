package perfdata

import (
	"cmp"
	"errors"
	"math/bits"
	"path"
	"strings"

	"github.com/hwprof/hwprof/internal/machine/procfs"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

const kernelName = "[kernel.kallsyms]"

// An emitter makes a file's records look like those of a live run, and passes them on.
type emitter struct {
	decoder  *record.Decoder
	add      func(record.Record)
	attrs    []*attr
	plan     *event.Plan
	features *features

	totals map[counter]uint64 // the last reading of each counter

	traced      *record.Sample // reused for the SPE trace; nil without one
	truncations uint64         // of AUX buffers
	deferred    deferredChains
	// keepExited holds back the exits of threads, for samples that come after all other records.
	keepExited bool

	samples     uint64
	weight      uint64 // Σ period, times the latency where there is one
	first, last uint64 // times of samples
	firstExec   string

	skipped    uint64 // records that did not decode
	skipReason error

	// ringLost is what full rings dropped, by the attr that announced it. From
	// 6.1 on, perf ends with a better count of the same loss for each event.
	ringLost    []uint64
	lossCounted bool
}

// A counter is one running total of an event.
type counter struct {
	id   uint64
	attr int
	tid  int32 // an inherited event has a total for each thread
}

func (e *emitter) take(raw []byte) {
	if recordType(raw) == typeTraced {
		e.takeTraced(raw)
		return
	}
	decoded, err := e.decoder.Decode(raw)
	switch r := decoded.(type) {
	case nil:
		if err != nil {
			e.skip(err)
		} else if recordType(raw) == typeCallchainDeferred {
			e.deferred.join(e.decoder.Origin(raw).TID, &fields{rest: raw[recordHeaderSize:]})
		}
		return
	case *record.Sample:
		e.sample(r)
		return
	case *record.Mmap:
		if r.Kernel && !placeInKernel(r) {
			return
		}
		e.attachBuildID(r)
	case *record.Comm:
		if r.Exec && e.firstExec == "" {
			e.firstExec = r.Name
		}
	case *record.Exit:
		e.deferred.abandon(r.TID)
		if e.keepExited {
			return
		}
	case *record.AuxLoss:
		e.traceLoss(r)
	case *record.Lost:
		e.lost(r)
		return
	}
	e.add(decoded)
}

func (e *emitter) skip(reason error) {
	e.skipped++
	e.skipReason = cmp.Or(e.skipReason, reason)
}

var (
	errTooHeavy   = errors.New("a sample has a period or latency that no counter can give")
	errNotSampled = errors.New("a sample belongs to an event that has no period")
)

// addSample drops a sample whose weight is damaged, before it swamps or overflows the profile's sums.
func (e *emitter) addSample(s *record.Sample) {
	const counterBits, latencyBits, room = 48, 32, 1 << 62
	over, weight := bits.Mul64(s.Period, max(s.Latency, 1))
	if s.Period>>counterBits|s.Latency>>latencyBits|over != 0 || weight > room-e.weight {
		e.skip(errTooHeavy)
		return
	}
	e.samples, e.weight = e.samples+1, e.weight+weight
	if isDeferred(s) {
		e.deferred.hold(s)
		return
	}
	e.add(s)
}

func (e *emitter) traceLoss(l *record.AuxLoss) {
	if l.Truncated {
		e.truncations++
	}
	if e.traced != nil { // the first SPE attr stands for all
		l.Attr = e.traced.Attr
	}
}

func (e *emitter) lost(l *record.Lost) {
	measured := l.Attr >= 0 && !e.plan.Attrs[l.Attr].Auxiliary
	switch {
	case !l.Samples:
		if !measured { // the ring also holds the first event's samples
			l.Attr = e.plan.Events[0].Attrs[0]
		}
		e.ringLost[l.Attr] += l.Records
	case measured:
		e.add(l)
		e.lossCounted = e.lossCounted || l.Time == 0 && e.attrs[l.Attr].ReadFormat&readLost != 0
	}
}

// finish passes on the samples that still wait, and what full rings dropped, unless that has been counted.
func (e *emitter) finish() {
	e.deferred.abandonAll()
	for attr, records := range e.ringLost {
		if records > 0 && !e.lossCounted {
			e.add(&record.Lost{Attr: attr, Time: e.last, Records: records})
		}
	}
}

func (e *emitter) noteTime(time uint64) {
	if e.first == 0 || time != 0 && time < e.first {
		e.first = time
	}
	e.last = max(e.last, time)
}

func (e *emitter) sample(s *record.Sample) {
	if s.Time >= offCPUTime { // no time at all
		s.Time = e.last
	}
	e.noteTime(s.Time)
	a := e.attrs[s.Attr]
	switch {
	case a.injected != nil:
		a.injected.complete(s)
	case a.offCPU && a.SampleType&sampleRaw != 0:
		if err := unpackOffCPU(s); err != nil {
			e.skip(err)
			return
		}
	}
	if !a.hasCallStackLBR() { // recent branches are not callers
		s.Branches = s.Branches[:0]
	}
	if len(s.Readings) == 0 {
		if planned := &e.plan.Attrs[s.Attr]; !planned.Auxiliary {
			if a.SampleType&samplePeriod == 0 && planned.Period != 0 {
				s.Period = planned.Period // as the hardware rounds it
			}
			e.addSample(s)
		} else if a.rate == 0 && a.injected == nil {
			e.skip(errNotSampled)
		}
		return
	}
	// As in perf's deliver_sample_value, each counter that was read gets a
	// sample, which weighs its rise since the last reading.
	for _, reading := range s.Readings {
		key := counter{id: reading.ID, attr: reading.Attr}
		if a.has(bitInherit) {
			key.tid = s.TID
		}
		before := e.totals[key]
		e.totals[key] = reading.Value
		if reading.Value < before { // a new thread has an old one's id
			before = 0
		}
		if reading.Value > before && !e.plan.Attrs[reading.Attr].Auxiliary {
			s.Attr, s.Period = reading.Attr, reading.Value-before
			e.addSample(s)
		}
	}
}

func (e *emitter) attachBuildID(m *record.Mmap) {
	key := m.Path
	if m.Kernel {
		key = kernelKey(key)
	}
	if m.BuildID == "" {
		m.BuildID = e.features.buildIDs[key]
	}
}

// kernelKey gives the kernel or a module one name, however perf spells it in
// mappings and in the table of build ids.
func kernelKey(name string) string {
	if strings.HasPrefix(name, kernelName) || strings.HasPrefix(path.Base(name), "vmlinux") {
		return kernelName
	}
	return "[" + procfs.ModuleName(name) + "]"
}

// placeInKernel repairs the range of a kernel mapping, and reports false for one that has none.
func placeInKernel(m *record.Mmap) bool {
	m.PID = -1
	if !strings.HasPrefix(m.Path, kernelName) {
		return m.Start != 0 && m.Len != 0
	}
	// Offset is the address of the symbol that the name ends in. An old perf
	// starts the mapping far below that, and one that may not see kernel
	// addresses writes zeros.
	end := m.Start + m.Len
	if m.Len == 0 || end < m.Start {
		end = 1<<64 - 1
	}
	if m.Start < m.Offset && m.Offset < end {
		m.Start = m.Offset
	}
	m.Len = end - m.Start
	return true
}
