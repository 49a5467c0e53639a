package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hwprof/hwprof/internal/analyze/merge"
	"github.com/hwprof/hwprof/internal/show/view"
	"github.com/hwprof/hwprof/profile"
)

func newViewCommand() *cobra.Command {
	var opts view.Options
	var input profileFlags
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "view [flags] [PROFILE…]",
		Short: "Open flame graphs and call graphs in pprof's web interface",
		Long: `View serves pprof's web interface, which is built in, on localhost alone until
you press Ctrl-C. The address holds a random token, which keeps other users out.
Several profiles are summed; the default is ` + defaultProfile + `.
Its Graph page needs Graphviz.`,
		Example: `  hwprof view
  hwprof view --no-browser --port 8080    # and on your laptop: ssh -L 8080:localhost:8080 HOST`,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, paths, err := input.read(args, sumOrDifference)
			if err != nil {
				return err
			}
			opts.SourceMap, opts.Log = paths, cmd.ErrOrStderr()
			opts.Browser = !noBrowser && term.IsTerminal(int(os.Stderr.Fd()))
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return view.Serve(ctx, p, opts)
		},
	}
	cmd.Flags().Uint16Var(&opts.Port, "port", 0, "listen on this `PORT` (default: any free one)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the address")
	input.register(cmd)
	return cmd
}

// sumOrDifference takes a single file as it is, since pprof shows a difference as one.
func sumOrDifference(paths []string) (*profile.Profile, error) {
	if len(paths) == 1 {
		return profile.ReadFile(paths[0])
	}
	return merge.Files(paths)
}
