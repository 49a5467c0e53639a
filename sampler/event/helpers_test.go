package event_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/hwprof/hwprof/sampler/event"
)

func cpu(t testing.TB, id string) *event.Machine {
	t.Helper()
	m, err := event.ForCPU(id, false)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func describe(t testing.TB, root fs.FS) *event.Machine {
	t.Helper()
	m, err := event.Describe(root)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func parse(t testing.TB, list string) []event.Spec {
	t.Helper()
	specs, err := event.Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	return specs
}

func plan(t testing.TB, m *event.Machine, list string) *event.Plan {
	t.Helper()
	p, err := m.Plan(parse(t, list))
	if err != nil {
		t.Fatalf("on %s: %v", m.Name, err)
	}
	return p
}

func count(t testing.TB, m *event.Machine, list string) *event.Plan {
	t.Helper()
	p, err := m.PlanCounting(parse(t, list))
	if err != nil {
		t.Fatalf("on %s: %v", m.Name, err)
	}
	return p
}

// refused checks that sampling list is refused with all of parts in the message.
func refused(t testing.TB, m *event.Machine, list string, parts ...string) {
	t.Helper()
	specs, err := m.Parse(list)
	if err == nil {
		_, err = m.Plan(specs)
	}
	if err == nil {
		t.Errorf("%s on %s was accepted", list, m.Name)
		return
	}
	contains(t, err.Error(), parts...)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, text)
		}
	}
}

// notes returns the messages of one rule.
func notes(p *event.Plan, rule string) string {
	var messages []string
	for _, n := range p.Notes {
		if n.Rule == rule {
			messages = append(messages, n.Message)
		}
	}
	return strings.Join(messages, "\n")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}
