package merge

import (
	"fmt"

	"github.com/hwprof/hwprof/profile"
)

// eventCaches has, for each simulated event, the caches in which it was counted.
type eventCaches map[string]heldCaches

type heldCaches struct{ geometry, holder string }

// add refuses the runs of the named profile if they count an event in other caches than an earlier one did.
func (c eventCaches) add(name string, runs []profile.Run) error {
	for _, run := range runs {
		if run.Caches == "" {
			continue
		}
		for _, e := range run.Events {
			earlier, ok := c[e.Name]
			if ok && earlier.holder != name && earlier.geometry != run.Caches {
				return fmt.Errorf("%s simulates the caches %s, and %s simulates %s, so their sum would be that of no machine; "+
					"record both with the same --cache", earlier.holder, earlier.geometry, name, run.Caches)
			}
			if !ok {
				c[e.Name] = heldCaches{run.Caches, name}
			}
		}
	}
	return nil
}
