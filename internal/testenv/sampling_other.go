//go:build !linux

package testenv

import "testing"

// Sampling skips the test: only Linux can record.
func Sampling(t testing.TB) {
	t.Helper()
	t.Skip("recording needs Linux")
}
