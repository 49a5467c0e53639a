// Package prime finds sample-after values that no loop can beat with.
package prime

import "math/big"

// Next returns the first prime from n on.
func Next(n uint64) uint64 {
	for !new(big.Int).SetUint64(n).ProbablyPrime(0) {
		n++
	}
	return n
}
