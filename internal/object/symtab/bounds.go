package symtab

// Bounds returns the addresses that the symbol covers. Of aliases, it takes the longest.
func (m Match) Bounds() (start, end uint64, ok bool) {
	for _, e := range m.aliases {
		start, end = e.start, max(end, e.end)
	}
	return start, end, end > m.addr
}
