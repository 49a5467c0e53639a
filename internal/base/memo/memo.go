// Package memo remembers a result for each location or function of one
// profile. It indexes by id, which is several times quicker than a map by
// pointer, and a profile's stacks hold tens of millions of frames.
package memo

// A Table remembers what a function returns for each *K.
type Table[K, V any] struct {
	compute func(*K) V
	dense   []entry[K, V]
	sparse  map[*K]V // for ids that are out of range, or not unique
}

type entry[K, V any] struct {
	key   *K
	value V
}

// New returns a table that is quickest for ids up to n.
func New[K, V any](n int, compute func(*K) V) *Table[K, V] {
	return &Table[K, V]{compute: compute, dense: make([]entry[K, V], n+1), sparse: map[*K]V{}}
}

// Get returns the result for key, whose id is given.
func (t *Table[K, V]) Get(key *K, id uint64) V {
	if id < uint64(len(t.dense)) {
		slot := &t.dense[id]
		if slot.key == nil {
			*slot = entry[K, V]{key, t.compute(key)}
		}
		if slot.key == key {
			return slot.value
		}
	}
	value, ok := t.sparse[key]
	if !ok {
		value = t.compute(key)
		t.sparse[key] = value
	}
	return value
}
