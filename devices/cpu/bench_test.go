package cpu_test

import (
	"flag"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/plugins"
)

var (
	benchThreads = flag.Int("threads", 1, "the device's threads in benchmarks")
	benchCold    = flag.Bool("cold", false, "have benchmarks cycle through more weights than the caches hold")
)

// best reports the fastest call of f, which other processes disturb least. Each call
// does the work several times.
func best(b *testing.B, times, flops int, f func()) {
	least := time.Duration(math.MaxInt64)
	for b.Loop() {
		start := time.Now()
		f()
		least = min(least, time.Since(start)/time.Duration(times))
	}
	b.ReportMetric(float64(least)/1e3, "best-µs")
	if flops > 0 {
		b.ReportMetric(float64(flops)/float64(least), "GFLOP/s")
	}
}

func BenchmarkPeak(b *testing.B) {
	const rounds = 20000
	onEachTier(b, func(b *testing.B, tier *simd.Tier) {
		best(b, 1, rounds*simd.SpinFlops*tier.Lanes, func() { tier.Spin(rounds) })
	})
}

// flops counts a product's operations as its definition does, whatever the method.
func (c testCase) flops() int {
	switch c.primitive.(type) {
	case abi.MatMul, abi.MixedMatMul, abi.IntegerMatMul, abi.BlockMatMul, abi.QuantizedMatMul:
		return 2 * c.output.Len() * c.inputs[0].Dims[len(c.output.Dims)-1]
	case abi.Conv, abi.IntegerConv:
		return 2 * c.output.Len() * c.inputs[1].Len() / c.inputs[1].Dims[0]
	case abi.Recurrent:
		return 2 * c.inputs[0].Len() * c.inputs[1].Dims[2]
	case abi.Attention:
		return 2 * (c.inputs[0].Len() + c.output.Len()) * c.inputs[1].Dims[1]
	}
	return 0
}

// repeated makes a job that runs the case several times, on the same tensors but each
// time with a pack of its own, as the layers of a model do.
func (c testCase) repeated(b testing.TB, device plugins.Device, times int) *plugins.Job {
	program, binding := c.bind(b, true)
	for len(program.Nodes) < times {
		node := program.Nodes[0]
		node.Inputs = slices.Clone(node.Inputs)
		for i, operand := range node.Inputs {
			buffer := program.Buffers[operand.Buffer]
			buffer.Region.Segment = abi.SegmentID(lastSegment.Add(1))
			node.Inputs[i].Buffer, program.Buffers = len(program.Buffers), append(program.Buffers, buffer)
		}
		program.Nodes, binding.Calls = append(program.Nodes, node), append(binding.Calls, binding.Calls[0])
	}
	prepared := must(device.Prepare(program))(b)
	b.Cleanup(prepared.Release)
	return &plugins.Job{Program: prepared, Binding: binding, Monitor: &monitor{}}
}

func benchmark(b *testing.B, cases ...testCase) {
	onEachTier(b, func(b *testing.B, tier *simd.Tier) {
		for _, c := range cases {
			b.Run(c.name, func(b *testing.B) {
				device, times := newDevice(b, tier.Name, *benchThreads), 1
				if *benchCold && len(c.inputs) > 1 && c.inputs[1].constant {
					times = min(256, 1+(128<<20)/c.inputs[1].dtype.Size(c.inputs[1].Len()))
				}
				stream, job := newStream(b, device, abi.Normal), c.repeated(b, device, times)
				best(b, times, c.flops(), func() { must(0, stream.Run(job))(b) })
			})
		}
	})
}

// BenchmarkPriority times a short job of high priority, alone and among long ones.
func BenchmarkPriority(b *testing.B) {
	for _, others := range []int{0, 8} {
		b.Run(fmt.Sprint(others, " others"), func(b *testing.B) {
			device, stop := newDevice(b, "", *benchThreads), &monitor{}
			var running sync.WaitGroup
			for range others {
				stream, job := newStream(b, device, abi.Low), conv(f32(8, 28, 28, 256), 256, 1, square(3, 2, 1)).repeated(b, device, 8)
				job.Monitor = stop
				running.Go(func() {
					runtime.LockOSThread()
					for stream.Run(job) == nil {
						continue
					}
				})
			}
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			stream, job := newStream(b, device, abi.High), matMul("", f32(16, 384), f32(384, 1536).fixed()).repeated(b, device, 18)
			var times []time.Duration
			for b.Loop() {
				time.Sleep(2 * time.Millisecond)
				start := time.Now()
				must(0, stream.Run(job))(b)
				times = append(times, time.Since(start))
			}
			stop.cancelled.Store(true)
			running.Wait()
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2])/1e3, "median-µs")
			b.ReportMetric(float64(times[len(times)*99/100])/1e3, "p99-µs")
		})
	}
}

