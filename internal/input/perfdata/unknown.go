package perfdata

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/base/text"
)

// knownSampleFields has the bits of sample_type up to PERF_SAMPLE_WEIGHT_STRUCT.
const knownSampleFields = 1<<25 - 1

// isKnownType reports whether a type of record is read, or known to hold no part of a sample.
func isKnownType(kind uint32) bool {
	const lastOfPerf = 86 // PERF_RECORD_SCHEDSTAT_DOMAIN
	// Android's simpleperf has types of its own.
	const simpleperf, split, splitEnd, callchain, lastOfSimpleperf = 1 << 15, 4, 5, 7, 10
	switch {
	case kind <= typeCallchainDeferred, kind >= typeAttr && kind <= lastOfPerf:
		return true
	case kind == simpleperf+split, kind == simpleperf+splitEnd, kind == simpleperf+callchain:
		return false
	}
	return kind > simpleperf && kind <= simpleperf+lastOfSimpleperf
}

// warnOfUnknown tells of the records and fields of a newer perf, since any may hold part of a sample.
func (r *reader) warnOfUnknown() {
	const advice = "so the profile may lack samples or parts of them, such as callers. Compare with perf report, or use a newer hwprof"
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(r.unknownTypes)) {
		kinds = append(kinds, fmt.Sprintf("%s of type %d", text.Plural(r.unknownTypes[kind], "record"), kind))
	}
	const mostListed = 5
	if len(kinds) > mostListed {
		kinds = append(kinds[:mostListed], "others")
	}
	if kinds != nil {
		r.warn(rule.UnknownRecords, "hwprof left out what it does not know ("+strings.Join(kinds, ", ")+"), "+advice)
	}
	var fields uint64
	for _, a := range r.attrs {
		fields |= a.SampleType &^ knownSampleFields
	}
	if fields != 0 {
		r.warn(rule.UnknownRecords, fmt.Sprintf("the samples have fields that hwprof does not know (sample_type %#x), %s", fields, advice))
	}
}
