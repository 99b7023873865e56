package simd

import "github.com/klauspost/cpuid/v2"

// Every arm64 CPU has NEON.
func vectorTiers() []*Tier {
	neon := portable() // which keeps the functions that have no vector form
	useNEON(neon)
	if cpuid.CPU.Supports(cpuid.ASIMDDP) {
		useNEONDot(neon)
		neon.SmallIntegers = neon.Integers
	}
	return []*Tier{neon}
}
