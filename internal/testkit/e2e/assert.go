//go:build linux

package e2e

import (
	"encoding/json"
	"math"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/internal/analyze/result"
)

// Decode reads JSON.
func Decode[T any](t *testing.T, encoded string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(encoded), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, encoded)
	}
	return value
}

// Near checks a figure.
func Near[N int | int64 | uint64 | float64](t *testing.T, what string, got, want, tolerance N) {
	t.Helper()
	if !(math.Abs(float64(got)-float64(want)) <= float64(tolerance)) {
		t.Errorf("%s = %v, want %v ± %v", what, got, want, tolerance)
	}
}

// Contains checks that text has each part.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// Check ends the test at an error.
func Check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Matches checks text against a regular expression.
func Matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("no match for %q in:\n%s", pattern, text)
	}
}

// Unwrapped undoes the wrapping of lines.
func Unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// CheckFindings compares findings with a list such as "error subset, note skid", and looks for phrases in them.
func CheckFindings(t *testing.T, result result.Result, want string, phrases ...string) {
	t.Helper()
	var got []string
	var messages string
	for _, f := range result.Findings {
		got, messages = append(got, string(f.Severity)+" "+f.Rule), messages+f.Message+"\n"
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("found %q, want %q:\n%s", got, want, messages)
	}
	Contains(t, messages, phrases...)
}

// CheckFigure checks that a figure was measured, and its value.
func CheckFigure(t *testing.T, figures result.Figures, name string, want, tolerance float64) {
	t.Helper()
	if figures[name] == nil {
		t.Fatalf("%s is not measured", name)
	}
	Near(t, name, *figures[name], want, tolerance)
}

// NeedStalledSamples skips where samples stay as the interrupt gave them.
func NeedStalledSamples(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only on amd64 are inexact samples moved to the instruction that waited")
	}
}
