package sampler_test

import (
	"context"
	"fmt"
	"log"
	"os/exec"

	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
)

// This samples every page fault of a program, so the samples equal the count.
func Example() {
	machine, err := event.Host()
	if err != nil {
		log.Fatal(err)
	}
	specs, err := event.Parse("page-faults:sa=1")
	if err != nil {
		log.Fatal(err)
	}
	plan, err := machine.Plan(specs)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	session, err := sampler.Start(ctx, sampler.Config{Machine: machine, Plan: plan, Command: exec.Command("true")})
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	builder := profile.NewBuilder(session.Plan(), profile.Options{})
	if err := session.Run(ctx, builder.Add); err != nil {
		log.Fatal(err)
	}
	faults := builder.Finish(profile.Run{Source: profile.Live}).Runs[0].Events[0]
	fmt.Println(faults.Samples > 0, faults.Samples == *faults.Counted)
	// Output: true true
}
