package counter_test

import (
	"fmt"
	"log"
	"slices"
	"sync"
	"testing"

	"github.com/hwprof/hwprof/sampler/counter"
)

func Example() {
	c, err := counter.Open("page-faults", "task-clock")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	if err := c.Start(); err != nil {
		log.Fatal(err)
	}
	_ = slices.Repeat([]byte{1}, 64<<20)
	if err := c.Stop(); err != nil {
		log.Fatal(err)
	}

	counts, err := c.Read()
	if err != nil {
		log.Fatal(err)
	}
	for _, count := range counts {
		fmt.Println(count)
	}
}

func ExampleOpenProcess() {
	c, err := counter.OpenProcess("task-clock")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	if err := c.Start(); err != nil {
		log.Fatal(err)
	}
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() { slices.Sort(make([]int, 1<<20)) })
	}
	workers.Wait()

	counts, err := c.Read()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.1f ms of CPU time\n", counts[0].Value/1e6)
}

func ExampleBenchmark() {
	// In a test file, this function is BenchmarkSort.
	result := testing.Benchmark(func(b *testing.B) {
		numbers := make([]int, 1000)
		counter.Benchmark(b, "instructions,BRANCH_MISS,task-clock")
		for b.Loop() {
			slices.Sort(numbers)
		}
	})
	fmt.Println(result)
}

func ExampleCount_String() {
	fmt.Println(counter.Count{Name: "page-faults", Unit: "count", Value: 1000, Kind: counter.Exact, Share: 1})
	fmt.Println(counter.Count{Name: "L1_MISS", Unit: "count", Value: 52000, Kind: counter.Scaled, Share: 0.5})
	fmt.Println(counter.Count{Name: "L2_MISS", Kind: counter.NotMeasured})
	// Output:
	// page-faults: 1000
	// L1_MISS: 52000 (scaled, counted 50.0% of the time)
	// L2_MISS: not measured
}
