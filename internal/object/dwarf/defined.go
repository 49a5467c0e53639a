package dwarf

import (
	"bytes"
	"debug/dwarf"

	"github.com/hwprof/hwprof/internal/object/mapped"
)

// Defines reports whether any unit defines a function with that name, which is not a mangled one.
// The definition stays when the function's code is folded into another's; an alias has none.
// The first call reads every unit.
func (d *Data) Defines(name string) bool { return d.definedNames()[name] }

func (d *Data) readDefinedNames() map[string]bool {
	offsets := d.unitOffsets()
	byUnit := make([][]string, len(offsets))
	// A unit that cannot be read defines nothing; Lookup reports it.
	_ = mapped.Each(len(offsets), func(i int) error {
		u, err := d.unitAt(offsets[i])
		if err == nil && u.root.has(fieldDwoName) {
			u, err = u.split()
		}
		if err == nil {
			byUnit[i] = u.definedNames()
		}
		return err
	})
	defined := map[string]bool{}
	for _, names := range byUnit {
		for _, name := range names {
			defined[name] = true
		}
	}
	return defined
}

func (u *unit) definedNames() (names []string) {
	var e entry
	for c := (cursor{u.info, u.first}); c.more(); {
		a := u.next(&c)
		if a == nil {
			continue
		}
		if a.tag != dwarf.TagSubprogram || a.has(fieldDeclaration) {
			u.pass(&c, a)
			continue
		}
		u.read(&c, a, &e)
		name := u.text(e.get(fieldLinkageName))
		if len(name) == 0 {
			name = u.text(e.get(fieldName))
		}
		if len(name) > 0 && !bytes.HasPrefix(name, []byte("_Z")) {
			names = append(names, string(name))
		}
	}
	return names
}
