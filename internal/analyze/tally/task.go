package tally

import (
	"cmp"

	pprof "github.com/google/pprof/profile"

	"github.com/hwprof/hwprof/internal/base/pprofio"
	"github.com/hwprof/hwprof/internal/base/schema"
	"github.com/hwprof/hwprof/internal/base/stats"
)

// A Task is a process or a thread. Its ids are 0 unless they were recorded, and then those of one name are one.
type Task struct {
	Process, Thread string
	PID, TID        int64
}

func taskOf(s *pprof.Sample, by Grain) Task {
	task := Task{Process: cmp.Or(pprofio.Label(s, schema.LabelProcess), unknown)}
	task.PID, _ = pprofio.NumLabel(s, schema.LabelPID)
	if by == ByThread {
		task.Thread = cmp.Or(pprofio.Label(s, schema.LabelThread), unknown)
		task.TID, _ = pprofio.NumLabel(s, schema.LabelTID)
	}
	return task
}

// sumTasks gives a row for each thread or process. A wait without a stack still has its thread.
func sumTasks(samples []*pprof.Sample, events []Event, by Grain) []Row {
	var rows []Row
	index := map[Task]int{}
	for _, s := range samples {
		unattributed := pprofio.IsUnattributed(s)
		if unattributed && (pprofio.Label(s, schema.LabelThread) == "" || placeOf(s.Location[0], 0, ByFunction).Function == schema.IdleThreads) {
			continue
		}
		for i := range events {
			if s.Value[events[i].column] == 0 || unattributed && !events[i].IsWait() {
				continue
			}
			task := taskOf(s, by)
			n, ok := index[task]
			if !ok {
				n, index[task] = len(rows), len(rows)
				rows = append(rows, Row{Task: task, Own: make([]stats.Estimate, len(events))})
			}
			events[i].AddTo(&rows[n].Own[i], s)
		}
	}
	sortRows(rows)
	return rows
}