func BenchmarkMatMul(b *testing.B) {
	layer := func(m, k, n int) testCase {
		c := matMul("", f32(m, k), f32(k, n).fixed())
		c.name = fmt.Sprintf("%dx%dx%d", m, k, n)
		return c.then(abi.Add, f32(n))
	}
	benchmark(b,
		layer(1, 2048, 1000), layer(16, 384, 1536), layer(128, 384, 384), layer(128, 384, 1536).then(abi.Gelu),
		layer(128, 1536, 384), layer(128, 768, 3072), layer(197, 3072, 768), layer(4096, 384, 1536))
}

func BenchmarkConv(b *testing.B) {
	layer := func(side, channels, filters, groups, kernel, stride int) testCase {
		c := conv(f32(1, side, side, channels), filters, groups, square(kernel, stride, kernel/2))
		c.name = fmt.Sprintf("%d²x%d-%d,g%d,k%d,s%d", side, channels, filters, groups, kernel, stride)
		return c.then(abi.Add, f32(filters))
	}
	benchmark(b,
		layer(224, 3, 64, 1, 7, 2), layer(224, 3, 32, 1, 3, 2), layer(56, 128, 128, 1, 3, 2), layer(14, 512, 512, 1, 3, 2),
		layer(56, 64, 64, 1, 3, 1), layer(28, 128, 128, 1, 3, 1), layer(14, 256, 256, 1, 3, 1), layer(7, 512, 512, 1, 3, 1),
		layer(56, 64, 256, 1, 1, 1).then(abi.Add, f32(1, 56, 56, 256)).then(abi.Relu),
		layer(56, 256, 64, 1, 1, 1), layer(14, 1024, 256, 1, 1, 1), layer(7, 512, 2048, 1, 1, 1),
		layer(112, 16, 96, 1, 1, 1).then(abi.Relu), layer(112, 32, 16, 1, 1, 1), layer(56, 144, 24, 1, 1, 1),
		layer(112, 32, 32, 32, 3, 1), layer(112, 96, 96, 96, 3, 2), layer(56, 144, 144, 144, 3, 1),
		layer(14, 384, 384, 384, 3, 1), layer(7, 960, 960, 960, 3, 1),
		layer(28, 240, 240, 240, 5, 1), layer(7, 1152, 1152, 1152, 5, 1), layer(56, 96, 96, 96, 7, 1), layer(14, 384, 384, 384, 7, 1))
}

func BenchmarkSparse(b *testing.B) {
	var cases []testCase
	for _, s := range [][4]int{{49, 2048, 512, 80}, {49, 512, 2048, 50}, {196, 1024, 256, 30}, {196, 1024, 256, 15}, {3136, 64, 256, 30}} {
		c := matMul("", rectified(f32(s[0], s[1]), float64(s[3])/100), f32(s[1], s[2]).fixed())
		c.name = fmt.Sprintf("%dx%dx%d,%d%% skipped", s[0], s[1], s[2], s[3])
		cases = append(cases, c)
	}
	benchmark(b, cases...)
}

func BenchmarkAttention(b *testing.B) {
	layer := func(batch, queries, keys, depth int) testCase {
		c := attention("", f32(batch, queries, 12, depth), f32(batch, keys, 12, depth), f32(batch, keys, 12, depth), f32(keys))
		c.name = fmt.Sprintf("%dx%dx%dx%d", batch, queries, keys, depth)
		return c
	}
	benchmark(b, layer(1, 16, 16, 32), layer(1, 128, 128, 32), layer(32, 128, 128, 32), layer(1, 197, 197, 64), layer(1, 512, 512, 64), layer(1, 1500, 1500, 64), layer(1, 1, 512, 64))
}

