package report

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/profile"
)

// A Window is a span of a recording, from its start. To is not part of it.
type Window struct{ From, To time.Duration }

const openEnd = time.Duration(math.MaxInt64)

// ParseWindow reads FROM:TO, where either may be left out.
func ParseWindow(span string) (Window, error) {
	w := Window{To: openEnd}
	from, to, ok := strings.Cut(span, ":")
	var errFrom, errTo error
	if from != "" {
		w.From, errFrom = time.ParseDuration(from)
	}
	if to != "" {
		w.To, errTo = time.ParseDuration(to)
	}
	switch {
	case !ok || errFrom != nil || errTo != nil || w.From < 0:
		return w, errors.New("it is not a span of time; write FROM:TO with units, such as 1s:2.5s, 300ms: or :2s")
	case w.To <= w.From:
		return w, errors.New("it does not end after it starts; write FROM:TO, such as 1s:2.5s")
	}
	return w, nil
}

// String is the form that ParseWindow reads.
func (w Window) String() string {
	if w.To == openEnd {
		return w.From.String() + ":"
	}
	return w.From.String() + ":" + w.To.String()
}

// timelineStep is the coarsest step among the runs, or 0 if there is no
// timeline. Where the metadata states none, it is the largest step that fits
// the times of all samples.
func timelineStep(p *profile.Profile) (step time.Duration, stated bool) {
	var ms int64
	stated = len(p.Runs) > 0
	for _, run := range p.Runs {
		ms, stated = max(ms, run.Timeline), stated && run.Timeline > 0
	}
	if !stated {
		ms = commonStep(p.Pprof.Sample)
	}
	if ms > openEnd.Milliseconds() {
		return 0, false
	}
	return time.Duration(ms) * time.Millisecond, stated
}

// commonStep is the greatest common divisor of the samples' times, or 0 unless all have one.
func commonStep(samples []*pprof.Sample) int64 {
	var step, least int64
	for _, s := range samples {
		at, ok := pprofio.NumLabel(s, schema.LabelTime)
		if !ok && !pprofio.IsUnattributed(s) {
			return 0
		}
		if ok {
			least = 1
		}
		for at > 0 {
			step, at = at, step%at
		}
	}
	return max(step, least)
}

// cut returns the samples in the window, which it widens to whole steps.
func (w *Window) cut(p *profile.Profile) ([]*pprof.Sample, error) {
	step, stated := timelineStep(p)
	if step == 0 {
		return nil, errors.New("--time needs a timeline, and this profile has none; record with --timeline 10ms")
	}
	if !stated {
		step = time.Millisecond // a guess must not widen the span
	}
	w.From = w.From.Truncate(step)
	if w.To < openEnd-step {
		w.To = (w.To + step - 1).Truncate(step)
	}
	var end time.Duration
	for _, run := range p.Runs {
		end = max(end, time.Duration(run.Elapsed))
	}
	var inside []*pprof.Sample
	for _, s := range p.Pprof.Sample {
		if at, ok := pprofio.NumLabel(s, schema.LabelTime); ok && at >= w.From.Milliseconds() && at < w.To.Milliseconds() {
			inside = append(inside, s)
		}
	}
	if len(inside) == 0 && end > 0 && w.From >= end {
		return nil, fmt.Errorf("--time starts at %s, and the recording ends at %s; give an earlier span", w.From, end.Round(time.Millisecond))
	}
	return inside, nil
}

// limitClocks keeps a whole run's unattributed time from swamping the intervals
// of a short span, which cannot hold more than its length on each CPU.
func (r *Report) limitClocks() {
	w := r.opts.Window
	if w == nil || w.To == openEnd {
		return
	}
	var room float64
	for _, run := range r.profile.Runs {
		if run.CPUs <= 0 {
			return
		}
		room += float64(w.To-w.From) * float64(run.CPUs)
	}
	for i := range r.events {
		e := &r.events[i]
		if e.Unit == schema.Nanoseconds && !e.IsWait() {
			e.OutsideWindow = max(e.Unplaced()-max(room-r.totals[i].Value, 0), 0)
		}
	}
}

// groupBy splits the samples that have a key.
func groupBy[K comparable](samples []*pprof.Sample, key func(*pprof.Sample) (K, bool)) map[K][]*pprof.Sample {
	groups := map[K][]*pprof.Sample{}
	for _, s := range samples {
		if k, ok := key(s); ok {
			groups[k] = append(groups[k], s)
		}
	}
	return groups
}
