package record

// An Origin is where a record was written, by its struct sample_id. What that lacks is -1.
type Origin struct{ PID, TID, CPU int32 }

// Origin reads the origin of a record that is not a sample.
func (d *Decoder) Origin(raw []byte) Origin {
	origin := Origin{-1, -1, -1}
	if len(d.layouts) == 0 {
		return origin
	}
	offsets := d.layouts[max(d.attrOf(d.layouts[0].other.id.read(raw)), 0)].other
	if offsets.tid != 0 {
		origin.PID, origin.TID = halves(offsets.tid.read(raw))
	}
	if offsets.cpu != 0 {
		origin.CPU = int32(offsets.cpu.read(raw))
	}
	return origin
}
