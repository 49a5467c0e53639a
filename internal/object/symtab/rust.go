package symtab

import "strings"

// shortRustName shortens a demangled name of Rust's v0 scheme to what the legacy scheme shows.
// It drops the arguments of generic functions, but keeps those of an impl's type and trait:
// they are all that tells impl Shape for Circle<f32> from impl Shape for Circle<u8>.
func shortRustName(name string) string {
	var short strings.Builder
	for {
		before, _, found := strings.Cut(name, "::<")
		if !found {
			break
		}
		short.WriteString(before)
		_, name = cutBrackets(name[len(before)+len("::"):])
	}
	short.WriteString(name)
	name = short.String()

	// <shop::Item>::new is shop::Item::new.
	if strings.HasPrefix(name, "<") {
		inside, rest := cutBrackets(name)
		path, _, _ := strings.Cut(inside, "<")
		isNamedType := strings.Contains(path, "::") && !strings.ContainsAny(path, " &*([")
		if isNamedType && !strings.Contains(withoutBrackets(inside), " as ") {
			return inside + rest
		}
	}
	return name
}

// cutBrackets splits s, which starts with "<", into what the brackets hold and what follows them.
func cutBrackets(s string) (inside, rest string) {
	depth := 0
	for i := range len(s) {
		switch {
		case s[i] == '<':
			depth++
		case s[i] == '>' && s[i-1] != '-': // not the arrow of fn() -> T
			depth--
		}
		if depth == 0 {
			return s[1:i], s[i+1:]
		}
	}
	return s[1:], ""
}

// withoutBrackets removes each pair of angle brackets with what it holds.
func withoutBrackets(s string) string {
	var outside strings.Builder
	for {
		before, _, found := strings.Cut(s, "<")
		outside.WriteString(before)
		if !found {
			return outside.String()
		}
		_, s = cutBrackets(s[len(before):])
	}
}

// RustFamily returns the part of a Rust function's short name on which the legacy and v0 schemes agree. It has no
// generic arguments, since legacy has an impl's parameters (Vec<T>) where v0 has their values (Vec<u8>).
func RustFamily(name string) string {
	// Outside its type's module, legacy spells an impl as module::<impl Trait for Type>.
	if module, _, found := strings.Cut(name, "<impl "); found && !strings.Contains(module, "<") {
		inside, rest := cutBrackets(name[len(module):])
		self := withoutBrackets(strings.TrimPrefix(inside, "impl "))
		if trait, typ, isTraitImpl := strings.Cut(self, " for "); isTraitImpl {
			self = typ + " as " + trait
		}
		name = "<" + self + ">" + rest
	}
	if !strings.HasPrefix(name, "<") {
		return withoutBrackets(name)
	}
	inside, rest := cutBrackets(name)
	inside, rest = withoutBrackets(inside), withoutBrackets(rest)
	if strings.Contains(inside, " as ") {
		return "<" + inside + ">" + rest
	}
	return inside + rest
}
