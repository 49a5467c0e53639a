package symbolize

// A Frame is one function at an address. An address in inlined code has several.
type Frame struct {
	// Function is the name for people: demangled, without parameters, template
	// arguments or Rust's hash.
	Function string
	// SystemName is the name that the linker saw.
	SystemName string
	// File and Line are "" and 0 where the code has only a symbol.
	File string
	Line int
	// StartLine is the line of the function's declaration, or 0.
	StartLine int
}
