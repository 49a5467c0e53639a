// Package fields is the stored form of the data that samples touched: a few
// labels on each sample, and the layouts of the types that they name. Reading
// it needs no binary. docs/profile-format.md gives the format.
package fields

import (
	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
)

// A Kind says what an instruction does to memory.
type Kind string

// The values of the label access.
const (
	Load   Kind = "load"
	Store  Kind = "store" // also an instruction that reads and then writes, without a lock
	Atomic Kind = "atomic"
)

// Writes reports whether the access needs its cache line for itself.
func (k Kind) Writes() bool { return k == Store || k == Atomic }

// A Reason says why a sample has neither a field nor a variable.
type Reason string

// The values of the label unnamed.
const (
	NoDebugInfo Reason = "no debug information"
	StackSpill  Reason = "stack spill" // a saved register, a return address or a temporary
	TypeLost    Reason = "type lost"
	NotMemory   Reason = "not a memory access"
	// UnknownInstruction is for a sample that could not be moved to the instruction that waited.
	UnknownInstruction Reason = "instruction unknown"
)

// An Access is what is known of the data that one instruction touches.
type Access struct {
	Kind Kind // empty unless the instruction is known to touch memory
	// Layout is the type that Field is part of, or nil where there is no field.
	Layout *Layout
	// Field has an empty Path, and the size of the type, where the access
	// spans several of the type's members or lies in an unnamed union.
	Field Field
	// Data is the variable, or for a sample with an address perhaps the region.
	Data string
	// Unnamed is set where the instruction gave neither a field nor a variable.
	// An Access that is all empty belongs to a sample that was not examined.
	Unnamed Reason
}

// Name returns the label field, such as "shop::Item.price.tax", or "".
func (a Access) Name() string {
	switch {
	case a.Layout == nil:
		return ""
	case a.Field.Path == "":
		return a.Layout.Name
	}
	return a.Layout.Name + "." + a.Field.Path
}

// Labels lists the labels that hold an Access. Whatever sums samples by fewer
// labels must keep all of these, or none.
var Labels = []string{schema.LabelAccess, schema.LabelField, schema.LabelLayout, schema.LabelData, schema.LabelUnnamed}

// AddLabels adds the access to a sample's labels. It leaves a label data that
// is already there: that one comes from the sampled address.
func (a Access) AddLabels(labels map[string][]string) {
	set := func(key, value string) {
		if value != "" {
			labels[key] = []string{value}
		}
	}
	set(schema.LabelAccess, string(a.Kind))
	set(schema.LabelUnnamed, string(a.Unnamed))
	if a.Layout != nil {
		set(schema.LabelField, a.Name())
		set(schema.LabelLayout, a.Layout.ID)
	}
	if labels[schema.LabelData] == nil {
		set(schema.LabelData, a.Data)
	}
}

// Of returns what a sample's labels say. A field whose layout the profile has
// lost gets a layout that has only a name, which is then the whole label.
func (l *Layouts) Of(s *pprof.Sample) Access {
	a := Access{
		Kind: Kind(pprofio.Label(s, schema.LabelAccess)), Data: pprofio.Label(s, schema.LabelData), Unnamed: Reason(pprofio.Label(s, schema.LabelUnnamed)),
	}
	name := pprofio.Label(s, schema.LabelField)
	if name != "" {
		found := l.find(pprofio.Label(s, schema.LabelLayout), name)
		a.Layout, a.Field = found.layout, found.field
	}
	return a
}
