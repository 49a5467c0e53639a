package dwarf

import (
	"debug/dwarf"
	"slices"
	"sort"
	"strings"
)

// maxOrigins bounds a chain of references. Compilers make at most four links.
const maxOrigins = 16

// function names the entry just read. Its name and line may be in the
// abstract instance or the declaration that it refers to.
func (w *walker) function(offset uint64) *Function {
	u, e := w.unit, w.entry
	origin := e.get(fieldOrigin)
	shared := !e.has(fieldName) && !e.has(fieldLinkageName) && !e.has(fieldDeclLine) && e.tag == dwarf.TagInlinedSubroutine
	if shared && w.functions[origin] != nil {
		return w.functions[origin]
	}
	f := &Function{}
	if shared {
		w.functions[origin] = f
	}
	if e.tag == dwarf.TagInlinedSubroutine {
		w.inlined = append(w.inlined, f)
	}
	qualify := w.qualify && e.tag == dwarf.TagInlinedSubroutine
	var name, linkageName []byte
	for range maxOrigins {
		if len(linkageName) == 0 {
			linkageName = u.text(e.get(fieldLinkageName))
		}
		if len(name) == 0 && len(linkageName) == 0 {
			name = u.text(e.get(fieldName))
		}
		if f.Line == 0 {
			f.Line = int(uint32(e.get(fieldDeclLine).n))
		}
		if len(linkageName) > 0 && f.Line != 0 {
			break
		}
		next, at := u.follow(e.get(fieldOrigin))
		if next == nil || !next.entryAt(at, &e) {
			break
		}
		u, offset = next, at
	}
	if len(linkageName) > 0 {
		f.Name = string(linkageName)
		return f
	}
	f.Name = string(name)
	if qualify && f.Name != "" {
		f.Path = append(u.scopeNames(offset), f.Name)
	}
	if w.qualify && f.Line == 0 && strings.HasPrefix(f.Name, "operator()") {
		f.Line = u.scopeLine(offset) // gcc gives a lambda's line only to its closure type
	}
	return f
}

// scopeLine returns the line that declares the innermost scope around the entry at offset, or 0.
func (u *unit) scopeLine(offset uint64) int {
	scopes := u.scopes()
	i := sort.Search(len(scopes), func(i int) bool { return scopes[i].start >= offset }) - 1
	for ; i >= 0; i = scopes[i].parent {
		var e entry
		if offset < scopes[i].end && u.entryAt(scopes[i].start, &e) && e.tag != dwarf.TagSubprogram {
			return int(uint32(e.get(fieldDeclLine).n))
		}
	}
	return 0
}

func (u *unit) isCPlusPlus() bool {
	switch u.root.get(fieldLanguage).n {
	case 0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b: // C++, then its versions from 03 to 20
		return true
	}
	return false
}

// A scope is a namespace, class or function that has other entries below it.
type scope struct {
	start, end uint64
	parent     int // index in the unit's scopes, or -1
}

func (u *unit) readScopes() (scopes []scope) {
	c := cursor{u.info, u.first}
	current := -1
	var stack []int
	for c.more() && len(stack) < maxDepth {
		start := c.pos
		a := u.next(&c)
		if a == nil {
			if len(stack) == 0 {
				break
			}
			outer := stack[len(stack)-1]
			if current != outer {
				scopes[current].end = uint64(c.pos)
			}
			current, stack = outer, stack[:len(stack)-1]
			continue
		}
		u.pass(&c, a)
		if !a.children {
			continue
		}
		stack = append(stack, current)
		switch a.tag {
		case dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType, dwarf.TagSubprogram:
			scopes = append(scopes, scope{start: uint64(start), parent: current})
			current = len(scopes) - 1
		}
	}
	return scopes
}

// scopeNames returns the names around the entry at offset, outermost first.
func (u *unit) scopeNames(offset uint64) (names []string) {
	scopes := u.scopes()
	i := sort.Search(len(scopes), func(i int) bool { return scopes[i].start >= offset }) - 1
	for ; i >= 0; i = scopes[i].parent {
		if offset < scopes[i].end {
			names = append(names, u.scopeName(scopes[i].start))
		}
	}
	slices.Reverse(names)
	return names
}

func (u *unit) scopeName(offset uint64) string {
	var e entry
	for hops := 0; u != nil && hops < maxOrigins && u.entryAt(offset, &e); hops++ {
		if e.has(fieldName) {
			return string(u.text(e.values[fieldName]))
		}
		if e.tag == dwarf.TagNamespace && !e.has(fieldOrigin) {
			return "(anonymous namespace)"
		}
		u, offset = u.follow(e.get(fieldOrigin))
	}
	return "{unnamed}"
}
