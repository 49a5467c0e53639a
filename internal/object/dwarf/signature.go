package dwarf

// A typeHome is where a type unit (-fdebug-types-section) keeps its type.
type typeHome struct {
	data         *Data
	unit, offset uint64
}

// typeWithSignature returns the type that DW_FORM_ref_sig8 refers to, or the zero Entry.
func (d *Data) typeWithSignature(signature uint64) Entry {
	if d.typesOf != nil {
		d = d.typesOf
	}
	homes, _ := d.typeHomes.get(struct{}{}, func() (map[uint64]typeHome, error) {
		homes := map[uint64]typeHome{}
		d.addTypeHomes(homes)
		if d.types == nil {
			return homes, nil
		}
		// DWARF 4 has a section for them.
		s := d.sections
		s.info, _ = d.types.Prefix(^uint64(0))
		apart := newData(s, d.code)
		apart.skeleton, apart.typesOf = d.skeleton, d
		apart.addTypeHomes(homes)
		return homes, nil
	})
	home, found := homes[signature]
	if !found {
		return Entry{}
	}
	u, _ := home.data.unitAt(home.unit)
	return u.entry(home.unit + home.offset)
}

// addTypeHomes reads only the headers of the units.
func (d *Data) addTypeHomes(homes map[uint64]typeHome) {
	for _, offset := range d.unitOffsets() {
		c := cursorAt(d.info, offset)
		offsetSize := c.enter()
		isType := d.typesOf != nil
		if c.uint(2) >= 5 {
			kind := c.byte()
			isType = kind == unitType || kind == unitSplitType
		}
		c.skip(uint64(1 + offsetSize)) // the size of an address, and the abbreviations
		signature, within := c.uint(8), c.uint(offsetSize)
		if isType && !c.failed() {
			homes[signature] = typeHome{d, offset, within}
		}
	}
}
