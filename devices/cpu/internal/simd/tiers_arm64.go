package simd

// Every arm64 CPU has NEON.
func vectorTiers() []*Tier {
	neon := portable() // which keeps the functions that have no vector form
	useNEON(neon)
	return []*Tier{neon}
}
