package symtab

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hwprof/hwprof/internal/object/elffile"
)

// A Symbol is a variable or function with its place in the file.
type Symbol struct {
	Name       string // as a user would write it
	Addr, Size uint64
}

// compilerSuffix is what compilers and linkers add to a variable's name: count.0
// for a static in a function, count.lto_priv.1, count.llvm.123, stdout@GLIBC_2.2.5.
var compilerSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\.(\d+|lto_priv|llvm))+$|@.*`) })

// Named returns the symbols of a name, in order of address. Where none has the
// whole name, it may be the last part of one: total for shop::total or main.total.
func (t *Table) Named(name string) []Symbol {
	lastWord := []byte(name[strings.LastIndexAny(name, ":./")+1:])
	var whole, partly []Symbol
	for _, e := range t.entries {
		raw := elffile.CString(t.pools[e.pool], uint64(e.name))
		if !bytes.Contains(raw, lastWord) { // mangling keeps each word as it is
			continue
		}
		s := Symbol{ShortName(compilerSuffix().ReplaceAllString(string(raw), "")), e.start, e.end - e.start}
		scope, ends := strings.CutSuffix(s.Name, name)
		switch {
		case s.Name == name || string(raw) == name:
			whole = append(whole, s)
		case ends && strings.ContainsAny(scope[len(scope)-1:], ":./"):
			partly = append(partly, s)
		}
	}
	if whole == nil {
		whole = partly
	}
	return slices.CompactFunc(whole, func(a, b Symbol) bool { return a.Addr == b.Addr })
}
