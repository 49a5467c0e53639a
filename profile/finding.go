package profile

import "encoding/json"

// A Finding is something that a reader of the numbers should know.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Events   []string `json:"events"`
	Message  string   `json:"message"`
	// Subject tells apart the findings of one rule on the same events, such as those about different files.
	Subject string `json:"subject,omitempty"`
}

// MarshalJSON writes a finding that concerns no event with an empty list, not null.
func (f Finding) MarshalJSON() ([]byte, error) {
	type plain Finding
	f.Events = append([]string{}, f.Events...)
	return json.Marshal(plain(f))
}

// Severity ranks a finding.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)
