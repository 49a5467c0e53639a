package symtab

import "testing"

func TestShort(t *testing.T) {
	for name, want := range map[string]string{
		"parse.part.0.cold":                         "parse",
		"main.coldStart":                            "main.coldStart",
		"_ZNSt6vectorIiSaIiEE9push_backERKi.isra.0": "std::vector::push_back",
		"_Znwm@plt":                                 "operator new@plt",
		"_ZN5known4most17h0123456789abcdefE":        "known::most",
		"_RNvCs1234_5known4most":                    "known::most",
		"_Z":                                        "_Z",
	} {
		if got := ShortName(name); got != want {
			t.Errorf("Short(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestQualified(t *testing.T) {
	if got, want := QualifiedName([]string{"std", "less<pair<int, int> >", "operator<=>"}), "std::less::operator<=>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
