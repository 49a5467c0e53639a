package topdown_test

import (
	"fmt"
	"log"

	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/topdown"
)

func Example() {
	machine, err := event.ForCPU("skylake", false)
	if err != nil {
		log.Fatal(err)
	}
	model, err := topdown.For(machine)
	if err != nil {
		log.Fatal(err)
	}
	tree := model.Evaluate([]topdown.Count{
		{Name: "cycles", Value: 1000},
		{Name: "UOPS_RETIRED.RETIRE_SLOTS", Value: 1000},
		{Name: "UOPS_ISSUED.ANY", Value: 1120},
		{Name: "INT_MISC.RECOVERY_CYCLES", Value: 20},
		{Name: "IDQ_UOPS_NOT_DELIVERED.CORE", Value: 400},
	})
	for _, node := range tree.Children {
		fmt.Printf("%-16s %3.0f%%\n", node.Title, 100*node.Share)
	}
	fmt.Println("To split the front end, add", tree.Find("frontend_bound.fetch_latency").Missing)
	// Output:
	// Retiring          25%
	// Bad speculation    5%
	// Front-end bound   10%
	// Back-end bound    60%
	// Unattributed       0%
	// To split the front end, add [IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE]
}
