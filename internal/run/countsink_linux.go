package run

import (
	"slices"
	"time"

	"github.com/hwprof/hwprof/internal/analyze/finding"
	"github.com/hwprof/hwprof/internal/analyze/result"
	"github.com/hwprof/hwprof/internal/base/rule"
	"github.com/hwprof/hwprof/internal/collect/account"
	"github.com/hwprof/hwprof/internal/counts"
	"github.com/hwprof/hwprof/internal/show/countview"
	"github.com/hwprof/hwprof/profile"
	"github.com/hwprof/hwprof/sampler/event"
	"github.com/hwprof/hwprof/sampler/record"
)

// A countSink is the sink of stat, which makes tables of counts of each run.
type countSink struct {
	job  *Job
	live *countview.PartWriter // nil to keep the intervals for the result

	// These are of the current run.
	plan     *event.Plan
	tables   tableMaker // made at the first reading, so that -a and -C do not count that work
	elapsed  time.Duration
	previous []account.Readings // at the end of its last interval

	runs      [][]*counts.Table // each has a table for all CPUs, then one for each that is shown
	intervals []result.Part
	noted     []profile.Run     // the findings of each run
	findings  []profile.Finding // those of the job as a whole
}

func (c *countSink) begin(plan *event.Plan) func(record.Record) {
	c.plan, c.elapsed = plan, 0
	c.previous = make([]account.Readings, 1+len(c.job.shownCPUs()))
	c.noted = append(c.noted, profile.Run{Findings: findingsOf(plan.Notes, profile.Note)})
	return nil
}

// note adds findings to the current run.
func (c *countSink) note(findings ...profile.Finding) {
	run := &c.noted[len(c.noted)-1]
	run.Findings = append(run.Findings, findings...)
}

func (c *countSink) endInterval(p *interval) error {
	if c.tables.plan != c.plan {
		c.tables = newTableMaker(c.plan, c.job.Machine)
	}
	if p.Source != profile.Simulated { // its time is not the program's
		c.elapsed += time.Duration(p.Elapsed)
	}
	c.note(p.Findings...)
	if p.Caches != "" {
		message := "The simulated caches are " + p.Caches + ". Set others with --cache."
		c.note(profile.Finding{Rule: rule.Caches.ID(), Severity: profile.Note, Message: message})
	}
	if p.last {
		var tables []*counts.Table
		for _, readings := range p.readings {
			t := c.tables.table(readings, c.elapsed)
			if readings.CPU == nil {
				fillUsage(t, p.usage)
			}
			for i := range t.Counts {
				t.Counts[i].LowerBound = t.Counts[i].LowerBound || p.incomplete
			}
			tables = append(tables, t)
		}
		c.runs = append(c.runs, tables)
	}
	if c.job.Interval == 0 {
		return nil
	}
	return c.writeInterval(p)
}

func (c *countSink) writeInterval(p *interval) error {
	var tables []*counts.Table
	for i, readings := range p.readings {
		tables = append(tables, c.tables.table(readings.Since(c.previous[i]), time.Duration(p.Elapsed)))
	}
	c.previous = p.readings
	parts := c.perCPU(tables)
	if parts == nil {
		parts = []result.Part{result.NewPart(tables[0], c.job.Metrics)}
	}
	for i := range parts {
		parts[i].Time = new(c.elapsed.Seconds())
	}
	if c.live == nil {
		c.intervals = append(c.intervals, parts...)
		return nil
	}
	err := c.live.Write(parts...)
	if err != nil || !p.last {
		return err
	}
	return c.live.End()
}

// perCPU returns a part for each table but the first, which is of all CPUs.
func (c *countSink) perCPU(tables []*counts.Table) (parts []result.Part) {
	for i, cpu := range c.job.shownCPUs() {
		part := result.NewPart(tables[1+i], c.job.Metrics)
		part.CPU = &cpu
		parts = append(parts, part)
	}
	return parts
}

// result joins the passes of the first runs, and takes the mean of the repetitions.
func (c *countSink) result(whole *event.Plan, runs, passes int) *result.Result {
	job := c.job
	events := newTableMaker(whole, job.Machine).counts
	var means []*counts.Table
	for view := range c.runs[0] {
		var tables, repetitions []*counts.Table
		for _, run := range c.runs[:runs] {
			tables = append(tables, run[view])
		}
		for repetition := range slices.Chunk(tables, passes) {
			repetitions = append(repetitions, joinPasses(events, repetition))
		}
		means = append(means, meanOfRuns(repetitions))
	}
	total := means[0]
	total.Command = job.Command
	total.WholeCPUs = job.wholeCPUs() && job.Sampler.Cgroup == ""
	total.Target, total.TargetFlags = job.describeTarget()
	r := result.Of(total, job.Machine, job.Metrics, slices.Concat(c.findings, finding.OfRuns(c.noted[:runs])))
	r.Intervals, r.PerCPU = c.intervals, c.perCPU(means)
	return r
}
