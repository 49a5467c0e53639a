//go:build amd64 || arm64

package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"

	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/run/doctor/workload"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

const (
	placementPeriod = 500_009 // nanoseconds
	// leastLandings is the fewest samples on which to judge where they land.
	leastLandings = 30
	// mostLandings is the share of a loop's samples that must land at one place for that to be the verdict.
	mostLandings = 0.7
)

// loadLength is the size of the chase workload's load, in bytes.
var loadLength = map[string]uint64{"amd64": 3, "arm64": 4}

// landings count the timer's samples in a loop that waits in one load.
type landings struct{ onLoad, afterLoad, all int }

// Placement checks where this machine's samples land. serve is a command for workload.Start.
func (s System) Placement(ctx context.Context, serve *exec.Cmd) Check {
	landed, err := s.sampleChase(ctx, serve)
	if err != nil {
		return untestedPlacement(err.Error())
	}
	return landed.judge(runtime.GOARCH)
}

func (s System) sampleChase(ctx context.Context, serve *exec.Cmd) (l landings, err error) {
	plan, err := s.Machine.Plan([]event.Spec{{Name: "cpu-clock", Period: placementPeriod}})
	if err != nil {
		return l, err
	}
	cpus, err := pickCPUs(s.Machine)
	if err != nil {
		return l, err
	}
	worker, err := workload.Start(serve)
	if err != nil {
		return l, err
	}
	defer worker.Close()
	if err := worker.Prepare(workload.Chase, cpus[0].cpu); err != nil {
		return l, err
	}
	observe := func(sample *record.Sample) {
		if sample.Mode != record.ModeUser || !worker.InLoop(workload.Chase, sample.IP) {
			return
		}
		l.all++
		switch worker.PastLoad(sample.IP) {
		case 0:
			l.onLoad++
		case loadLength[runtime.GOARCH]:
			l.afterLoad++
		}
	}
	_, err = run.Probe{Machine: s.Machine, Plan: plan, PID: worker.PID(), Work: worker.Run, Observe: observe}.Measure(ctx)
	return l, err
}

func untestedPlacement(why string) Check {
	return Check{Name: "sample placement", Status: Note, Found: "not tested", Effect: "A known loop could not be sampled: " + why + "."}
}

func (l landings) judge(arch string) Check {
	if l.all < leastLandings {
		return untestedPlacement(fmt.Sprintf("it got only %d samples", l.all))
	}
	on, after := float64(l.onLoad)/float64(l.all), float64(l.afterLoad)/float64(l.all)
	c := Check{Name: "sample placement", Status: Note, Found: fmt.Sprintf("%.0f%% on a load that waits, %.0f%% on the next instruction", 100*on, 100*after)}
	movesBack := arch == "amd64"
	switch {
	case after >= mostLandings && movesBack:
		c.Status, c.Effect = OK, "Timer samples come one instruction late, and record moves them back to the one that waited."
	case on >= mostLandings && !movesBack:
		c.Status, c.Effect = OK, "Timer samples name the instruction that waits."
	case on >= mostLandings:
		c.Effect = "Timer samples name the instruction that waits already, so record moves them one too far back."
		c.Fix = "Keep them where they are:\nhwprof record --blame sampled ./app"
	case after >= mostLandings:
		c.Effect = "Timer samples come one instruction late and stay there, so the line that waits may be the one before the hot line."
	default:
		c.Effect = "Timer samples scatter around the instruction that waits, so trust functions and loops more than single lines."
	}
	return c
}
