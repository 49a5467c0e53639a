package main

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
)

// hottestTypes is the value of a bare --layout. It reads well in the help, and is no type's name.
const hottestTypes = "the costliest"

// layoutFlag is --layout [TYPE]. The flag library takes an optional value only
// after "=", so a TYPE after a space arrives among the profiles.
type layoutFlag struct {
	// name is nil without the flag, and empty without a TYPE.
	name *string
	// next is the index of the argument that follows the flag.
	next int
}

func (f *layoutFlag) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Func("layout", "draw the struct `TYPE` with its cache lines, holes and each field's cost", func(name string) error {
		if name == hottestTypes {
			name = ""
		}
		f.name, f.next = &name, flags.NArg()
		return nil
	})
	flags.Lookup("layout").NoOptDefVal = hottestTypes
}

// split takes the TYPE out of the arguments.
func (f *layoutFlag) split(args []string) (name *string, paths []string) {
	if f.name == nil || *f.name != "" || f.next >= len(args) || mayBeProfile(args[f.next]) {
		return f.name, args
	}
	return &args[f.next], slices.Concat(args[:f.next], args[f.next+1:])
}

// mayBeProfile passes over a folder or a program, which is often named like its main type.
func mayBeProfile(path string) bool {
	if slices.Contains([]string{".gz", ".pb", ".pprof", ".prof"}, filepath.Ext(path)) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Mode()&0o111 == 0
}
