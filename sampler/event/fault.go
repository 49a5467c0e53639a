package event

// CountsFaults reports whether the attr counts page faults: all, or the minor or major ones.
func (a *Attr) CountsFaults() bool {
	const typeSoftware, all, minor, major = 1, 2, 5, 6
	return a.Type == typeSoftware && (a.Config == all || a.Config == minor || a.Config == major)
}
