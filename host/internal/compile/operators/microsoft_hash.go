package operators

import (
	"encoding/binary"
	"math/bits"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() { define("com.microsoft::MurmurHash3", murmurHash, "positive", "seed") }

// murmurHash is how scikit-learn's FeatureHasher finds a feature's column. It hashes
// the bytes of each element.
func murmurHash(n *node) *ir.Tensor {
	x, seed, dtype := n.In(0), uint32(n.Int("seed", 0)), abi.Int32
	if x.DType != abi.String && x.DType.Bits() < 32 {
		ir.Fail("expected strings, or numbers of 32 or 64 bits, got %v", x)
	}
	if n.Flag("positive", true) {
		dtype = abi.Uint32
	}
	return elementsOnHost(n, x, dtype, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		y, width := rt.New(dtype, x.Dims...), x.DType.Bits()/8
		hashes := abi.Elements[uint32](y.Bytes())
		for i := range x.Len() {
			if x.DType == abi.String {
				hashes[i] = murmur32([]byte(x.Strings[i]), seed)
			} else {
				hashes[i] = murmur32(x.Bytes()[i*width:][:width], seed)
			}
		}
		return y
	})
}

// murmur32 is Austin Appleby's MurmurHash3_x86_32.
func murmur32(data []byte, h uint32) uint32 {
	scrambled := func(word []byte) uint32 {
		return bits.RotateLeft32(binary.LittleEndian.Uint32(word)*0xcc9e2d51, 15) * 0x1b873593
	}
	length := uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		h = bits.RotateLeft32(h^scrambled(data), 13)*5 + 0xe6546b64
	}
	var tail [4]byte
	copy(tail[:], data)
	h ^= scrambled(tail[:]) ^ length
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}
