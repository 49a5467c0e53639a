package fields

import (
	"fmt"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
)

// LineSize is the size of a cache line. Where lines are longer, two of these lie in each.
const LineSize = 64

// Sharing says why threads contend for a cache line.
type Sharing string

// The values of the label sharing.
const (
	FalseSharing Sharing = "false" // they use different bytes of it
	TrueSharing  Sharing = "true"  // they use the same bytes
)

// NoRival is the Rival of an access that has none.
const NoRival = -1

// Shared is what is known of a sample that fell on a cache line while another
// thread was using it. The zero Shared belongs to any other sample.
type Shared struct {
	Sharing Sharing
	Line    string // see LineName
	Offset  int64  // in the line
	// Rival is, for false sharing, the offset that this one most contends with.
	Rival  int64
	Thread int64 // its id, or 0 where the line had too many to tell apart
	// Variable is the global at the address, if there is one, and Member the way
	// from it to the address: ".hits", "[3].hits", or "+8" without types.
	Variable, Member string
}

// LineName tells a cache line from the others of a profile.
func LineName(pid int32, addr uint64) string { return fmt.Sprintf("%d:%#x", pid, addr) }

// SharedOf returns what a sample's labels say. It reports false for one that is not on a shared line.
func SharedOf(s *pprof.Sample) (shared Shared, ok bool) {
	number := func(key string, absent int64) int64 {
		value, ok := pprofio.NumLabel(s, key)
		if !ok {
			return absent
		}
		return value
	}
	kind := Sharing(pprofio.Label(s, schema.LabelSharing))
	if kind != FalseSharing && kind != TrueSharing {
		return Shared{}, false
	}
	shared = Shared{
		Sharing: kind, Line: pprofio.Label(s, schema.LabelCacheLine),
		Offset: number(schema.LabelLineOffset, -1), Rival: number(schema.LabelRivalOffset, NoRival), Thread: number(schema.LabelSharer, 0),
		Variable: pprofio.Label(s, schema.LabelGlobal), Member: pprofio.Label(s, schema.LabelMember),
	}
	return shared, 0 <= shared.Offset && shared.Offset < LineSize
}
