package run

import (
	"fmt"
	"time"
)

func checkTimeline(step time.Duration) error {
	if step < 0 || step%time.Millisecond != 0 {
		return fmt.Errorf("--timeline %v is not a whole number of milliseconds; give a step such as 10ms", step)
	}
	return nil
}
