package datatype

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/base/fields"
)

// asWritten returns the name of a C++ or Rust type as a programmer writes it,
// without the standard library's default arguments. Those make a map of strings
// 400 characters long, and gcc and clang spell them differently.
func asWritten(name string, language fields.Language) string {
	switch {
	case !strings.Contains(name, "<"):
		return name
	case language == fields.Rust:
		return rustDefaults.Replace(name)
	case language == fields.CPP:
		name = gccNumbers.ReplaceAllStringFunc(inlineNamespaces.Replace(name), usualNumber)
		name = gccConstants.ReplaceAllString(name, "<const $1,")
		return cppTypedefs.Replace(withoutDefaults(name))
	}
	return name
}

var (
	rustDefaults     = strings.NewReplacer(", alloc::alloc::Global>", ">", ", std::hash::random::RandomState>", ">")
	inlineNamespaces = strings.NewReplacer("std::__cxx11::", "std::", "std::__1::", "std::")
	cppTypedefs      = strings.NewReplacer("std::basic_string<char>", "std::string", "std::basic_string_view<char>", "std::string_view")
	gccNumbers       = regexp.MustCompile(`\b(long long|long|short)( unsigned)? int\b`)
	gccConstants     = regexp.MustCompile(`<([a-z ]+) const,`) // as in the pair that a map holds
)

// usualNumber turns "long unsigned int" into "unsigned long".
func usualNumber(spelled string) string {
	size, isUnsigned := strings.CutSuffix(strings.TrimSuffix(spelled, " int"), " unsigned")
	if isUnsigned {
		return "unsigned " + size
	}
	return size
}

// withoutDefaults drops the default arguments from the end of each standard template's list.
func withoutDefaults(name string) string {
	type list struct {
		template  string
		arguments []string
	}
	var open []list
	var current []byte // the argument in hand, or the whole name
	parentheses := 0
	for _, c := range []byte(name) {
		switch {
		case c == '<' && parentheses == 0 && len(open) < maxNesting:
			open, current = append(open, list{template: string(current)}), current[:0]
		case (c == ',' || c == '>') && parentheses == 0 && len(open) > 0:
			top := &open[len(open)-1]
			top.arguments, current = append(top.arguments, strings.TrimSpace(string(current))), current[:0]
			if c == '>' {
				current = append(current, top.template+"<"+strings.Join(givenArguments(top.template, top.arguments), ", ")+">"...)
				open = open[:len(open)-1]
			}
		default:
			switch c {
			case '(':
				parentheses++
			case ')':
				parentheses--
			}
			current = append(current, c)
		}
	}
	if len(open) > 0 {
		return name // an operator, or a character, is among the arguments
	}
	return string(current)
}

// givenArguments returns the arguments of a template up to the last that is no default.
func givenArguments(template string, arguments []string) []string {
	template = strings.TrimPrefix(strings.TrimSpace(template), "const ")
	required, isStandard := requiredArguments[strings.TrimPrefix(template, "std::")]
	if !isStandard || !strings.HasPrefix(template, "std::") {
		return arguments
	}
	if strings.HasPrefix(template, "std::_") { // nobody writes these, and the key and value tell which it is
		return arguments[:min(required, len(arguments))]
	}
	first := arguments[0]
	defaults := []string{"std::char_traits<" + first + ">", "std::less<" + first + ">", "std::hash<" + first + ">",
		"std::equal_to<" + first + ">", "std::default_delete<" + first + ">"}
	for len(arguments) > required {
		last := arguments[len(arguments)-1]
		if !slices.Contains(defaults, last) && !strings.HasPrefix(last, "std::allocator<") {
			break
		}
		arguments = arguments[:len(arguments)-1]
	}
	return arguments
}

var requiredArguments = map[string]int{
	"basic_string": 1, "basic_string_view": 1, "vector": 1, "deque": 1, "list": 1, "forward_list": 1, "unique_ptr": 1,
	"set": 1, "multiset": 1, "unordered_set": 1, "unordered_multiset": 1,
	"map": 2, "multimap": 2, "unordered_map": 2, "unordered_multimap": 2, "_Rb_tree": 2, "_Hashtable": 2,
}
