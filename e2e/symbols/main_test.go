//go:build linux

// Package symbols tests the names and call stacks of real builds.
package symbols

import (
	"testing"

	"github.com/hwprof/hwprof/internal/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
