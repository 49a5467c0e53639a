package run

import (
	"cmp"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/profile"
)

// An intervalSaver is the sink for --every, which saves a profile of each interval.
type intervalSaver struct {
	*profileSink
	recorder *recorder
	// saving symbolizes and writes one profile at a time, while the rings go on being read.
	saving errgroup.Group
}

func newIntervalSaver(pr *profileSink, r *recorder) *intervalSaver {
	s := &intervalSaver{profileSink: pr, recorder: r}
	s.saving.SetLimit(1)
	return s
}

func (s *intervalSaver) endInterval(p *interval) error {
	if !p.last {
		assemble := s.builder.Cut(p.Run)
		s.saving.Go(func() error { return s.save(p, assemble()) })
		return nil
	}
	earlierErr := s.saving.Wait()
	return cmp.Or(s.save(p, s.builder.Finish(p.Run)), earlierErr)
}

// save reports a failure at once, and the run goes on, since a disk may have room again later.
func (s *intervalSaver) save(p *interval, made *profile.Profile) error {
	if p.Elapsed == 0 && len(made.Pprof.Sample) == 0 {
		return nil
	}
	r := s.recorder
	target := r.target(p.start)
	if err := r.save(p.stamp(made), target); err != nil {
		fmt.Fprintln(r.log, "hwprof:", text.Safe(err.Error()))
		return err
	}
	announce(r.log, made, target.Path)
	return nil
}
