package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
)

// step is an element-wise step with its routine.
type step struct {
	abi.Step
	unary  simd.Unary
	binary simd.Binary
	// varies is set for a matrix product's operand that is no constant. It is never taken for a bias, which
	// is added first: a lone row's residual would pass for one, and be rounded otherwise than in a batch.
	varies bool
}

// divides reports whether a step of integers must be kept from a divisor of zero.
func (s step) divides() bool { return s.Func == abi.Div || s.Func == abi.Mod || s.Func == abi.Rem }

// resolve finds the routines of steps, as far as the first that has none.
func (e *Engine) resolve(dtype abi.DType, wanted []abi.Step) (steps []step) {
	for _, w := range wanted {
		s := step{Step: w}
		switch {
		case dtype == abi.Float32 && w.Input == 0:
			s.unary = e.tier.Unary[w.Func]
		case dtype == abi.Float32:
			s.binary = e.tier.Binary[w.Func]
		case w.Input == 0:
			s.unary = exactUnary(w.Func, dtype)
		default:
			s.binary = exactBinary(w.Func, dtype)
		}
		if s.unary == nil && s.binary == nil {
			break
		}
		steps = append(steps, s)
	}
	return steps
}

// withEpilogue builds a kernel with the steps that have routines. The reference
// kernels take any others, so that one rare function does not slow a whole product.
func (b *builder) withEpilogue(node *abi.Node, build func([]step) kernel) kernel {
	steps := b.resolve(node.Outputs[0].DType, node.Epilogue)
	switch node.Primitive.(type) {
	case abi.MatMul, abi.MixedMatMul, abi.QuantizedMatMul, abi.BlockMatMul, abi.IntegerMatMul:
		for i, s := range steps {
			steps[i].varies = b.program.Buffers[node.Inputs[s.Input].Buffer].Space != abi.Constant
		}
	}
	tuned, rest := build(steps), node.Epilogue[len(steps):]
	if tuned == nil || len(rest) == 0 {
		return tuned
	}
	return func(r *Runner, call *abi.Call) error {
		err := tuned(r, call)
		for i := 0; i < len(rest) && err == nil; i++ {
			err = r.reference(stepInPlace(call, rest[i]))
		}
		return err
	}
}

// stepInPlace is a call that takes another's output through one step.
func stepInPlace(call *abi.Call, s abi.Step) *abi.Call {
	node, inputs := &abi.Node{Primitive: abi.Unary{Func: s.Func}}, []abi.View{call.Outputs[0]}
	if s.Input != 0 {
		node.Primitive, inputs = abi.Binary{Func: s.Func}, append(inputs, call.Inputs[s.Input])
	}
	if s.Swap {
		slices.Reverse(inputs)
	}
	return &abi.Call{Node: node, Inputs: inputs, Outputs: call.Outputs}
}

// epilogue is steps bound to a call.
type epilogue struct {
	tier *simd.Tier
	// steps are those still to do, and operands has the other argument of each.
	steps      []step
	operands   []matrix
	dtype      abi.DType
	cols       int
	transposes bool

	storage []matrix
}

// bindEpilogue sees the call's result as a matrix whose columns start at the axis
// split. It returns nil if an operand has the wrong dimensions.
func (r *Runner) bindEpilogue(steps []step, call *abi.Call, split int) *epilogue {
	e, out := &r.epilogue, &call.Outputs[0]
	if len(e.storage) < len(steps) {
		e.storage = make([]matrix, len(steps))
	}
	e.tier, e.steps, e.operands = r.tier, steps, e.storage
	e.dtype, e.cols, e.transposes = out.DType, elements(out.Dims[split:]), false
	for i, s := range steps {
		if s.Input != 0 {
			if !hasDims(out.Dims, call.Inputs[s.Input]) {
				return nil
			}
			e.operands[i].bind(&call.Inputs[s.Input], split)
			e.transposes = e.transposes || e.operands[i].isTransposed()
		}
	}
	return e
}

// finish takes a block of the result through the steps, in place.
func (e *epilogue) finish(s *scratch, result simd.Grid, b block) {
	if len(e.steps) > 0 {
		e.apply(s, result.From(b.row, b.col), result.From(b.row, b.col), b)
	}
}

// apply takes y through the steps and into dst. Both start at the block. Only the
// last step writes dst, which may be any of the arguments.
func (e *epilogue) apply(s *scratch, dst, y simd.Grid, b block) {
	size, widest := width(e.dtype), pieceSize
	if e.transposes {
		widest = transposeWidth
	}
	for col := 0; col < b.cols; col += widest {
		cols := min(widest, b.cols-col)
		work := simd.Grid{Data: unsafe.Pointer(&s.pieces[0]), Row: cols * size, Col: size}
		for row, tall := 0, pieceSize/cols; row < b.rows; row += tall {
			piece := block{b.row + row, b.col + col, min(tall, b.rows-row), cols}
			from := e.readable(s.pieces[1][:], y.From(row, col), piece.rows, cols, e.steps[0].binary != nil)
			for i := range e.steps {
				to := work
				if i == len(e.steps)-1 {
					to = dst.From(row, col)
				}
				e.step(s, i, to, from, piece)
				from = to
			}
		}
	}
}

func (e *epilogue) step(s *scratch, i int, dst, y simd.Grid, b block) {
	step := &e.steps[i]
	if step.unary != nil {
		step.unary(dst, y, b.rows, b.cols)
		return
	}
	for row := 0; row < b.rows; {
		z, rows := e.operands[i].at(b.row+row, b.col)
		rows = min(rows, b.rows-row)
		first, second := y.From(row, 0), e.readable(s.pieces[2][:], z, rows, b.cols, true)
		if step.Swap {
			first, second = second, first
		}
		step.binary(dst.From(row, 0), first, second, rows, b.cols)
		row += rows
	}
}

// readable returns x, or a copy in spare if a vector routine cannot take its strides.
func (e *epilogue) readable(spare []float32, x simd.Grid, rows, cols int, broadcasts bool) simd.Grid {
	if e.dtype != abi.Float32 || x.Col == simd.Float || x.Col == 0 && broadcasts {
		return x
	}
	copied := simd.Dense(spare, cols)
	e.tier.Copy(copied, x, rows, cols)
	return copied
}
