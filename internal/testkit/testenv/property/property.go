// Package property runs property tests on the same cases every time.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// RAPID_SEED or -rapid.seed tries other cases.
func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // a number always parses
	}
}

// Check is rapid.Check with a fixed seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
