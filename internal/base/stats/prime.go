package stats

import "math/big"

// NextPrime returns the first prime from n on. A prime sampling period does not
// alias with the length of a loop.
func NextPrime(n uint64) uint64 {
	for !new(big.Int).SetUint64(n).ProbablyPrime(0) {
		n++
	}
	return n
}
