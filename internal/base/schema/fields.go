package schema

// Labels that, with LabelData, say which data an instruction touched.
const (
	LabelAccess  = "access"
	LabelField   = "field"
	LabelLayout  = "layout"  // the id of the stored layout that the field is in
	LabelUnnamed = "unnamed" // why there is neither a field nor a variable
)

// Labels of a sample that fell on a cache line while another thread was using it.
const (
	LabelSharing     = "sharing"
	LabelCacheLine   = "cache_line"
	LabelLineOffset  = "line_offset"
	LabelRivalOffset = "rival_offset"
	LabelSharer      = "sharer" // the thread's id
	LabelGlobal      = "global"
	LabelMember      = "member"
)
