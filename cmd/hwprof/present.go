package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/base/outfile"
	"github.com/hwprof/hwprof/internal/base/text"
	"github.com/hwprof/hwprof/internal/show/page"
)

// rowLimit sets a number of rows from a flag. All rows are -1.
func rowLimit(limit *int) func(string) error {
	return func(rows string) (err error) {
		if rows == "all" {
			*limit = -1
		} else if *limit, err = strconv.Atoi(rows); err != nil || *limit < 1 {
			return errors.New("give a number from 1, or all")
		}
		return nil
	}
}

// pageTarget is the file that --html names.
func pageTarget(path string, force bool, inputsAre string, inputs []string) outfile.Target {
	return outfile.Target{Path: path, Flag: "--html", Kind: outfile.Page, Inputs: inputs, InputsAre: inputsAre, Force: force}
}

func writePage(cmd *cobra.Command, p page.Page, to outfile.Target) error {
	if err := p.Save(cmd.Context(), to); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s; open it in a browser.\n", text.Safe(to.Path))
	return nil
}
