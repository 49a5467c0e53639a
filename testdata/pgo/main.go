// Pgo spends its time in a function that is too large to be inlined without a profile.
package main

func mix(x uint64) uint64 {
	x ^= x<<13 + x>>7 + x<<17 + x>>11 + x<<5
	x ^= x<<3 + x>>19 + x<<23 + x>>29 + x<<31
	x ^= x<<2 + x>>14 + x<<21 + x>>27 + x<<37
	x ^= x<<9 + x>>15 + x<<25 + x>>33 + x<<41
	x ^= x<<6 + x>>18 + x<<28 + x>>35 + x<<43
	return x
}

func main() {
	x := uint64(1)
	for range 20_000_000 {
		x = mix(x)
	}
	println(x)
}
