package sums

import "testing"

func TestEachCauseOfTruncationHasASubjectOfItsOwn(t *testing.T) {
	var s Sums
	s.unwinding.Stacks = 1000
	causes := s.unwinding.Cut[1:] // the first is for stacks that are whole
	for i := range causes {
		causes[i] = 100
	}
	subjects := map[string]bool{}
	for _, f := range s.StackFindings("dwarf", false) {
		subjects[f.Subject] = true
	}
	if len(subjects) != len(causes) || subjects[""] {
		t.Errorf("%d causes have the subjects %v", len(causes), subjects)
	}
}

func TestMissingFramePointersAreAboutTheWorstFile(t *testing.T) {
	var s Sums
	s.unwinding.Stacks, s.unwinding.Frameless.Stacks = 1000, 900
	s.unwinding.Frameless.Paths = []string{"/opt/libfast.so", "/opt/app"}
	found := s.StackFindings("fp", true)
	if len(found) != 1 || found[0].Subject != "/opt/libfast.so" {
		t.Errorf("found %+v", found)
	}
}
