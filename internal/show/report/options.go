package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwprof/hwprof/internal/analyze/fieldcost"
	"github.com/hwprof/hwprof/internal/analyze/tally"
)

// Grains lists the values of --by.
var Grains = []tally.Grain{
	tally.ByLine, tally.ByFunction, tally.ByAddress,
	fieldcost.ByField, fieldcost.ByType, fieldcost.ByData,
	tally.ByThread, tally.ByProcess, tally.ByObject,
}

// GrainNames returns Grains as they are typed.
func GrainNames() (names []string) {
	for _, by := range Grains {
		names = append(names, string(by))
	}
	return names
}

// check refuses options that do not go together.
func (o *Options) check() error {
	names := GrainNames()
	switch {
	case !slices.Contains(Grains, o.By):
		return fmt.Errorf("cannot report by %q; give --by %s or %s", o.By, strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
	case o.Source && o.By == tally.ByAddress:
		return errors.New("--source shows lines, not addresses; leave out one of --source and --by address")
	case o.Source && !o.By.InCode():
		return fmt.Errorf("--source shows lines; leave out one of --source and --by %s", o.By)
	case o.Topdown && !o.By.InCode():
		return fmt.Errorf("--topdown lists lines and functions; leave out one of --topdown and --by %s", o.By)
	case o.Sharing && o.Layout != nil:
		return errors.New("--sharing lists cache lines, and --layout draws types; leave out one of them")
	case o.Sharing && o.By != tally.ByLine:
		return fmt.Errorf("--sharing lists cache lines, with their fields and source lines; leave out one of --sharing and --by %s", o.By)
	case o.Cumulative && !o.By.InCode() && o.By != tally.ByObject:
		return fmt.Errorf("--cum adds what code calls; leave out one of --cum and --by %s", o.By)
	}
	return nil
}

// charge is the user's own line, but for the rows that ask which instruction or which library ran.
func (o *Options) charge() tally.Charge {
	switch o.By {
	case tally.ByAddress:
		return cmp.Or(o.Charge, tally.ChargeInstruction)
	case tally.ByObject:
		return cmp.Or(o.Charge, tally.ChargeLeaf)
	}
	return cmp.Or(o.Charge, tally.ChargeOwn)
}

func (r *Report) applyFocus() error {
	if r.opts.Focus == nil {
		return nil
	}
	r.samples = tally.Focus(r.samples, r.opts.Focus)
	if len(r.samples) == 0 {
		return fmt.Errorf("--focus %q matches no function or file that has samples; hwprof report --by function --cum --charge leaf lists them", r.opts.Focus)
	}
	return nil
}

// filterRemarks says what --focus and --hide did to the rows.
func (r *Report) filterRemarks() (remarks []string) {
	if r.opts.Focus != nil {
		remarks = append(remarks, fmt.Sprintf("All that follows is of the stacks that match %s: %s.", r.opts.Focus, cmp.Or(r.shares(r.totals), "none of these events")))
	}
	if r.opts.Hide != nil {
		remarks = append(remarks, fmt.Sprintf("Code that matches %s is charged to its callers.", r.opts.Hide))
	}
	return remarks
}
