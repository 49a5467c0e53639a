package event_test

import (
	"fmt"
	"log"

	"github.com/hwprof/hwprof/sampler/event"
)

func Example() {
	machine, err := event.ForCPU("haswellx", false) // event.Host() is the machine that we run on
	if err != nil {
		log.Fatal(err)
	}
	specs, err := event.Parse("L1_MISS:sa=2000,page-faults")
	if err != nil {
		log.Fatal(err)
	}
	plan, err := machine.Plan(specs)
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range plan.Attrs {
		fmt.Printf("%s: type %d, config %#x, period %d, precise %d\n", a.Event, a.Type, a.Config, a.Period, a.Precise)
	}
	// Output:
	// MEM_LOAD_UOPS_RETIRED.L1_MISS: type 4, config 0x8d1, period 2000, precise 2
	// page-faults: type 1, config 0x2, period 251, precise 0
}
