// Client records a program through hwprof's public packages, reads the profile
// back, and prints the page faults of each line.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/symbolize"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx, machine := context.Background(), must(event.Host())
	plan := must(machine.Plan(must(event.Parse("page-faults:sa=1"))))
	symbols := symbolize.New(symbolize.Options{Live: true})
	defer symbols.Close()
	session := must(sampler.Start(ctx, sampler.Config{Machine: machine, Plan: plan, Command: exec.Command(os.Args[1], os.Args[2:]...)}))
	defer session.Close()
	builder := profile.NewBuilder(session.Plan(), profile.Options{Symbols: symbols})
	check(session.Run(ctx, builder.Add))
	check(builder.Finish(profile.Run{Source: profile.Live, Command: os.Args[1:]}).WriteFile("client.pb.gz"))

	faults := map[string]int64{}
	for _, s := range must(profile.ReadFile("client.pb.gz")).Pprof.Sample {
		if lines := s.Location[0].Line; len(lines) > 0 {
			faults[fmt.Sprint(filepath.Base(lines[0].Function.Filename), ":", lines[0].Line)] += s.Value[0]
		}
	}
	for line, count := range faults {
		fmt.Println(line, count)
	}
}
