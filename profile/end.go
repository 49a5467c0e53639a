package profile

import "fmt"

// An End says how the program of a run ended.
type End struct {
	Cause EndCause `json:"cause"`
	// Status is the exit status as a shell gives it: 128+N for signal N. It is 0 for EndedByDuration.
	Status int `json:"status"`
	// Signal is the number of the signal, for EndedBySignal.
	Signal int `json:"signal,omitempty"`
}

// An EndCause is what ended a run.
type EndCause string

// The causes.
const (
	EndedByExit     EndCause = "exit"
	EndedBySignal   EndCause = "signal"
	EndedByDuration EndCause = "duration" // the program still ran when --duration was over
)

// String completes the sentence "The program ...".
func (e End) String() string {
	switch e.Cause {
	case EndedBySignal:
		return fmt.Sprintf("was killed by signal %d", e.Signal)
	case EndedByDuration:
		return "still ran when --duration was over"
	}
	return fmt.Sprintf("exited with status %d", e.Status)
}
