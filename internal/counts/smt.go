package counts

import "strings"

// NeedsSMT reports whether an event is one that is measured only to share a
// core's slots between its threads. It tells that SMT was on where a file does not say.
func NeedsSMT(name string) bool {
	name = strings.ToUpper(name)
	return strings.Contains(name, "ONE_THREAD_ACTIVE") || strings.Contains(name, "RECOVERY_CYCLES_ANY") || strings.Contains(name, "THREAD_ANY")
}
