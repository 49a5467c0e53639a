package schema

import "strings"

// Some facts are stored only in the spelling of a name or a label's value. This file alone reads them back.

// Values of LabelSource for a load that found its line modified in another core's cache.
const (
	SourceHITM       = "HITM"
	SourceRemoteHITM = "remote HITM"
)

// IsHITM reports whether a value of LabelSource is one of those.
func IsHITM(source string) bool { return source == SourceHITM || source == SourceRemoteHITM }

// IsMarker reports whether a function's name is that of a frame which stands for no code, such as Truncated.
func IsMarker(function string) bool { return strings.HasPrefix(function, "[") }

// IsRegion reports whether a value of LabelData names a region of memory, such as [heap].
func IsRegion(data string) bool { return strings.HasPrefix(data, "[") }

// IsMappedFile reports whether a value of LabelData is the path of a file.
func IsMappedFile(data string) bool { return strings.HasPrefix(data, "/") }

// ElementOf returns the value of LabelData for any element of an array.
func ElementOf(array string) string { return array + "[]" }

// ArrayOf returns the array in a name that ElementOf made.
func ArrayOf(data string) (array string, ok bool) { return strings.CutSuffix(data, "[]") }

// LatencyOf names the sample type that holds latency × period of an event: LOAD_LATENCY.cycles.
func LatencyOf(event string) string { return event + ".cycles" }

// LoadsOf returns the event in a name that LatencyOf made. A user may give an event such a name too.
func LoadsOf(sampleType string) (event string, ok bool) {
	return strings.CutSuffix(sampleType, ".cycles")
}
