//go:build linux

// Package machines tests other hardware: the scripted kernel, the emulated guest, imported recordings,
// and a PMU where there is one.
package machines

import (
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
