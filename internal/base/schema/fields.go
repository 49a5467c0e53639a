package schema

// Labels that, with LabelData, say which data an instruction touched.
const (
	LabelAccess  = "access"
	LabelField   = "field"
	LabelLayout  = "layout"  // the id of the stored layout that the field is in
	LabelUnnamed = "unnamed" // why there is neither a field nor a variable
)
