package kernels

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// Launch is one piece of work for a stream: a kernel or, if Product is set, a call of cuBLASLt,
// for which Blocks is an estimate.
type Launch struct {
	// Node is the index of the node that it serves.
	Node int

	Kernel          string
	Blocks, Threads int
	Arguments       unsafe.Pointer

	Product *cublas.Product
	// Then completes the library's result. Instead does the work of both with our own kernels,
	// should the library fail.
	Then, Instead []Launch
}

// Planner turns calls into launches, which must run in order.
type Planner struct {
	// Processors is how many multiprocessors the GPU has, and Capability its compute capability times ten.
	Processors, Capability int
	Precision              Precision
	// Library reports whether cuBLASLt will take a product.
	Library func(cublas.Shape) bool
	// Scratch is memory that any node may use while it runs, aligned to [Alignment].
	Scratch driver.Address
	// Fault is the int32 in which a kernel that meets invalid data stores its node's index plus 1.
	Fault driver.Address

	Launches []Launch
	// ScratchBytes is how much the launches need.
	ScratchBytes int

	node, scratchUsed int
}

// Alignment suits every kernel, and cuBLASLt.
const Alignment = 256

// Aligned rounds a size up to [Alignment].
func Aligned(bytes int) int { return ceilDiv(bytes, Alignment) * Alignment }

// Add plans the call of a supported node, whose operands lie in inputs and out.
func (p *Planner) Add(node int, call *abi.Call, inputs []Tensor, out Tensor) error {
	operands := append(slices.Clone(inputs), out)
	switch call.Node.Primitive.(type) {
	case abi.StorePages: // The pages as a whole may be of any size.
		operands[0], operands[len(inputs)] = onePage(out), inputs[1]
	case abi.PagedAttention:
		operands[1] = onePage(inputs[1])
	case abi.MixedMatMul, abi.QuantizedMatMul, abi.BlockMatMul:
		operands = append(operands, wholeRuns(inputs[0]))
	case abi.IntegerMatMul:
		operands = append(operands, wholeRuns(inputs[0]), wholeRuns(inputs[1].transposed()))
	}
	if operands[len(inputs)].Len() == 0 {
		return nil
	}
	for _, t := range operands {
		if !t.fits() {
			return fmt.Errorf("a tensor of shape %v is too large: the CUDA device indexes fewer than 2^31 elements", t.Dims)
		}
	}
	p.node, p.scratchUsed = node, 0
	steps := call.Node.Epilogue
	switch primitive := call.Node.Primitive.(type) {
	case abi.Unary:
		p.function(abi.Step{Func: primitive.Func}, steps, inputs, out)
	case abi.Binary:
		p.function(abi.Step{Func: primitive.Func, Input: 1}, steps, inputs, out)
	case abi.Compare:
		p.elements("compare", elementArgs{function: numberOf(primitive.Func)}, out, inputs...)
	case abi.Select:
		p.elements("choose", elementArgs{}, out.asBits(), inputs[0], inputs[1].asBits(), inputs[2].asBits())
	case abi.Cast:
		p.elements("cast", elementArgs{}, out, inputs[0])
	case abi.Copy, abi.Bitcast:
		p.copy(inputs[0], out)
	case abi.Gather:
		p.gather(primitive.Axis, inputs[0], inputs[1], out)
	case abi.GatherElements:
		p.gatherElements(primitive.Axis, inputs[0], inputs[1], out)
	case abi.Iota:
		p.elements("iota", elementArgs{}, out)
	case abi.Literal:
		p.literal(call.Params, out)
	case abi.Reduce:
		p.reduce(primitive, inputs[0], out)
	case abi.Softmax:
		p.rows("softmax", rowArgs{}, inputs[0], out)
	case abi.Normalize:
		args := rowArgs{rms: flag(primitive.RMS), epsilon: float32(primitive.Epsilon), epilogue: p.epilogue(steps, inputs)}
		p.rows("normalize", args, inputs[0], out)
	case abi.MatMul:
		p.matMul(inputs[0], inputs[1], out, p.epilogue(steps, inputs))
	case abi.MixedMatMul:
		p.mixedMatMul(inputs[0], inputs[1], out, p.epilogue(steps, inputs))
	case abi.QuantizedMatMul:
		p.codedMatMul(inputs[0], inputs[1], out, 1, p.epilogue(steps, inputs))
	case abi.BlockMatMul:
		p.codedMatMul(inputs[0], inputs[1], out, p.parts(3), p.epilogue(steps, inputs))
	case abi.QuantizedGather:
		p.gatherCodes(inputs[0], inputs[1], out)
	case abi.IntegerMatMul:
		p.integerMatMul(inputs[0], inputs[1], inputs[2], inputs[3], out, p.epilogue(steps, inputs))
	case abi.Bounds:
		p.bounds(inputs[0], out)
	case abi.Quantize:
		p.quantize(inputs, out)
	case abi.Dequantize:
		p.dequantize(primitive, inputs, out)
	case abi.Conv:
		p.conv(primitive, call.Params, inputs[0], inputs[1], out, p.epilogue(steps, inputs))
	case abi.Pool:
		p.pool(primitive, call.Params, inputs[0], out)
	case abi.Attention:
		p.attention(primitive, inputs, out)
	case abi.PackedAttention:
		p.packedAttention(primitive, inputs, out)
	case abi.PagedAttention:
		return p.pagedAttention(primitive, inputs, out)
	case abi.StorePages:
		return p.storePages(primitive, inputs)
	case abi.ReduceRows:
		p.reduceRows(primitive, inputs[0], inputs[1], out)
	case abi.Rotate:
		p.rotate(primitive, inputs[0], inputs[1], inputs[2], out)
	default:
		return errors.ErrUnsupported
	}
	return nil
}

