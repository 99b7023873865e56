package passes

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/internal/blocks"
)

const (
	// leastRounded spares small matrices, such as a classifier's, which take no time to speak of.
	leastRounded = 16 << 10
	// leastVocabulary is how many times wider than deep a product is, if it scores a vocabulary.
	leastVocabulary = 16
	// sampledBlocks are rounded to measure a matrix's error.
	sampledBlocks = 64
)

// mostError bounds the error of a matrix in each format, as a share of its root mean square. Normally
// distributed weights have about 0.085 and 0.005. Weights too small or large for a float16 scale have more.
var mostError = map[string]float64{blocks.Q4: 0.15, blocks.Q8: 0.02}

// applyPrecision has matrix products round their constant weights to their job's precision. A device does
// so as it packs them. A gather from the same matrix reads the rounded weights too, so they are held once.
func applyPrecision(g *ir.Graph) func(*ir.Tensor) *ir.Tensor {
	g.Prune()
	formats := map[matrixKey]string{}
	rounded := map[*ir.JobTag]map[string]int{}
	for _, job := range g.Jobs {
		rounded[job] = map[string]int{}
	}
	for _, v := range g.Tensors {
		w, ok := roundable(v)
		if ok && v.Precision().IsInteger() {
			formats[keyOf(w, v.Job)] = formatOf(w, v.Precision())
		}
		if ok && rounded[v.Job] != nil && (formats[keyOf(w, v.Job)] != "" || roundsToBFloat16(v, w)) {
			rounded[v.Job][v.Label]++
		}
	}
	for job, byLabel := range rounded {
		job.NoteRounded(byLabel)
	}
	return func(v *ir.Tensor) *ir.Tensor {
		if w, ok := roundable(v); ok {
			if format := formats[keyOf(w, v.Job)]; format != "" {
				return v.Inputs[0].MatMul(w.Decode(format).Transpose(1, 0))
			} else if roundsToBFloat16(v, w) {
				return g.Apply(abi.MixedMatMul{Round: true}, v.DType, v.Shape, v.Inputs...)
			}
		}
		if v.Op == any(abi.Gather{}) && len(formats) > 0 {
			if table, ok := storedMatrix(v.Inputs[0]); ok && formats[keyOf(table, v.Job)] != "" {
				return table.Decode(formats[keyOf(table, v.Job)]).Gather(0, v.Inputs[1]).Cast(v.DType)
			}
		}
		return nil
	}
}

// AsMultiplied returns a table in the blocks that a product by its transpose would round it to, if any.
// It is for a gather whose product is in another graph.
func AsMultiplied(table *ir.Tensor, precision ir.Precision) *ir.Tensor {
	if w, ok := storedMatrix(table); ok && precision.IsInteger() && w.DType.IsFloat() && w.Len().Static() >= leastRounded {
		if format := formatOf(w, precision); format != "" {
			return w.Decode(format)
		}
	}
	return table
}

func formatOf(w *ir.Tensor, precision ir.Precision) string {
	return w.Fact(fmt.Sprint("format at ", precision), func(view abi.View) string { return chooseFormat(view, precision) })
}

func roundsToBFloat16(product, weights *ir.Tensor) bool {
	return product.Precision() == ir.BFloat16 && weights.DType == abi.Float32
}

// roundable returns the weights of a product as they are stored, with a row for each output.
func roundable(v *ir.Tensor) (*ir.Tensor, bool) {
	if !is[abi.MatMul](v) || v.DType != abi.Float32 || v.Precision() == ir.AsStored {
		return nil, false
	}
	w, ok := storedMatrix(v.Inputs[1])
	if !ok || w.Len().Static() < leastRounded {
		return nil, false
	}
	return w.Transpose(1, 0), true
}

func storedMatrix(v *ir.Tensor) (*ir.Tensor, bool) {
	v = cmp.Or(v.Narrow(), v)
	return v, v.IsConstant() && v.Rank() == 2
}

// matrixKey tells the views of constants apart.
type matrixKey struct {
	constant any
	layout   string
	job      *ir.JobTag
}

func keyOf(w *ir.Tensor, job *ir.JobTag) matrixKey {
	constant, layout := w.ConstantLayout()
	return matrixKey{constant, fmt.Sprint(*layout), job}
}

// chooseFormat returns the narrowest format that a precision allows and that a matrix is near enough to, or "".
// Scores of a vocabulary keep 8 bits: their errors reach the answer with no later layer to average them.
func chooseFormat(view abi.View, precision ir.Precision) string {
	cols, depth := view.Dims[0], view.Dims[1]
	switch {
	case depth%blocks.Run != 0 || !fitsScales(view):
	case precision == ir.Int4 && cols < leastVocabulary*depth && sampledError(view, blocks.Q4) <= mostError[blocks.Q4]:
		return blocks.Q4
	case sampledError(view, blocks.Q8) <= mostError[blocks.Q8]:
		return blocks.Q8
	}
	return ""
}

// fitsScales reports whether every weight is finite, and small enough for its block's scale to be a
// float16. A sample cannot tell, and one that is not would make NaN of all that it meets.
func fitsScales(w abi.View) bool {
	const float16Infinity = 0x7c00
	switch limit := math.Float32bits(1 << 18); w.DType {
	case abi.Float16:
		return allBelow[uint16](w, float16Infinity)
	case abi.BFloat16:
		return allBelow(w, uint16(limit>>16))
	default:
		return allBelow(w, limit)
	}
}

// allBelow compares the bits of a matrix's magnitudes, which are in the order of their values.
func allBelow[Bits uint16 | uint32](w abi.View, limit Bits) bool {
	bits, outer, inner := abi.Elements[Bits](w.Data), 0, 1
	if w.Strides[outer] < w.Strides[inner] {
		outer, inner = inner, outer
	}
	count, step := w.Dims[inner], w.Strides[inner]
	for line := range w.Dims[outer] {
		for i, at := 0, w.Offset+line*w.Strides[outer]; i < count; i, at = i+1, at+step {
			if bits[at]<<1 >= limit<<1 {
				return false
			}
		}
	}
	return true
}

// sampledError rounds blocks along a matrix's diagonal, and returns their relative error.
func sampledError(w abi.View, name string) float64 {
	format := blocks.Formats[name]
	var wrong, whole float64
	for i := range sampledBlocks {
		run := w
		run.Offset += i*w.Dims[0]/sampledBlocks*w.Strides[0] + i%(w.Dims[1]/blocks.Run)*blocks.Run*w.Strides[1]
		run.Dims, run.Strides = []int{blocks.Run}, w.Strides[1:]
		var x, y [blocks.Run]float32
		for k, weight := range ir.ReadFloats(run) {
			x[k] = float32(weight)
		}
		var block blocks.Block
		format.Encode(&x, &block)
		format.Decode(y[:], &block)
		for k, weight := range x {
			wrong += float64(weight-y[k]) * float64(weight-y[k])
			whole += float64(weight) * float64(weight)
		}
	}
	return math.Sqrt(wrong / whole)
}
