package profile_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A sampler.Session is the usual source of the plan and the records.
func Example() {
	plan := &event.Plan{
		Events: []event.Event{{Name: "page-faults", Unit: "count", Attrs: []int{0}}},
		Attrs:  []event.Attr{{Period: 100, User: true}},
	}
	builder := profile.NewBuilder(plan, profile.Options{})
	for range 3 {
		builder.Add(&record.Sample{Mode: record.ModeUser, IP: 0x401000, Period: 100})
	}
	builder.Add(&record.Count{Value: 342})

	var file bytes.Buffer
	if err := builder.Finish(profile.Run{Source: profile.Live}).Write(&file); err != nil {
		log.Fatal(err)
	}
	p, err := profile.Read(&file)
	if err != nil {
		log.Fatal(err)
	}
	e := p.Runs[0].Events[0]
	fmt.Printf("%d samples × %d = %d of %d (%s)\n", e.Samples, *e.SAV, e.Attributed, *e.Counted, e.CountKind)
	// Output: 3 samples × 100 = 300 of 342 (exact)
}
