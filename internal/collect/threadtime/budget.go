package threadtime

import (
	"cmp"
	"slices"
	"time"

	"github.com/hwprof/hwprof/sampler/record"
)

// keptThreads bounds the threads that a Budget lists, since a build may start millions.
const keptThreads = 64

// A Budget says where the threads' time went in one interval.
type Budget struct {
	Total       Times
	ThreadCount int
	// Threads has those that lived longest, in the order of their ids.
	Threads []ThreadTimes
}

// ThreadTimes is one thread's part of a Budget.
type ThreadTimes struct {
	ThreadID
	Name string
	Times
}

// Times divides Lifetime into four parts, in nanoseconds.
type Times struct {
	Lifetime, OnCPU, CPUWait, Blocked, Unknown int64
	// Kernel is a part of OnCPU, where HasKernel is set.
	Kernel    int64
	HasKernel bool
}

// An interval sums the threads between two cuts.
type interval struct {
	budget      Budget
	spent       spent
	paused      bool // measuring was off before some part of it
	status      record.Status
	clockPeriod int64
}

// Cut returns the interval that ends at a time, up to which all records have been
// added. cpuTime is how long the target ran in it, by its perf events.
func (tr *Tracker) Cut(time uint64, cpuTime time.Duration) Budget {
	tr.Advance(time)
	for _, t := range tr.threads {
		if tr.measuring {
			t.measureUntil(time)
		}
		tr.interval.add(t, &tr.opts)
		t.measured = spent{}
	}
	p := tr.interval
	tr.interval = interval{paused: !tr.measuring}

	budget, total := p.budget, &p.budget.Total
	// Any CPU time that the perf events counted beyond OnCPU must lie in the unknown part.
	hidden := min(max(int64(cpuTime)-p.spent.stolen-total.OnCPU, 0), total.Unknown)
	total.OnCPU, total.Unknown = total.OnCPU+hidden, total.Unknown-hidden
	p.spent.onCPU = total.OnCPU
	total.divideCPU(p.bestModes(&tr.opts))
	budget.Total, budget.Threads = *total, longestLived(budget.Threads)
	if budget.ThreadCount == 1 {
		budget.Threads[0].Times = budget.Total
	}
	slices.SortFunc(budget.Threads, func(a, b ThreadTimes) int { return cmp.Compare(a.TID, b.TID) })
	return budget
}

func (p *interval) add(t *thread, opts *Options) {
	s := t.measured
	if s.life <= 0 {
		return
	}
	s.onCPU, s.cpuWait = s.onCPU-s.stolen, s.cpuWait+s.stolen // it was ready to run, and the hypervisor did not let it
	// The sources differ by a little, so each part takes no more than is left.
	left := s.life
	take := func(part int64) int64 {
		taken := min(max(part, 0), left)
		left -= taken
		return taken
	}
	times := Times{Lifetime: s.life, OnCPU: take(s.onCPU), CPUWait: take(s.cpuWait), Unknown: take(s.unknown)}
	times.Blocked = left
	times.divideCPU(p.modesOf(s, opts))

	p.spent.add(s, 1)
	total := &p.budget.Total
	total.Lifetime += times.Lifetime
	total.OnCPU += times.OnCPU
	total.CPUWait += times.CPUWait
	total.Blocked += times.Blocked
	total.Unknown += times.Unknown
	p.budget.ThreadCount++
	p.budget.Threads = append(p.budget.Threads, ThreadTimes{t.ThreadID, t.name, times})
	if len(p.budget.Threads) >= 2*keptThreads {
		p.budget.Threads = longestLived(p.budget.Threads)
	}
}

func longestLived(threads []ThreadTimes) []ThreadTimes {
	slices.SortFunc(threads, func(a, b ThreadTimes) int {
		return cmp.Or(cmp.Compare(b.Lifetime, a.Lifetime), cmp.Compare(b.OnCPU, a.OnCPU), cmp.Compare(a.TID, b.TID))
	})
	return threads[:min(len(threads), keptThreads)]
}

// divideCPU divides OnCPU in the ratio of m, unless that is empty.
func (t *Times) divideCPU(m userAndKernel) {
	m = userAndKernel{max(m.user, 0), max(m.kernel, 0)}
	t.HasKernel = m.sum() > 0 || t.OnCPU == 0 && t.Unknown == 0
	t.Kernel = int64(float64(t.OnCPU) * (float64(m.kernel) / float64(max(m.sum(), 1))))
}

// bestModes returns the ratio of user to kernel time for the whole interval.
// getrusage(2) has it, unless it covers other time than ours: a pause, or not
// the children that nobody has waited for.
func (p *interval) bestModes(opts *Options) userAndKernel {
	const startAndExit = int64(2 * time.Millisecond) // of the program, which no event sees
	usage := userAndKernel{int64(p.status.UserTime), int64(p.status.SystemTime)}
	onCPU := p.spent.onCPU
	// With no tick to go by, the kernel calls it all user time.
	covers := usage.sum() >= max(onCPU*4/5, longestTick) && usage.sum() <= onCPU*3/2+startAndExit
	if p.status.TimesKnown && !p.paused && covers {
		return usage
	}
	return p.modesOf(p.spent, opts)
}

// modesOf returns the best measure of the ratio of user to kernel time, or nothing if all are too coarse.
func (p *interval) modesOf(s spent, opts *Options) userAndKernel {
	const (
		enoughCharged = int64(200 * time.Millisecond) // /proc gives hundredths of a second
		enoughPeriods = 8
	)
	period := cmp.Or(p.clockPeriod, opts.ClockPeriod) // a program that lives in the kernel may have no sample
	chargedCovers := s.charged.sum() > 0 && s.charged.sum() >= s.onCPU*4/5
	switch {
	case chargedCovers && s.charged.sum() >= enoughCharged:
		return s.charged
	case opts.ClockSeesKernel && period > 0 && s.sampled.sum() >= enoughPeriods*period:
		return s.sampled
	case !opts.ClockSeesKernel && period > 0 && s.onCPU >= enoughPeriods*period:
		user := s.sampled.user + period/2 // on average, so much is left over after the last sample
		return userAndKernel{user, s.onCPU - user}
	case chargedCovers:
		return s.charged
	}
	return userAndKernel{}
}
