// Package perfdata reads the files that perf record writes, in their file,
// pipe and directory forms, as a plan and a stream of records in time order.
package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A Header is what is known of a recording before its first record.
type Header struct {
	Plan      *event.Plan // has one attr for each of the file's, in order
	Machine   *event.Machine
	CPU       string // in perf's form; empty when unknown
	Arch      string // "amd64", "arm64", or as the file has it
	SMT       *bool  // nil when unknown
	Host      string
	Release   string // the kernel's
	CallGraph string // "fp", "dwarf", "lbr" or "none"
}

// A Summary is what is known only after the last record.
type Summary struct {
	Command  []string  // the profiled program, or else the perf command
	Start    time.Time // zero when unknown
	Elapsed  time.Duration
	Extent   Extent
	Warnings []event.Note
}

// A Receiver is told the header once, and returns the function that takes the
// records. That is called on another goroutine, and not after Read has returned.
type Receiver func(Header) (add func(record.Record))

// A MachineFinder returns the machine for the CPU that a recording names, which
// may be none. smt is nil when unknown. The user may know better than the file.
type MachineFinder func(cpu string, smt *bool) (*event.Machine, error)

// A reader holds the state of one recording, from its bytes to the receiver.
type reader struct {
	attrs    []*attr
	features features
	fileSize int64           // 0 for a pipe or a folder
	decoder  *record.Decoder // for times alone; nil until the first record of the kernel's
	queue    sorter
	rounds   rounds
	lastTime uint64
	trace    auxTrace
	spe      *speMerger // nil without an SPE trace

	findMachine MachineFinder
	receiver    Receiver
	// Both are nil until the receiver has the header. The emitter runs behind the handoff.
	sorted *handoff
	out    *emitter

	damage       []string          // why part of the recording is missing
	unknownTypes map[uint32]uint64 // how many records had each
	warnings     []event.Note
}

func (r *reader) warn(about rule.Rule, message string) {
	r.warnings = append(r.warnings, event.Note{Rule: about.ID(), Message: message})
}

// hasTimes reports whether all of the kernel's records carry a time.
func (r *reader) hasTimes() bool {
	return r.attrs[0].has(bitSampleIDAll) && r.attrs[0].SampleType&sampleTime != 0
}

func newReader(findMachine MachineFinder, receiver Receiver) *reader {
	r := &reader{findMachine: findMachine, receiver: receiver, unknownTypes: map[uint32]uint64{}}
	r.queue = sorter{budget: sortBudget, emit: r.emit}
	return r
}

// A damageError ends the reading of a stream but keeps what came before it.
type damageError string

func (e damageError) Error() string { return string(e) }

func damagef(format string, args ...any) error { return damageError(fmt.Sprintf(format, args...)) }

// tolerate notes damage, and passes other errors on.
func (r *reader) tolerate(err error) error {
	if damage, ok := errors.AsType[damageError](err); ok {
		r.damage = append(r.damage, string(damage))
		return nil
	}
	return err
}

// enqueue takes one of the kernel's records, in the order of the file.
func (r *reader) enqueue(raw []byte) error {
	if r.decoder == nil {
		if len(r.attrs) == 0 {
			return damageError("records come before any event is described")
		}
		r.decoder = newDecoder(r.attrs)
	}
	// Where mappings carry no time, only the order of the file relates them to samples.
	var time uint64
	if r.hasTimes() {
		time = r.decoder.Time(raw)
		if time == 0 && recordType(raw) == typeSample {
			time = r.lastTime
		}
	}
	r.lastTime = time
	r.rounds.newest = max(r.rounds.newest, time)
	return r.queue.add(time, raw)
}

// emit takes the kernel's records in time order.
func (r *reader) emit(entries []byte) error {
	if r.out == nil {
		if err := r.begin(); err != nil {
			return err
		}
	}
	if r.spe != nil {
		r.spe.add(entries, r.decoder)
		return nil
	}
	r.sorted.add(entries)
	return nil
}

// settle lets the emitter catch up, before something that it reads is changed or its totals are read.
func (r *reader) settle() {
	if r.out != nil {
		r.sorted.wait()
	}
}

func (r *reader) close() {
	r.queue.close()
	if r.out != nil {
		r.sorted.close()
	}
	r.trace.close()
}

// begin waits for the first record to leave the queue, because a pipe names
// its events only after it has sent some mappings.
func (r *reader) begin() error {
	f := &r.features
	machine, err := r.findMachine(f.cpu, f.smt)
	if err != nil {
		return err
	}
	f.cpu = cmp.Or(machine.CPU, f.cpu)
	plan, err := newPlan(r.attrs, f, machine)
	if err != nil {
		return err
	}
	add := r.receiver(Header{Plan: plan, Machine: machine, CPU: f.cpu, Arch: f.arch, SMT: f.smt, Host: f.host, Release: f.release, CallGraph: callGraph(r.attrs)})
	r.out = &emitter{
		decoder: newDecoder(r.attrs), add: add, attrs: r.attrs, plan: plan, features: f,
		totals: map[counter]uint64{}, ringLost: make([]uint64, len(r.attrs)),
		deferred:   deferredChains{add: add, waiting: map[int32][]*record.Sample{}},
		keepExited: slices.ContainsFunc(r.attrs, func(a *attr) bool { return a.offCPU }),
	}
	r.sorted = newHandoff(r.out.take)
	r.mergeSPE()
	return nil
}

func (r *reader) finish() (*Summary, error) {
	if err := r.queue.release(endOfTime); err != nil {
		return nil, err
	}
	if r.out == nil {
		if len(r.damage) > 0 && len(r.trace.pieces) == 0 {
			return nil, r.unreadable()
		}
		if err := r.begin(); err != nil {
			return nil, err
		}
	}
	r.settle()
	if err := r.finishSPE(); err != nil {
		return nil, err
	}
	if r.out.skipped > 0 {
		r.damage = append(r.damage, fmt.Sprintf("%s could not be decoded (the first: %v)", text.Plural(r.out.skipped, "record"), r.out.skipReason))
	}
	if len(r.damage) > 0 && r.out.samples == 0 {
		return nil, r.unreadable()
	}
	r.out.finish()
	r.warnOfUnknown()
	if unjoined := r.out.deferred.unjoined; unjoined > 0 {
		r.warn(rule.DeferredCallers, fmt.Sprintf("the user call chains of %s never came, as when a thread exits or records are lost, "+
			"so those stacks end in [truncated]. perf record --call-graph fp takes each chain at once", text.Plural(unjoined, "sample")))
	}

	command := program(r.features.command, r.out.firstExec)
	extent := extentOf(r.features.command, command, r.fileSize)
	if extent.cutBy != "" {
		r.warn(rule.PartialInput, "perf record ran with "+extent.cutBy+", so the file may hold only a part of the run; record without it for the whole")
	}

	summary := &Summary{
		Command:  command,
		Extent:   extent,
		Start:    r.features.wallTime(r.out.first),
		Elapsed:  time.Duration(min(r.out.last-r.out.first, 1<<63-1)),
		Warnings: r.warnings,
	}
	for _, damage := range r.damage {
		summary.Warnings = append(summary.Warnings, event.Note{Rule: rule.DamagedInput.ID(),
			Message: "the recording is incomplete: " + damage + ". The profile holds what was readable; copy or record it again for the rest"})
	}
	return summary, nil
}

func (r *reader) unreadable() error {
	return fmt.Errorf("%s, and no sample is readable; copy or record it again", r.damage[0])
}