// FaultOf says what is wrong with the data of a node whose kernel reported a fault.
func FaultOf(node *abi.Node) error {
	const badOffsets = "the row offsets do not run from 0 to the number of tokens without falling"
	reason := "an index is out of range"
	switch node.Primitive.(type) {
	case abi.Binary:
		reason = "integer division by zero"
	case abi.PackedAttention, abi.ReduceRows:
		reason = badOffsets
	case abi.PagedAttention:
		reason = "a row's length or one of its pages is out of range, or " + badOffsets
	case abi.StorePages:
		reason = "a slot is out of range"
	}
	return abi.DataError(node.Label + ": " + reason)
}

func (p *Planner) fault() fault { return fault{p.Fault, int32(p.node + 1)} }

func (p *Planner) launch(kernel string, blocks, threads int, arguments unsafe.Pointer) {
	p.Launches = append(p.Launches, Launch{Node: p.node, Kernel: kernel, Blocks: blocks, Threads: threads, Arguments: arguments})
}

// spread launches at least count threads.
func (p *Planner) spread(kernel string, count int, arguments unsafe.Pointer) {
	p.launch(kernel, ceilDiv(count, blockThreads), blockThreads, arguments)
}

// scratch returns floats that last until the node ends.
func (p *Planner) scratch(dims ...int) Tensor {
	t := Tensor{Address: p.Scratch.Plus(p.scratchUsed), DType: abi.Float32, Layout: abi.Dense(dims...)}
	p.scratchUsed += Aligned(4 * t.Len())
	p.ScratchBytes = max(p.ScratchBytes, p.scratchUsed)
	return t
}

// dense returns t's elements in row-major order, copying them if need be. So the tiled kernels
// know few layouts, and the rest cost one more pass.
func (p *Planner) dense(t Tensor) Tensor {
	if t.IsDense() {
		return t.with(t.Dims, abi.Dense(t.Dims...).Strides)
	}
	copied := Tensor{Address: p.scratch(ceilDiv(t.DType.Size(t.Len()), 4)).Address, DType: t.DType, Layout: abi.Dense(t.Dims...)}
	p.copy(t, copied)
	return copied
}

// flat sees t as a list of evenly spaced elements, which may take a copy.
func (p *Planner) flat(t Tensor) (address driver.Address, stride int32) {
	if stride, even := t.merged(0, len(t.Dims)); even {
		return t.Address, stride
	}
	return p.dense(t).Address, 1
}

func (p *Planner) epilogue(steps []abi.Step, inputs []Tensor) epilogue {
	e := epilogue{count: int32(len(steps))}
	for i, s := range steps {
		e.steps[i] = step{function: numberOf(s.Func), swap: flag(s.Swap)}
		if s.Input == 0 {
			continue
		}
		z := inputs[s.Input]
		last := max(len(z.Dims)-1, 0)
		if _, ok := z.merged(0, last); !ok {
			z = p.dense(z)
		}
		e.steps[i].z = z.Address
		e.steps[i].rowStride, _ = z.merged(0, last)
		e.steps[i].columnStride, _ = z.merged(last, len(z.Dims))
	}
	return e
}
