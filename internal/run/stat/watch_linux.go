package stat

import (
	"errors"
	"time"

	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/sampler"
)

// A watch follows one open session to its end.
type watch struct {
	*counter
	session *sampler.Session
	layout  layout
	stop    <-chan struct{} // ends the run before the target does; may be nil

	start time.Time // of the counting
	last  []reading // at the end of the last interval, by view
}

// follow returns the run's counts for each view.
func (w *watch) follow() ([]*counts.Table, error) {
	w.last = make([]reading, len(w.cpus()))
	if err := w.awaitDelay(); err != nil {
		return nil, err
	}
	var limit, ticks <-chan time.Time
	if w.Duration > 0 {
		limit = time.After(w.Duration)
	}
	if w.Interval > 0 {
		ticks = time.Tick(w.Interval)
	}
	for {
		select {
		case <-ticks:
			readings, err := w.read(time.Since(w.start))
			if err == nil {
				err = w.endInterval(readings)
			}
			if err != nil {
				return nil, err
			}
			continue
		case <-limit:
		case <-w.stop:
		case <-w.session.Done():
		}
		return w.finish()
	}
}

func (w *watch) awaitDelay() error {
	if w.Delay == 0 {
		return nil
	}
	select {
	case <-time.After(w.Delay):
		w.start = time.Now()
		return w.session.Resume()
	case <-w.stop:
	case <-w.session.Done():
	}
	return errors.New("the run ended before --delay was over, so nothing was counted; give a shorter delay")
}

func (w *watch) finish() ([]*counts.Table, error) {
	elapsed := time.Since(w.start)
	if err := w.session.Pause(); err != nil {
		return nil, err
	}
	readings, err := w.read(elapsed)
	if err == nil && w.Interval > 0 {
		if err = w.endInterval(readings); err == nil && w.Live != nil {
			err = w.Live.End()
		}
	}
	if err != nil {
		return nil, err
	}
	return w.tables(readings, make([]reading, len(readings))), nil
}

// read takes a reading for each view.
func (w *watch) read(elapsed time.Duration) ([]reading, error) {
	var readings []reading
	for _, cpu := range w.cpus() {
		r := reading{elapsed: elapsed}
		var countErr, timeErr error
		if cpu == allCPUs {
			r.attrs, countErr = w.session.Counts()
			r.cpuTime, timeErr = w.session.CPUTime()
		} else {
			r.attrs, countErr = w.session.CountsOn(cpu)
			r.cpuTime, timeErr = w.session.CPUTime(cpu)
		}
		if err := errors.Join(countErr, timeErr); err != nil {
			return nil, err
		}
		readings = append(readings, r)
	}
	return readings, nil
}

func (w *watch) tables(readings, earlier []reading) (views []*counts.Table) {
	for i, cpu := range w.cpus() {
		views = append(views, w.layout.table(readings[i].since(earlier[i]), cpu))
	}
	return views
}

func (w *watch) endInterval(readings []reading) error {
	parts := w.parts(w.tables(readings, w.last), new(readings[0].elapsed.Seconds()))
	w.last = readings
	if w.Live != nil {
		return w.Live.Write(parts...)
	}
	w.intervals = append(w.intervals, parts...)
	return nil
}
