package record

// A Sleeper is a blocked thread as /proc showed it. The thread has been off the
// CPU since its last Switch, or since the last RingFull or Pause ended.
type Sleeper struct {
	// Sample has the thread's pc, sp and stack. The other registers are not known,
	// and are 0. It has no registers at all where we may not read the thread.
	Sample Sample
	Awaits Awaited
	// Expects is the value for whose change it waits in futex(2), or 0. In pthread_join, that is the other thread's id.
	Expects uint32
}

// Awaited is what a blocked thread waits for, as far as its system call tells.
type Awaited uint8

// What threads wait for.
const (
	AwaitsOther Awaited = iota // input, output, a time, or something unknown
	AwaitsLock
	AwaitsPeer       // another thread or a child: on a condition, a semaphore or a join
	AwaitsPeerOrTime // the same, with a time limit
)

// A RingFull says that a ring was full, so that Switch records between Time and
// Until may be missing. Unlike a Lost, it comes before any record later than Time.
type RingFull struct{ Time, Until uint64 }

// A Pause says that a session with WAIT stopped its events, or resumed them.
type Pause struct {
	Time    uint64
	Resumed bool
}

func (*Sleeper) isRecord()  {}
func (*RingFull) isRecord() {}
func (*Pause) isRecord()    {}