func BenchmarkOthers(b *testing.B) {
	named := func(name string, c testCase) testCase { c.name = name; return c }
	x := f32(128, 768)
	benchmark(b,
		named("tiny", like(abi.Unary{Func: abi.Relu}, abi.Float32, f32(4))),
		named("add", like(abi.Binary{Func: abi.Add}, abi.Float32, x, x)),
		named("add transposed", like(abi.Binary{Func: abi.Add}, abi.Float32, f32(768, 128).permuted(1, 0), x)),
		named("gelu", like(abi.Unary{Func: abi.Gelu}, abi.Float32, x)),
		named("softmax", like(abi.Softmax{}, abi.Float32, x)),
		named("layer norm", like(abi.Normalize{Epsilon: 1e-5}, abi.Float32, x).then(abi.Mul, f32(768)).then(abi.Add, f32(768))),
		named("transpose", like(abi.Copy{}, abi.Float32, x.permuted(1, 0))),
		named("channels last", like(abi.Copy{}, abi.Float32, f32(1, 3, 224, 224).permuted(0, 2, 3, 1))),
		named("max pool", pool(f32(1, 112, 112, 64), abi.Max, false, square(3, 2, 1))),
		named("global mean", newCase("", abi.Reduce{Func: abi.Mean, First: 1, Last: 2}, f32(1, 1, 1, 2048), f32(1, 7, 7, 2048))))
}

func BenchmarkPrepare(b *testing.B) {
	for _, c := range []testCase{
		matMul("", f32(1, 768), f32(768, 3072).fixed()),
		matMul("transposed", f32(1, 768), f32(3072, 768).permuted(1, 0).fixed()),
		conv(f32(1, 3, 3, 512), 512, 1, square(3, 2, 1)),
		conv(f32(1, 3, 3, 512), 512, 1, square(3, 1, 1)),
	} {
		b.Run(c.name, func(b *testing.B) {
			device := newDevice(b, "", *benchThreads)
			program, _ := c.bind(b, true)
			b.SetBytes(int64(4 * c.inputs[1].Len()))
			for b.Loop() {
				must(device.Prepare(program))(b).Release()
			}
		})
	}
}

func BenchmarkQuantized(b *testing.B) {
	var cases []testCase
	for _, s := range [][3]int{{1, 768, 3072}, {128, 384, 384}, {128, 384, 1536}, {128, 1536, 384}} {
		m, k, n := s[0], s[1], s[2]
		cases = append(cases,
			integerMatMul(bytesOf(abi.Uint8, m, k), bytesOf(abi.Int8, k, n).fixed(), true).then(abi.Mul, f32(n)).then(abi.Add, f32(n)),
			blockMatMul(f32(m, k), bytesOf(abi.Uint4, n, k).permuted(1, 0).fixed(), 32))
	}
	benchmark(b, append(cases,
		integerConv(bytesOf(abi.Uint8, 1, 56, 56, 64), abi.Int8, 64, 1, square(3, 1, 1)),
		newCase("bounds", abi.Bounds{}, f32(2), f32(128, 1536)),
		quantize(f32(128, 1536), scalar(0.01), bytesOf(abi.Uint8)))...)
}

// BenchmarkSmallNodes times those of a recurrent layer's step, where setting a kernel up
// costs as much as its arithmetic.
func BenchmarkSmallNodes(b *testing.B) {
	const times = 100
	state := f32(1, 128)
	for name, c := range map[string]testCase{
		"product": matMul("", state, f32(128, 512).fixed()).then(abi.Add, f32(1, 512)),
		"gates":   like(abi.Unary{Func: abi.Sigmoid}, abi.Float32, f32(1, 384)),
		"mul":     like(abi.Binary{Func: abi.Mul}, abi.Float32, state, state),
		"chain":   like(abi.Unary{Func: abi.Tanh}, abi.Float32, state).then(abi.Mul, state).then(abi.Add, state),
		"copy":    like(abi.Copy{}, abi.Float32, f32(1, 1, 128)),
	} {
		b.Run(name, func(b *testing.B) {
			device := newDevice(b, "", *benchThreads)
			program, binding := c.bind(b, true)
			program.Nodes, binding.Calls = slices.Repeat(program.Nodes, times), slices.Repeat(binding.Calls, times)
			prepared := must(device.Prepare(program))(b)
			b.Cleanup(prepared.Release)
			stream, job := newStream(b, device, abi.Normal), &plugins.Job{Program: prepared, Binding: binding, Monitor: &monitor{}}
			best(b, times, c.flops(), func() { must(0, stream.Run(job))(b) })
		})
	}
}

func BenchmarkRecurrent(b *testing.B) {
	var cases []testCase
	for _, size := range [][2]int{{1, 32}, {1, 64}, {1, 128}, {1, 256}, {1, 512}, {4, 128}, {16, 128}} {
		c := recurrent(abi.Recurrent{Cell: abi.LSTM, Func: abi.Tanh}, 100, size[0], 1, size[1])
		c.name = fmt.Sprintf("lstm %dx%d", size[0], size[1])
		cases = append(cases, c)
	}
	benchmark(b, cases...)
}
