package main

import (
	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/analyze/source"
	"github.com/hwprof/hwprof/profile"
)

// profileFlags are shared by the commands that show profiles beside their source.
type profileFlags struct{ sourceMap []string }

func (f *profileFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.sourceMap, "source-map", nil, "look for source that was built under OLD in NEW (`OLD=NEW`; may be repeated)")
}

// read gives sum the paths, or that of the default profile.
func (f *profileFlags) read(paths []string, sum func([]string) (*profile.Profile, error)) (*profile.Profile, source.Map, error) {
	sourceMap, err := source.ParseMap(f.sourceMap)
	if err != nil {
		return nil, nil, err
	}
	if len(paths) == 0 {
		paths = []string{defaultProfile}
	}
	p, err := sum(paths)
	return p, sourceMap, err
}
