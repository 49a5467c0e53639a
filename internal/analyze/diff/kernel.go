package diff

import (
	"os"
	"slices"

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

// equalizeKernel reads the profiles again without their kernel samples, if only some
// have them. Otherwise every line that enters the kernel would seem to have changed.
func (c *Comparison) equalizeKernel(readers *[2]reader) error {
	note, uneven := merge.UnevenKernel(c.runs())
	if !uneven {
		return nil
	}
	c.Findings = append(c.Findings, note)
	for n, old := range c.sides {
		if !merge.HasKernelSamples(old.ledger.Runs) {
			continue
		}
		c.sides[n] = newSide(old.title)
		err := readers[n].each(func(path string, p *profile.Profile) error {
			return c.sides[n].add(path, merge.WithoutKernelSamples(p), c.Options)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
