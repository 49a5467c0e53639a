package datatype

import (
	"testing"

	"github.com/hwprof/hwprof/internal/base/fields"
)

func TestTypesAreSpelledAsWritten(t *testing.T) {
	const text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	for name, want := range map[string]string{
		text: "std::string",
		"std::map<" + text + ", long unsigned int, std::less<" + text + " >, std::allocator<std::pair<const " + text + ", long unsigned int> > >": "std::map<std::string, unsigned long>",
		"std::set<int, std::greater<int>, std::allocator<int> >":                                                                                  "std::set<int, std::greater<int>>",
		"std::unique_ptr<Item, std::default_delete<Item> >::Part":                                                                                 "std::unique_ptr<Item>::Part",
		"std::_Rb_tree<int, std::pair<int const, double>, Order, Pool>":                                                                           "std::_Rb_tree<int, std::pair<const int, double>>",
		"own::vector<int, std::allocator<int> >":                                                                                                  "own::vector<int, std::allocator<int>>",
		"Box<void (*)(int, Box<short int>)>":                                                                                                      "Box<void (*)(int, Box<short>)>",
		"Letter<'<'>":                                                                                                                             "Letter<'<'>",
	} {
		if got := asWritten(name, fields.CPP); got != want {
			t.Errorf("%s is spelled %s, want %s", name, got, want)
		}
	}
	if got := asWritten("alloc::vec::Vec<u8, alloc::alloc::Global>", fields.Rust); got != "alloc::vec::Vec<u8>" {
		t.Errorf("got %s", got)
	}
}
