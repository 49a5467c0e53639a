package dwarf

// A span is the addresses [start, end).
type span struct{ start, end uint64 }

// Kinds of entry in a DWARF 5 range list.
const (
	rangeEnd = iota
	rangeBaseAddressx
	rangeStartxEndx
	rangeStartxLength
	rangeOffsetPair
	rangeBaseAddress
	rangeStartEnd
	rangeStartLength
)

// isCode tells real addresses from those of functions that the linker
// dropped, which it sets to 0, 1, -1, -2 or a small offset.
func (d *Data) isCode(addr uint64) bool { return d.code.start <= addr && addr < d.code.end }

// A rangeReader reads the addresses of entries. It has a budget of list
// entries because any number of entries can point at one long list.
type rangeReader struct {
	spans  []span
	budget int
}

// read returns the code that an entry covers, valid until the next call.
func (r *rangeReader) read(u *unit, e *entry) []span {
	r.spans = r.spans[:0]
	switch {
	case !e.has(fieldRanges):
		low, high := u.address(e.get(fieldLowPC)), e.get(fieldHighPC)
		if high.form == formAddr || high.form.isAddressIndex() {
			r.add(u, low, u.address(high))
		} else {
			r.add(u, low, low+high.n)
		}
	case u.version < 5:
		r.readPairs(u, cursorAt(u.data.ranges, u.rangesBase+e.values[fieldRanges].n))
	default:
		list := e.values[fieldRanges]
		if list.form == formRnglistx {
			offset, ok := tableEntry(u.data.rnglists, u.rnglistsBase, list.n, u.offsetSize)
			if !ok {
				return nil
			}
			list.n = u.rnglistsBase + offset
		}
		r.readList(u, cursorAt(u.data.rnglists, list.n))
	}
	return r.spans
}

func (r *rangeReader) add(u *unit, start, end uint64) {
	if start < end && u.data.isCode(start) {
		r.spans = append(r.spans, span{start, end})
	}
}

func (r *rangeReader) readPairs(u *unit, c cursor) {
	base, newBase := u.lowPC, ^uint64(0)>>(64-8*u.addrSize)
	for ; r.budget > 0; r.budget-- {
		start, end := c.uint(u.addrSize), c.uint(u.addrSize)
		switch {
		case c.failed() || start == 0 && end == 0:
			return
		case start == newBase:
			base = end
		case base == 0 || u.data.isCode(base): // 0 makes the pairs absolute
			r.add(u, base+start, base+end)
		}
	}
}

func (r *rangeReader) readList(u *unit, c cursor) {
	base, dropped := u.lowPC, false
	for ; r.budget > 0; r.budget-- {
		var start, end uint64
		switch c.byte() {
		case rangeBaseAddressx:
			base = u.indexedAddress(c.uleb())
			dropped = !u.data.isCode(base)
		case rangeBaseAddress:
			base = c.uint(u.addrSize)
			dropped = !u.data.isCode(base)
		case rangeOffsetPair:
			start, end = base+c.uleb(), base+c.uleb()
			if dropped {
				continue
			}
		case rangeStartxEndx:
			start, end = u.indexedAddress(c.uleb()), u.indexedAddress(c.uleb())
		case rangeStartxLength:
			start = u.indexedAddress(c.uleb())
			end = start + c.uleb()
		case rangeStartEnd:
			start, end = c.uint(u.addrSize), c.uint(u.addrSize)
		case rangeStartLength:
			start = c.uint(u.addrSize)
			end = start + c.uleb()
		default:
			return
		}
		if !c.failed() {
			r.add(u, start, end)
		}
	}
}

// firstAtOrAfter returns the index of the first sorted address that is at least addr.
func firstAtOrAfter(addrs []uint64, addr uint64) int {
	low, n := 0, len(addrs)
	for n > 0 {
		half := n / 2
		if addrs[low+half] < addr {
			low += n - half
		}
		n = half
	}
	return low
}
