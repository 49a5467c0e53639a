//go:build linux

// Selfcount counts its own instructions around a loop of two, and prints each
// count on a line.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/hwprof/hwprof/sampler/counter"
)

// spin runs 2n instructions, and two more.
func spin(n int)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func experiment(name string, events, iterations int) {
	var specs []string
	for i := range events {
		specs = append(specs, fmt.Sprintf("instructions:name=i%d", i))
	}
	c, err := counter.Open(specs...)
	check(err)
	defer c.Close()
	check(c.Start())
	spin(iterations)
	check(c.Stop())
	counts, err := c.Read()
	check(err)
	for _, count := range counts {
		fmt.Printf("%s %q %.0f %f\n", name, count.Kind, count.Value, count.Share)
	}
}

func main() {
	long := flag.Int("long", 0, "iterations of the multiplexed experiment")
	flag.Parse()
	experiment("alone", 1, 1_000_000)
	experiment("multiplexed", 16, *long)
	experiment("brief", 40, 1)
}
