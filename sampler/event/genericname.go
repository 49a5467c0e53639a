package event

// GenericName returns perf's name for the attr type and config of one of the
// kernel's generic events, such as "cycles", and "" for any other event.
func GenericName(typ uint32, config uint64) string {
	if typ == typeHardware || typ == typeCache {
		config = uint64(uint32(config)) // the upper half names a hybrid CPU's PMU
	}
	for _, g := range generics() {
		if g.typ == typ && g.config == config {
			return g.name()
		}
	}
	return ""
}
