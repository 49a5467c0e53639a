package run

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestEachRankHasItsOwnFile(t *testing.T) {
	const step = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 "
	const shell = step + "SLURM_PTY_PORT=40000 "
	for environment, want := range map[string]string{
		"":                                "hwprof.pb.gz",
		"PALS_RANKID=0 PALS_LOCAL_SIZE=1": "hwprof.0.pb.gz",
		shell + "SLURM_TASK_PID=" + strconv.Itoa(os.Getpid()): "hwprof.0.pb.gz",
		"PALS_RANKID=0 FLUX_TASK_RANK=3":                      "hwprof.3.pb.gz",
		"MV2_COMM_WORLD_RANK=2":                               "hwprof.2.pb.gz",
		"ALPS_APP_PE=0":                                       "hwprof.0.pb.gz",
		"PALS_RANKID=5":                                       "hwprof.5.pb.gz",
		"FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2":                    "hwprof.0.pb.gz",
		"FLUX_TASK_RANK=0 FLUX_JOB_SIZE=1":                    "hwprof.pb.gz",
		step:                                                  "hwprof.0.pb.gz",
		step + "FLUX_TASK_RANK=3":                             "hwprof.3.pb.gz",
		"SLURM_JOB_ID=7 SLURM_PROCID=0":                       "hwprof.pb.gz",
		shell:                                                 "hwprof.pb.gz",
		shell + "PMIX_RANK=0":                                 "hwprof.pb.gz",
		shell + "OMPI_COMM_WORLD_RANK=0":                      "hwprof.0.pb.gz",
		shell + "SLURM_STEP_ID=1 SLURM_PROCID=2":              "hwprof.2.pb.gz",
		step + "SLURM_STEP_ID=4294967290":                     "hwprof.pb.gz",
	} {
		values := map[string]string{}
		for assignment := range strings.FieldsSeq(environment) {
			name, value, _ := strings.Cut(assignment, "=")
			values[name] = value
		}
		name, err := newNamePattern(DefaultProfile, findRank(func(name string) string { return values[name] }), 0)
		if got := name.at(time.Now()); err != nil || got != want {
			t.Errorf("with %q: %s, %v; want %s", environment, got, err, want)
		}
	}
}
