//go:build linux

// Package manual runs the commands in the README and the docs, and the scripts in testdata.
package manual

import (
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
