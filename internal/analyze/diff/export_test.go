package diff

import "github.com/hwprof/hwprof/profile"

type RowData = rowData

// Profiles is Files for two profiles in memory.
func Profiles(base, next *profile.Profile, opts Options) (*Comparison, error) {
	c := &Comparison{Options: opts}
	inputs := [2]reader{{[]string{"base.pb.gz"}, []*profile.Profile{base}}, {[]string{"new.pb.gz"}, []*profile.Profile{next}}}
	if err := c.read(&inputs); err != nil {
		return nil, err
	}
	return c, c.compare()
}
