package topdown

import (
	"iter"
	"strings"

	"github.com/hwprof/hwprof/internal/base/schema"
)

const prefix = schema.Topdown + "."

// A Node is one part of the slots. The values of its measured children add up to its own.
type Node struct {
	// Name is its sample type in a profile, such as
	// "topdown.backend_bound.memory_bound". The root is "topdown.slots", or
	// "topdown.cycles" in a stall breakdown.
	Name  string
	Title string
	Level int // 0 for the root

	Measured bool
	Value    float64  // in the model's unit
	Share    float64  // of the root, from 0 to 1
	Missing  []string // the events that it lacks to be measured

	// Events are the inputs of its formula. For the root of a derived profile
	// they are the sample types whose stacks carry the tree.
	Events  []string
	Formula string // as a share of the root, then a line for each term in it
	About   string
	Advice  string // what usually helps
	Note    string // why its children leave a gap, or what was adjusted, if there is more to say than Missing does

	// Adjusted is set where the events disagree: the formula gave clearly less
	// than 0, or the children had to be scaled to fit. Note says which.
	Adjusted bool

	// Unattributed marks the last child of a measured node: what the others leave.
	Unattributed bool
	Children     []*Node
}

// Key returns the name without its stem, such as "backend_bound.memory_bound".
func (n *Node) Key() string { return strings.TrimPrefix(n.Name, prefix) }

// All yields n and all below it, parents first.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, child := range n.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// Find returns the node with a name or key, in any letter case, or nil.
func (n *Node) Find(name string) *Node {
	for node := range n.All() {
		if strings.EqualFold(name, node.Name) || strings.EqualFold(name, node.Key()) {
			return node
		}
	}
	return nil
}

// IsDerived reports whether a sample type is one that Derive writes.
func IsDerived(sampleType string) bool { return strings.HasPrefix(sampleType, prefix) }
