package cpu_test

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/plugins"
)

// tensor describes an operand of a test.
type tensor struct {
	dtype abi.DType
	abi.Layout
	constant bool
	// value gives the elements of the buffer. If it is nil they are random.
	value func(i int) float64
}

func of(dtype abi.DType, dims ...int) tensor { return tensor{dtype: dtype, Layout: abi.Dense(dims...)} }
func f32(dims ...int) tensor                 { return of(abi.Float32, dims...) }

func (x tensor) fixed() tensor { x.constant = true; return x }

func (x tensor) with(value func(i int) float64) tensor { x.value = value; return x }

func (x tensor) cycling(values ...float64) tensor {
	return x.with(func(i int) float64 { return values[i%len(values)] })
}

func (x tensor) strided(strides ...int) tensor {
	x.Strides, x.Offset = strides, 0
	for k, stride := range strides {
		x.Offset -= min(stride, 0) * (x.Dims[k] - 1)
	}
	return x
}

func (x tensor) permuted(order ...int) tensor {
	var l abi.Layout
	for _, k := range order {
		l.Dims, l.Strides = append(l.Dims, x.Dims[k]), append(l.Strides, x.Strides[k])
	}
	x.Layout = l
	return x
}

// to broadcasts.
func (x tensor) to(dims ...int) tensor {
	strides := make([]int, len(dims))
	for k, size := range x.Dims {
		if size != 1 {
			strides[len(dims)-len(x.Dims)+k] = x.Strides[k]
		}
	}
	x.Dims, x.Strides = dims, strides
	return x
}

// extent is the elements in the smallest buffer that holds x.
func (x tensor) extent() int {
	if x.Len() == 0 {
		return 0
	}
	n := x.Offset + 1
	for k, stride := range x.Strides {
		n += max(stride, 0) * (x.Dims[k] - 1)
	}
	return n
}

func (x tensor) fill(data []byte, random *rand.Rand) {
	for i := range x.extent() {
		v := 2*random.Float64() - 1
		if x.value != nil {
			v = x.value(i)
		} else if x.dtype != abi.Float32 {
			v *= 9
		}
		switch x.dtype {
		case abi.Float32:
			abi.Elements[float32](data)[i] = float32(v)
		case abi.Float64:
			abi.Elements[float64](data)[i] = v
		case abi.Int64:
			abi.Elements[int64](data)[i] = int64(v)
		case abi.Int32:
			abi.Elements[int32](data)[i] = int32(v)
		case abi.Float16, abi.BFloat16, abi.Int16, abi.Uint16: // given as their bits
			abi.Elements[uint16](data)[i] = uint16(int(v))
		case abi.Bool:
			data[i] = byte(int(v) & 1)
		default:
			data[i*x.dtype.Bits()/8] = byte(int(v))
		}
	}
}

// testCase is one node and its operands.
type testCase struct {
	name      string
	primitive abi.Primitive
	inputs    []tensor
	output    tensor
	epilogue  []abi.Step
	params    []int
	// overwrites is 1 more than the index of the input that the output is, or 0.
	overwrites int
	// plain cases need the reference kernels, which allocate.
	plain bool
}

func newCase(name string, p abi.Primitive, output tensor, inputs ...tensor) testCase {
	return testCase{name: name, primitive: p, inputs: inputs, output: output}
}

// then adds a step, with its operand if it has one.
func (c testCase) then(f abi.Func, operand ...tensor) testCase {
	step := abi.Step{Func: f}
	for _, z := range operand {
		step.Input, z.constant = len(c.inputs), z.constant || len(z.Dims) == 1 // as a bias is
		c.inputs = append(slices.Clip(c.inputs), z.to(c.output.Dims...))
	}
	c.name, c.epilogue = c.name+"+"+string(f), append(slices.Clip(c.epilogue), step)
	return c
}

func (c testCase) swapped() testCase {
	c.epilogue[len(c.epilogue)-1].Swap = true
	return c
}

func (c testCase) onto(input int) testCase {
	c.name, c.overwrites = c.name+" in place", input+1
	return c
}

func (c testCase) untuned() testCase { c.plain = true; return c }

var lastSegment atomic.Uint64

// bind makes a program of the case and a binding of it, with the same contents each time.
func (c testCase) bind(t testing.TB, atStart bool) (*abi.Program, *abi.Binding) {
	random := rand.New(rand.NewPCG(1, 2))
	tensors := append(slices.Clip(c.inputs), c.output)
	program := &abi.Program{}
	var operands []abi.Operand
	for i, x := range tensors {
		data := guarded(t, x.dtype.Size(x.extent()), atStart)
		x.fill(data, random)
		buffer := abi.Buffer{Space: abi.Shared, Region: abi.Region{Segment: abi.SegmentID(lastSegment.Add(1)), Size: len(data), Data: data}}
		operand := abi.Operand{Buffer: i, DType: x.dtype, Rank: len(x.Dims)}
		if x.constant {
			buffer.Space, operand.Fixed = abi.Constant, &x.Layout
		}
		program.Buffers, operands = append(program.Buffers, buffer), append(operands, operand)
	}
	inputs := len(c.inputs)
	if c.overwrites > 0 {
		operands[inputs].Buffer = c.overwrites - 1
	}
	program.Nodes = []abi.Node{{
		Label: c.name, Primitive: c.primitive, Inputs: operands[:inputs], Outputs: operands[inputs:],
		Epilogue: c.epilogue, Params: len(c.params),
	}}
	binding := abi.NewBinding(program)
	call := &binding.Calls[0]
	for i, x := range tensors {
		binding.Buffers[i] = program.Buffers[i].Region
		if i < inputs {
			call.Inputs[i].Layout = x.Layout
		}
	}
	call.Outputs[0].Layout, call.Params = c.output.Layout, c.params
	binding.Resolve(nil)
	return program, binding
}

// monitor cancels a job once it has advanced limit times, if limit is not zero.
type monitor struct {
	cancelled atomic.Bool
	advances  atomic.Int64
	limit     int64
}

func (m *monitor) Cancelled() bool { return m.cancelled.Load() }

func (m *monitor) Advance() {
	if m.advances.Add(1) == m.limit {
		m.cancelled.Store(true)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newDevice(t testing.TB, tier string, threads int) plugins.Device {
	device := must(cpu.New(plugins.Settings{Threads: threads, Options: map[string]string{"tier": tier}}))(t)
	t.Cleanup(func() { _ = device.Close() })
	return device
}

func newStream(t testing.TB, device plugins.Device, priority abi.Priority) plugins.Stream {
	stream := must(device.OpenStream(priority))(t)
	t.Cleanup(func() { _ = stream.Close() })
	return stream
}

func (c testCase) job(t testing.TB, device plugins.Device, atStart bool) *plugins.Job {
	program, binding := c.bind(t, atStart)
	if err := device.Supports(&program.Nodes[0]); err != nil {
		t.Fatal(err)
	}
	prepared := must(device.Prepare(program))(t)
	t.Cleanup(prepared.Release)
	return &plugins.Job{Program: prepared, Binding: binding, Monitor: &monitor{}}
}

// onEachTier runs a subtest or sub-benchmark for each tier, and skips those that the CPU lacks.
func onEachTier[T interface {
	testing.TB
	Run(string, func(T)) bool
}](t T, f func(t T, tier *simd.Tier)) {
	for _, tier := range simd.Tiers() {
		t.Run(tier.Name, func(t T) {
			if !tier.Usable {
				t.Skipf("this CPU cannot run the %s tier", tier.Name)
			}
			f(t, tier)
		})
	}
}
