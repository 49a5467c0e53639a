package main

import (
	"github.com/spf13/cobra"

	"github.com/hwprof/hwprof/internal/counts/metric"
	"github.com/hwprof/hwprof/sampler/event"
)

// metricFlags are the flags that choose and define metrics.
type metricFlags struct{ choice metric.Choice }

func (f *metricFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&f.choice.Names, "metrics", "M", nil, "metrics or groups by `NAME`, such as CPI or cache")
	flags.StringArrayVar(&f.choice.Definitions, "metric", nil, "define a metric as `NAME=EXPR`, such as 'FAULT_RATE=page-faults / elapsed'")
	flags.StringArrayVar(&f.choice.Files, "metric-file", nil, "read metrics from a `FILE` in perf's metric JSON")
}

// metrics returns nothing when no flag was given.
func (f *metricFlags) metrics(m *event.Machine) ([]metric.Metric, error) {
	return metric.Select(m, f.choice)
}
