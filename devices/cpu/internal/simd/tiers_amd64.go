package simd

import "github.com/klauspost/cpuid/v2"

func vectorTiers() []*Tier {
	// Starting from the portable tier keeps the functions that have no vector form.
	avx512, avxVNNI, avx2 := portable(), portable(), portable()
	useAVX2(avx2)
	avx2.Usable = cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.F16C)

	useAVX2(avxVNNI)
	useAVXVNNI(avxVNNI)
	avxVNNI.Name, avxVNNI.SmallIntegers = "avxvnni", avxVNNI.Integers
	avxVNNI.Usable = avx2.Usable && cpuid.CPU.Supports(cpuid.AVXVNNI)

	useAVX512(avx512)
	if cpuid.CPU.VendorID == cpuid.AMD { // Zen 5 keeps more lines on their way to L1 than to L2
		useAVX512Zen(avx512)
	}
	avx512.Usable = avx2.Usable && cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL)
	if cpuid.CPU.Supports(cpuid.AVX512VNNI, cpuid.AVX512BW) {
		useAVX512VNNI(avx512)
		avx512.SmallIntegers = avx512.Integers
	} else {
		avx512.Integers, avx512.SmallIntegers, avx512.Coded = avx2.Integers, avx2.SmallIntegers, avx2.Coded
	}
	return []*Tier{avx512, avxVNNI, avx2}
}
