package rule

import "fmt"

// A Finding is a profile.Finding as the stages before package profile make it, since they cannot import that.
type Finding struct {
	Rule     Rule
	Severity Severity
	Message  string
	Subject  string // which file, program or cause it is about, where the rule has several
}

// Severity has the values of profile.Severity.
type Severity string

// The severities.
const (
	Note    Severity = "note"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Finding returns a finding of the rule.
func (r Rule) Finding(severity Severity, format string, args ...any) Finding {
	return Finding{Rule: r, Severity: severity, Message: fmt.Sprintf(format, args...)}
}

// About returns the finding with a subject.
func (f Finding) About(subject string) Finding {
	f.Subject = subject
	return f
}
