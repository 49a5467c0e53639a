package insn

import "strings"

// neverReturning has the functions of the languages' own libraries that end the program or unwind its stack.
var neverReturning = map[string]bool{
	"abort": true, "exit": true, "_exit": true, "__assert_fail": true, "__stack_chk_fail": true,
	"__cxa_throw": true, "__cxa_rethrow": true, "_Unwind_Resume": true,
	"runtime.gopanic": true, "runtime.throw": true, "runtime.panicBounds": true, "runtime.panicdivide": true, "runtime.panicshift": true,
}

// neverReturningFamilies has the prefixes of more of them. Before 1.26, Go had one function for each kind of bounds check.
var neverReturningFamilies = []string{"runtime.panicIndex", "runtime.panicSlice", "runtime.panicdottype", "runtime.panicunsafe"}

// neverReturns reports whether the function at an address is known not to return.
func (c *Code) neverReturns(addr uint64) bool {
	known, ok := c.endings.Load(addr)
	if ok {
		return known.(bool)
	}
	never := isNeverReturning(strings.TrimSuffix(c.nameAt(addr), "@plt"))
	c.endings.Store(addr, never)
	return never
}

func isNeverReturning(symbol string) bool {
	for _, family := range neverReturningFamilies {
		if strings.HasPrefix(symbol, family) {
			return true
		}
	}
	throws := strings.HasPrefix(symbol, "_ZSt") && strings.HasPrefix(strings.TrimLeft(symbol[4:], "0123456789"), "__throw_") // std::__throw_length_error
	return throws || neverReturning[symbol]
}

// endsForGood reports whether a block ends in a call that never returns, with other code that is jumped to behind it.
// Going on from the call would make that code a join, and lose all that its registers are known to hold.
func (f *Function) endsForGood(b int, around surroundings) bool {
	if around.neverReturns == nil || len(f.Blocks[b+1].Preds) == 0 {
		return false
	}
	last := f.Blocks[b].End - 1
	for last > f.Blocks[b].First && f.Insts[last].Kind == Padding {
		last--
	}
	call := &f.Insts[last]
	return call.Kind == Call && call.Target != 0 && around.neverReturns(call.Target)
}
