//go:build manpages

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// releaseCommands are for the release script. Their build tag keeps the Markdown converter out of the product.
func releaseCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use:    "man DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			root.DisableAutoGenTag = true
			header := &doc.GenManHeader{Section: "1", Source: "hwprof " + root.Version, Manual: "hwprof"}
			return doc.GenManTree(root, header, args[0])
		},
	}}
}
