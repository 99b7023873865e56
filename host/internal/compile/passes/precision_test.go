package passes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
)

func TestPrecision(t *testing.T) {
	product := func(depth, cols int, scale float64) func(*builder) *ir.Tensor {
		return func(b *builder) *ir.Tensor { return b.input(batch, depth).MatMul(b.weights(depth, cols).Times(scale)) }
	}
	// The weight is in none of the blocks that are sampled.
	withOne := func(weight float32, stored abi.DType) func(*builder) *ir.Tensor {
		return func(b *builder) *ir.Tensor {
			w := noise(0, []int{288, 256})
			abi.Elements[float32](w.Bytes())[287*256+1] = weight
			return b.input(batch, 288).MatMul(b.Constant(w).Cast(stored).Cast(abi.Float32))
		}
	}
	tied := func(b *builder) *ir.Tensor {
		table := b.weights(2100, 32).Cast(abi.BFloat16).Cast(abi.Float32)
		return table.Gather(0, b.input(batch).Cast(abi.Int64)).MatMul(table.Transpose(1, 0))
	}
	blocks := func(b *builder) *ir.Tensor {
		raw := ir.NewConstant(abi.Uint8, 5, 18)
		for i := range raw.Bytes() {
			raw.Bytes()[i] = byte(i * 7 % 50)
		}
		return b.input(batch, 32).MatMul(b.Constant(raw).Decode("gguf:q4_0").Transpose(1, 0))
	}
	for name, c := range map[string]struct {
		precision ir.Precision
		build     func(*builder) *ir.Tensor
		want      string
	}{
		"as stored":           {ir.AsStored, product(128, 128, 1), "MatMul"},
		"bfloat16":            {ir.BFloat16, product(128, 128, 1), "MixedMatMul"},
		"int8":                {ir.Int8, product(128, 128, 1), "gguf:q8_0"},
		"int4":                {ir.Int4, product(128, 128, 1), "gguf:q4_0"},
		"few weights":         {ir.Int4, product(128, 3, 1), "MatMul"},
		"ragged depth":        {ir.Int8, product(130, 128, 1), "MatMul"},
		"too small to scale":  {ir.Int4, product(128, 128, 1e-9), "MatMul"},
		"too large to scale":  {ir.Int8, product(128, 128, 1e9), "MatMul"},
		"one large weight":    {ir.Int8, withOne(-1e5, abi.Float32), "gguf:q8_0"},
		"one too large":       {ir.Int8, withOne(-1e7, abi.Float32), "MatMul"},
		"one in bfloat16":     {ir.Int4, withOne(1e7, abi.BFloat16), "MixedMatMul"},
		"one infinite":        {ir.Int8, withOne(1e7, abi.Float16), "MixedMatMul"},
		"a tied vocabulary":   {ir.Int4, tied, "gguf:q8_0 gguf:q8_0"},
		"blocks":              {ir.AsStored, blocks, "gguf:q4_0"},
		"blocks with no loss": {ir.Float32, blocks, "MatMul"},
	} {
		t.Run(name, func(t *testing.T) {
			build := func(b *builder) *ir.Tensor {
				b.Jobs[0].Precision = c.precision
				return c.build(b)
			}
			fused := compile(t, build, optimizeWithout())
			var got []string
			for _, v := range fused.Tensors {
				switch op := v.Op.(type) {
				case abi.QuantizedMatMul:
					got = append(got, op.Format)
				case abi.QuantizedGather:
					got = append(got, op.Format)
				case abi.MatMul, abi.MixedMatMul, abi.Gather:
					got = append(got, v.OpName())
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			recent := []string{"MixedMatMul", "QuantizedMatMul", "QuantizedGather"}
			plain := compile(t, build, optimizeWithout(recent...))
			if slices.ContainsFunc(plain.steps(), func(step string) bool { return slices.Contains(recent, step) }) {
				t.Errorf("a device that lacks them is given %v", plain.steps())
			}
			expectClose(t, plain.run(t, sizes[1]), fused.run(t, sizes[1]))
		})
	}
}
