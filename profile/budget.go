package profile

// A Budget says what the target's threads did for as long as a run measured them.
type Budget struct {
	// Times is the sum over all threads.
	Times
	ThreadCount int `json:"thread_count"`
	// Threads has those that lived longest, so it may be shorter than ThreadCount.
	Threads []ThreadTimes `json:"threads"`
}

// ThreadTimes is one thread's part of a Budget.
type ThreadTimes struct {
	PID  int    `json:"pid"`
	TID  int    `json:"tid"`
	Name string `json:"name"`
	Times
}

// Times divides the life of threads, in nanoseconds:
// Lifetime = OnCPU + CPUWait + Blocked + Unknown.
type Times struct {
	Lifetime int64 `json:"lifetime_ns"`
	OnCPU    int64 `json:"on_cpu_ns"`
	// User and Kernel add up to OnCPU. Both are nil where nothing tells them apart.
	User   *int64 `json:"user_ns"`
	Kernel *int64 `json:"kernel_ns"`
	// CPUWait is the time ready to run, but without a CPU.
	CPUWait int64 `json:"cpu_wait_ns"`
	Blocked int64 `json:"blocked_ns"`
	// Unknown may belong to any of the other parts.
	Unknown int64 `json:"unknown_ns"`
}
