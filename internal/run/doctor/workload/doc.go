// Package workload runs small loops whose event counts follow from arithmetic,
// in a process that does nothing else. They are written in assembly, so no
// compiler can change the answer.
package workload
