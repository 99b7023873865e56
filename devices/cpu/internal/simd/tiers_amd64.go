package simd

import "github.com/klauspost/cpuid/v2"

func vectorTiers() []*Tier {
	// Starting from the portable tier keeps the functions that have no vector form.
	avx512, avx2 := portable(), portable()
	useAVX512(avx512)
	useAVX2(avx2)
	avx2.Usable = cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.F16C)
	avx512.Usable = avx2.Usable && cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL)
	avx512.bfloat16.vector, avx512.Coded = avx2.bfloat16.vector, avx2.Coded
	avx512.SmallIntegers = avx512.Integers
	if !cpuid.CPU.Supports(cpuid.AVX512VNNI) {
		avx512.Integers, avx512.SmallIntegers = avx2.Integers, avx2.SmallIntegers
	}
	return []*Tier{avx512, avx2}
}
