package symtab

import "testing"

func TestShort(t *testing.T) {
	for name, want := range map[string]string{
		"parse.part.0.cold":                         "parse",
		"main.coldStart":                            "main.coldStart",
		"_ZNSt6vectorIiSaIiEE9push_backERKi.isra.0": "std::vector::push_back",
		"_ZN47_$LT$known..T$u20$as$u20$core..clone..Clone$GT$5clone17h0123456789abcdefE": "<known::T as core::clone::Clone>::clone",
		"main.(*T).clone":                               "main.(*T).clone",
		"_Znwm@plt":                                     "operator new@plt",
		"_ZN5known4most17h0123456789abcdefE":            "known::most",
		"_RNvCs1234_5known4most":                        "known::most",
		"_Z4stepv._omp_fn.1.cold":                       "step._omp_fn.1",
		"_Z4stepv.omp_outlined.2":                       "step.omp_outlined.2",
		"step.constprop.0._omp_fn.1.isra.0":             "step._omp_fn.1",
		".omp_outlined..3":                              ".omp_outlined..3",
		"parse.__part.1":                                "parse",
		"_RINvCs1234_5known4mosthE":                     "known::most",
		"_RNvMCs1234_5knownNtB2_4Grid3get":              "known::Grid::get",
		"_RNvXCs1234_5knownINtB2_2CihENtB2_5Shape4area": "<known::Ci<u8> as known::Shape>::area",
		"_Z": "_Z",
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
