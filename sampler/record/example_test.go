package record_test

import (
	"fmt"
	"log"

	"github.com/hwprof/hwprof/sampler/record"
)

func ExampleDecoder() {
	const sampleIP, sampleTID = 1, 2 // PERF_SAMPLE_IP, PERF_SAMPLE_TID
	decoder := record.NewDecoder([]record.Layout{{SampleType: sampleIP | sampleTID, Period: 2000}})

	decoded, err := decoder.Decode([]byte{
		9, 0, 0, 0, 2, 0, 24, 0, // a sample, in user mode, of 24 bytes
		0x36, 0x11, 0x40, 0, 0, 0, 0, 0, // its address
		42, 0, 0, 0, 43, 0, 0, 0, // its process and thread
	})
	if err != nil {
		log.Fatal(err)
	}
	if s, ok := decoded.(*record.Sample); ok {
		fmt.Printf("%d events at %#x in thread %d\n", s.Period, s.IP, s.TID)
	}
	// Output: 2000 events at 0x401136 in thread 43
}

func ExampleSample_Operation() {
	s := record.Sample{IP: 0x401136, Latency: 310, DataSource: 0x1a68201042}
	if op, ok := s.Operation(record.OpMemory); ok {
		fmt.Println(op.Source, op.Latency, op.Outcome&record.L3Miss != 0)
	}
	// Output: DRAM 310 true
}
