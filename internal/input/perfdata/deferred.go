package perfdata

import (
	"maps"
	"slices"

	"github.com/hwprof/hwprof/sampler/record"
)

// contextUserDeferred is PERF_CONTEXT_USER_DEFERRED. It ends a call chain, with a cookie after it.
const contextUserDeferred = 1<<64 - 640

// maxWaiting bounds the samples that one thread can hold up by staying in the kernel.
const maxWaiting = 1 << 16

// deferredChains joins samples with their user call chains. With perf record
// --call-graph fp,defer the kernel takes that only when the thread returns to
// user space, and sends it in a PERF_RECORD_CALLCHAIN_DEFERRED with the samples' cookie.
type deferredChains struct {
	add      func(record.Record)
	waiting  map[int32][]*record.Sample // by thread; all have one cookie
	unjoined uint64                     // samples whose chain never came
}

func isDeferred(s *record.Sample) bool {
	n := len(s.Callchain)
	return n >= 2 && s.Callchain[n-2] == contextUserDeferred
}

func cookieOf(s *record.Sample) uint64 { return s.Callchain[len(s.Callchain)-1] }

// hold keeps a copy of a sample until its chain comes.
func (d *deferredChains) hold(s *record.Sample) {
	earlier := d.waiting[s.TID]
	if len(earlier) == maxWaiting || len(earlier) > 0 && cookieOf(earlier[0]) != cookieOf(s) {
		d.abandon(s.TID)
	}
	held := *s
	held.Callchain, held.Branches, held.Regs = slices.Clone(s.Callchain), slices.Clone(s.Branches), slices.Clone(s.Regs)
	held.Stack, held.Raw, held.Readings = slices.Clone(s.Stack), slices.Clone(s.Raw), nil
	d.waiting[s.TID] = append(d.waiting[s.TID], &held)
}

// join takes the body of a PERF_RECORD_CALLCHAIN_DEFERRED that a thread wrote.
func (d *deferredChains) join(tid int32, body *fields) {
	cookie := body.u64()
	chain := body.words(body.u64())
	samples := d.waiting[tid]
	if len(samples) == 0 || cookieOf(samples[0]) != cookie || body.short {
		return
	}
	for _, s := range samples {
		s.Callchain = append(append(s.Callchain[:len(s.Callchain)-2], record.ContextUser), chain...)
		d.add(s)
	}
	delete(d.waiting, tid)
}

// abandon passes a thread's samples on without their callers.
func (d *deferredChains) abandon(tid int32) {
	for _, s := range d.waiting[tid] {
		s.Callchain, s.Truncated = s.Callchain[:len(s.Callchain)-2], true
		d.unjoined++
		d.add(s)
	}
	delete(d.waiting, tid)
}

func (d *deferredChains) abandonAll() {
	for _, tid := range slices.Sorted(maps.Keys(d.waiting)) {
		d.abandon(tid)
	}
}
