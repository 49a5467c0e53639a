package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/run"
	"github.com/hwprof/hwprof/internal/show/addr2line"
)

func newSymbolizeCommand() *cobra.Command {
	var opts addr2line.Options
	var output run.Output
	cmd := &cobra.Command{
		Use:   "symbolize {--exe FILE [ADDRESS…] | PROFILE -o OUT}",
		Short: "Turn addresses into functions and source lines",
		Long: `With --exe, symbolize prints the function, source line and inlined callers of
each hex address, in the layout of addr2line -a -f -i -C. It reads the addresses
from standard input unless they are arguments.

With a profile, it adds the names, lines and fields that were missing when the
profile was made. Files are checked by build id, so another build is never used.`,
		Example: `  echo 0x1139 | hwprof symbolize --exe ./app
  hwprof symbolize hwprof.pb.gz -o named.pb.gz --symbols ./debug`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case opts.Exe != "" && output.Path != "":
				return errors.New("-o is for a profile; --exe prints to standard output")
			case opts.Exe != "":
				in := cmd.InOrStdin()
				if len(args) > 0 {
					in = strings.NewReader(strings.Join(args, "\n"))
				}
				opts.Log = cmd.ErrOrStderr()
				return addr2line.Run(in, cmd.OutOrStdout(), opts)
			case len(args) != 1 || output.Path == "":
				return errors.New("give --exe FILE, or one PROFILE and -o OUT; see hwprof symbolize --help")
			case opts.JSON:
				return errors.New("--json goes with --exe; to see a profile as JSON, use hwprof report --json")
			}
			return run.Symbolize(cmd.Context(), args[0], output, opts.SymbolDirs, cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVarP(&opts.Exe, "exe", "e", "", "look up addresses in this program, library or debug `FILE`")
	addOutputFlags(cmd, &output, "", "write the named profile to `OUT`")
	cmd.Flags().BoolVar(&opts.JSON, "json", false, "print the frames as JSON")
	addSymbolsFlag(cmd, &opts.SymbolDirs)
	return cmd
}

// addSymbolsFlag adds --symbols, which every command that reads programs takes.
func addSymbolsFlag(cmd *cobra.Command, dirs *[]string) {
	cmd.Flags().Var((*folderList)(dirs), "symbols", "also look for programs and their debug files under `DIR` (may be repeated)")
}

// A folderList is a flag that takes existing folders.
type folderList []string

func (l *folderList) String() string { return strings.Join(*l, ",") }
func (*folderList) Type() string     { return "DIR" }

func (l *folderList) Set(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is a file; name the folder that holds it", dir)
	}
	*l = append(*l, dir)
	return nil
}
