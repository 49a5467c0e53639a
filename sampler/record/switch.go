package record

// Bits of perf_event_header.misc in a PERF_RECORD_SWITCH.
const (
	miscSwitchOut        = 1 << 13
	miscSwitchOutPreempt = 1 << 14
)

// A Switch (PERF_RECORD_SWITCH, _SWITCH_CPU_WIDE) says that a thread got a CPU, or left it.
type Switch struct {
	Attr     int // the event that asked for it; -1 when unknown
	Time     uint64
	PID, TID int32
	Out      bool
	// Preempted says that the thread left while it could still run.
	Preempted bool
}

func (*Switch) isRecord() {}

// decodeSwitch does not allocate, since switches can outnumber samples. ids is the pid and tid of the record's sample_id.
func (d *Decoder) decodeSwitch(attr int, misc uint16, time, ids uint64) *Switch {
	d.switched = Switch{
		Attr: attr, Time: time, PID: int32(ids), TID: int32(ids >> 32),
		Out: misc&miscSwitchOut != 0, Preempted: misc&miscSwitchOutPreempt != 0,
	}
	return &d.switched
}
