package run

import (
	"os"
	"strconv"
)

// launchers name the variables that hold a process's rank and the number of
// ranks. Slurm's come last, because the others may themselves run under it.
var launchers = []struct{ rank, size string }{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
	{"FLUX_TASK_RANK", "FLUX_JOB_SIZE"}, // before PALS, which often starts Flux itself
	{"PALS_RANKID", ""},                 // PALS gives only the number of ranks on this node
	{"ALPS_APP_PE", ""},
	{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
}

// A rank is our place in a parallel job.
type rank struct {
	number *int // nil outside such a job
	peers  bool // other ranks may be writing profiles too
	shell  bool // the number is only that of the interactive shell that we run in
}

func findRank(getenv func(string) string) rank {
	for _, l := range launchers {
		n, err := strconv.Atoi(getenv(l.rank))
		if err != nil || n < 0 {
			continue
		}
		if n == 0 && isSlurmShell(getenv, l.rank) {
			return rank{number: &n, shell: true}
		}
		// Slurm gives rank 0 to the batch script itself, which is in no step.
		script := l.rank == "SLURM_PROCID" && getenv("SLURM_JOB_ID") != "" && getenv("SLURM_STEP_ID") == ""
		return rank{number: &n, peers: n > 0 || !script && getenv(l.size) != "1"}
	}
	return rank{}
}

// isSlurmShell reports whether rank 0 is that of the interactive shell that
// srun --pty or salloc started, and not one that a launcher in that shell gave us.
func isSlurmShell(getenv func(string) string, rankVariable string) bool {
	const interactiveStep = "4294967290" // SLURM_INTERACTIVE_STEP
	if getenv("SLURM_PTY_PORT") == "" && getenv("SLURM_STEP_ID") != interactiveStep {
		return false
	}
	if getenv("SLURM_TASK_PID") == strconv.Itoa(os.Getpid()) {
		return false // a task of an srun in that shell, which inherits its variables
	}
	return rankVariable == "SLURM_PROCID" || rankVariable == "PMIX_RANK"
}
