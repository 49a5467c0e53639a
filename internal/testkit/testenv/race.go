//go:build race

package testenv

import "os"

func init() {
	raceDetector = true
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0") // or each run of hwprof takes a second more
}
