package sums

// A numbering gives distinct values the numbers 0, 1, 2… in order of arrival.
type numbering[T comparable] struct {
	values  []T
	indexes map[T]int32
}

func (n *numbering[T]) index(value T) int32 {
	i, ok := n.indexes[value]
	if !ok {
		if n.indexes == nil {
			n.indexes = map[T]int32{}
		}
		i = int32(len(n.values))
		n.values, n.indexes[value] = append(n.values, value), i
	}
	return i
}
