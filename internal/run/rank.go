package run

import (
	"os"
	"strconv"
)

// launchers name the variables that hold a process's rank and the number of
// ranks. MPI's come first, because mpirun may itself run under Slurm.
var launchers = []struct{ rank, size string }{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
}

// A rank is our place in a parallel job.
type rank struct {
	number *int // nil outside such a job
	peers  bool // other ranks may be writing profiles too
}

func findRank() rank {
	for _, l := range launchers {
		if n, err := strconv.Atoi(os.Getenv(l.rank)); err == nil && n >= 0 {
			// Slurm gives rank 0 to the batch script itself, which is in no step.
			script := l.rank == "SLURM_PROCID" && os.Getenv("SLURM_JOB_ID") != "" && os.Getenv("SLURM_STEP_ID") == ""
			return rank{number: &n, peers: n > 0 || !script && os.Getenv(l.size) != "1"}
		}
	}
	return rank{}
}
