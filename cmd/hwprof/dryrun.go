package main

import (
	"io"

	"github.com/hwprof/hwprof/internal/eventinfo"
	"github.com/hwprof/hwprof/sampler/event"
)

// printPlan shows what would be opened, for --dry-run.
func printPlan(w io.Writer, m *event.Machine, plan *event.Plan, asJSON bool) error {
	return writeEventInfo(w, eventinfo.DescribePlan(m, plan), asJSON)
}

func writeEventInfo(w io.Writer, info interface{ Write(io.Writer) error }, asJSON bool) error {
	if asJSON {
		return writeJSON(w, info)
	}
	return info.Write(w)
}
