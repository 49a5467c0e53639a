package diff

import "github.com/hwprof/hwprof/profile"

type RowData = rowData

// Profiles is Files for two profiles in memory.
func Profiles(base, next *profile.Profile, opts Options) (*Comparison, error) {
	c := &Comparison{Options: opts, sides: [2]*side{newSide("base"), newSide("new")}}
	for n, p := range []*profile.Profile{base, next} {
		if err := c.sides[n].add(c.sides[n].title+".pb.gz", p, opts); err != nil {
			return nil, err
		}
	}
	return c, c.compare()
}
