//go:build linux

// Package reports tests the lines and fields that reports name, diff, check and the simulator.
package reports

import (
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
