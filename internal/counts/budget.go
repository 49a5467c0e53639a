package counts

import "github.com/hwprof/hwprof/profile"

// A Budget sums the budgets of a profile's runs.
type Budget struct {
	// Runs is how many runs have one. The rest is of those runs alone.
	Runs    int   `json:"runs"`
	Elapsed int64 `json:"elapsed_ns"`
	profile.Budget
}

// BudgetOf returns nil if no run has a budget.
func BudgetOf(runs []profile.Run) *Budget {
	sum := &Budget{Budget: profile.Budget{Threads: []profile.ThreadTimes{}}}
	var user, kernel int64
	split := true
	for _, run := range runs {
		b := run.Budget
		if b == nil {
			continue
		}
		sum.Runs++
		sum.Elapsed += run.Elapsed
		sum.ThreadCount += b.ThreadCount
		sum.Threads = append(sum.Threads, b.Threads...)
		sum.Lifetime += b.Lifetime
		sum.OnCPU += b.OnCPU
		sum.CPUWait += b.CPUWait
		sum.Blocked += b.Blocked
		sum.Unknown += b.Unknown
		if b.User == nil || b.Kernel == nil {
			split = false
			continue
		}
		user, kernel = user+*b.User, kernel+*b.Kernel
	}
	if sum.Runs == 0 {
		return nil
	}
	if split {
		sum.User, sum.Kernel = &user, &kernel
	}
	return sum
}
