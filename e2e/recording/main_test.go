//go:build linux

// Package recording tests record and stat on the real kernel: targets, signals, counts and waits.
package recording

import (
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
