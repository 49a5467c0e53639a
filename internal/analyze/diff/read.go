package diff

import (
	"cmp"
	"os"
	"slices"
	"sync"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/profile"
)

// A reader visits the profiles of one side, and can do so again.
type reader struct {
	paths []string
	// held keeps them where one came through a pipe.
	held []*profile.Profile
}

func (r *reader) each(visit func(path string, p *profile.Profile) error) error {
	if r.held == nil {
		hold := slices.ContainsFunc(r.paths, isPipe)
		return merge.Each(r.paths, func(path string, p *profile.Profile) error {
			if hold {
				r.held = append(r.held, p)
			}
			return visit(path, p)
		})
	}
	for i, p := range r.held {
		if err := visit(r.paths[i], p); err != nil {
			return err
		}
	}
	return nil
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// A reading says how to read the sides so that they can be compared. Only the runs of both tell that.
type reading struct {
	// withoutKernel is for when only some have kernel samples. Every line that enters the kernel would seem to have changed.
	withoutKernel bool
	// wholeFunctions adds the sums that equalizeBlame needs. They cost another pass over the stacks.
	wholeFunctions bool
}

// read fills the sides. In the few cases that need a special reading, it reads the profiles twice.
func (c *Comparison) read(inputs *[2]reader) error {
	if err := c.readAs(reading{}, inputs); err != nil {
		return err
	}
	note, uneven := merge.UnevenKernel(c.runs())
	if uneven {
		c.Findings = append(c.Findings, note)
	}
	needed := reading{withoutKernel: uneven, wholeFunctions: merge.DifferentBlame(c.runs()) != nil}
	if needed == (reading{}) {
		return nil
	}
	return c.readAs(needed, inputs)
}

func (c *Comparison) readAs(how reading, inputs *[2]reader) error {
	c.sides = [2]*side{newSide("base"), newSide("new")}
	var readers sync.WaitGroup
	var errs [2]error // so that the base's comes first, whichever is quicker
	for n, s := range c.sides {
		readers.Go(func() {
			errs[n] = inputs[n].each(func(path string, p *profile.Profile) error {
				if how.withoutKernel && merge.HasKernelSamples(p.Runs) {
					p = merge.WithoutKernelSamples(p)
				}
				return s.add(path, p, c.Options, how.wholeFunctions)
			})
		})
	}
	readers.Wait()
	return cmp.Or(errs[0], errs[1])
}
