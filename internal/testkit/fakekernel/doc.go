// Package fakekernel stands in for Linux's perf_event in tests. It writes
// records in the kernel's layout, and accepts or refuses attrs as the drivers
// for Intel, AMD, Arm and Apple do in Linux 6.12. Each rule names its function there.
//
// It proves hwprof's logic, not the hardware's. Only tests may import it.
package fakekernel
