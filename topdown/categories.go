package topdown

// A category is a node as every CPU knows it. A design has those whose last word it defines.
type category struct{ key, title, about, advice string }

// categories lists parents before their children.
var categories = [...]category{
	{"retiring", "Retiring", "Slots that did work which was kept.",
		"The pipeline is in good use, so do less work: a better algorithm, or vector instructions."},
	{"retiring.light_operations", "Light operations", "Instructions of one micro-operation each.",
		"Check that hot loops are vectorized, and move repeated work out of them."},
	{"retiring.heavy_operations", "Heavy operations", "Instructions of several micro-operations, and microcode.",
		"Look for denormal numbers, gathers, divisions and string instructions on short data."},

	{"bad_speculation", "Bad speculation", "Slots spent on work that was thrown away, and on recovering from it.",
		"Make branches predictable: sort or partition the data, or replace the branch by arithmetic."},
	{"bad_speculation.branch_mispredicts", "Branch mispredicts", "Slots lost to branches that went the other way.",
		"Sort the data, use conditional moves or tables, or avoid indirect calls; sample BRANCH_MISS for the exact branch."},
	{"bad_speculation.machine_clears", "Machine clears", "Slots lost when the whole pipeline restarted.",
		"Look for cache lines that threads write to together, and for code that is modified while it runs."},

	{"frontend_bound", "Front-end bound", "Slots left empty because no decoded instruction was ready.",
		"Make the hot code smaller and keep it together: profile-guided optimization, less inlining and unrolling."},
	{"frontend_bound.fetch_latency", "Fetch latency", "Slots of cycles in which the front end delivered nothing.",
		"Cut instruction cache and TLB misses: order functions by profile, and put the code on huge pages."},
	{"frontend_bound.fetch_bandwidth", "Fetch bandwidth", "Slots of cycles in which the front end delivered too little.",
		"Align hot loops, keep them within the micro-operation cache, and let the likely path fall through."},

	{"backend_bound", "Back-end bound", "Slots left empty because the back end could take no more work.",
		"Most often the code waits for memory: improve locality first, then shorten chains of dependent instructions."},
	{"backend_bound.memory_bound", "Memory bound", "Slots lost while loads or stores were waiting.",
		"Touch less memory and touch it in order: smaller types, blocking, arrays instead of pointers; sample LOAD_LATENCY for the exact loads."},
	{"backend_bound.memory_bound.l1_bound", "L1 bound", "Waiting for loads that did not miss the L1 cache.",
		"Look for TLB misses, pointer chasing, atomics, and loads that are wider than the store before them."},
	{"backend_bound.memory_bound.l2_bound", "L2 bound", "Waiting for loads that the L2 cache served.",
		"Block loops to fit L1, and avoid strides that are a power of two."},
	{"backend_bound.memory_bound.l3_bound", "L3 bound", "Waiting for loads that the L3 cache or another core served.",
		"Block loops to fit L2, and keep threads from sharing cache lines."},
	{"backend_bound.memory_bound.dram_bound", "DRAM bound", "Waiting for loads that missed every cache.",
		"Shrink the data, read it in order or prefetch it, and keep it on the thread's own NUMA node."},
	{"backend_bound.memory_bound.store_bound", "Store bound", "Waiting for room in the store buffer.",
		"Write in order, avoid false sharing, and use streaming stores for data that is not read again."},
	{"backend_bound.core_bound", "Core bound", "Slots lost to busy execution units and to dependent instructions.",
		"Break dependency chains with several accumulators, and replace divisions and square roots."},

	{"smt_contention", "SMT contention", "Slots that went to the other thread of the core.",
		"Nothing in this code causes it; run one thread on each core to see the code alone."},

	{"stalled_frontend", "Stalled in the front end", "Cycles in which no decoded instruction was ready.",
		"Make the hot code smaller and its branches more predictable; profile-guided optimization does both."},
	{"stalled_backend", "Stalled in the back end", "Cycles in which the back end could take no more work.",
		"Most often the code waits for memory: improve locality first, then shorten chains of dependent instructions."},
	{"stalled_backend.load_store_queue", "Load or store queue full", "Too many loads or stores were under way.",
		"Cut cache misses: touch less memory, and touch it in order."},
	{"stalled_backend.reorder_buffer", "Reorder buffer full", "A slow instruction kept those after it from retiring.",
		"The slow instruction is usually a load that misses the caches; prefetch it or improve locality."},
	{"stalled_backend.integer_resources", "Integer resources full", "The integer registers or schedulers were used up.",
		"Shorten chains of dependent instructions, above all those that start at a load."},
	{"stalled_backend.floating_point", "Floating-point unit full", "The floating-point registers or schedulers were used up.",
		"Use several accumulators and vector instructions, and replace divisions and square roots."},
	{"not_stalled", "Not stalled", "Cycles with none of the counted stalls, whether their work was kept or not.",
		"Compare CPI and BRANCH_MISS: if both are low, only doing less work helps."},
}
