package planning

import (
	"context"
	"os"

	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
)

// Try opens a plan on ourselves and closes it again, to learn of a refusal before the program runs.
func (r Request) Try(ctx context.Context, plan *event.Plan, callGraph sampler.CallGraph) error {
	session, err := sampler.Start(ctx, sampler.Config{Machine: r.Machine, Plan: plan, CallGraph: callGraph, PIDs: []int{os.Getpid()}, Paused: true})
	if err == nil {
		session.Close()
	}
	return err
}
