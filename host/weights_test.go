package host_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx/onnxtest"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// stored is a model whose weights lie in a file.
type stored struct {
	onnx.Graph
	data []byte
}

func (s *stored) weight(dtype abi.DType, dims ...int) string {
	name, size := fmt.Sprint("w", len(s.Initializers)), dtype.Size(abi.Dense(dims...).Len())
	s.Initializers = append(s.Initializers, &onnx.Tensor{
		Name: name, DType: dtype, Dims: dims, Extent: &onnx.Extent{Location: "weights.bin", Offset: int64(len(s.data)), Size: int64(size)},
	})
	data := make([]byte, size)
	for i := range abi.Dense(dims...).Len() {
		if n := (i*7919+len(s.data)/64)%61 - 30; dtype == abi.Int8 {
			data[i] = byte(n)
		} else {
			abi.Elements[float32](data)[i] = float32(n) / 512
		}
	}
	s.data = append(s.data, data...)
	return name
}

func (s *stored) op(name string, inputs ...string) string {
	s.Nodes = append(s.Nodes, &onnx.Node{Op: name, Inputs: inputs, Outputs: []string{fmt.Sprint("t", len(s.Nodes))}})
	return s.Nodes[len(s.Nodes)-1].Outputs[0]
}

// save writes a model from x, whose first axis is free, to y.
func (s *stored) save(t *testing.T, x *tensor.Tensor, y string) (path string) {
	shape := []onnx.Dim{{Size: -1, Name: "n"}}
	for _, size := range x.Shape()[1:] {
		shape = append(shape, onnx.Dim{Size: size})
	}
	s.Nodes = append(s.Nodes, &onnx.Node{Op: "Identity", Inputs: []string{y}, Outputs: []string{"y"}})
	s.Inputs, s.Outputs = []onnx.ValueInfo{{Name: "x", Type: &onnx.Type{DType: x.DType(), Ranked: true, Shape: shape}}}, []onnx.ValueInfo{{Name: "y"}}
	path = filepath.Join(t.TempDir(), "model.onnx")
	must(0, os.WriteFile(path, onnxtest.Encode(&onnx.Model{Opsets: map[string]int{"": 17}, Graph: &s.Graph}), 0o600))
	must(0, os.WriteFile(weightsBeside(path), s.data, 0o600))
	return path
}

func weightsBeside(path string) string { return filepath.Join(filepath.Dir(path), "weights.bin") }

// layers is so many products, each of 1 MiB.
func (s *stored) layers(count int) string {
	y := "x"
	for range count {
		y = s.op("Tanh", s.op("MatMul", y, s.weight(abi.Float32, 512, 512)))
	}
	return y
}

func replaceDevice(t *testing.T, h *host.Host) {
	pid := h.Stats().Devices["cpu"].PID
	child := must(os.FindProcess(pid))
	must(0, child.Kill())
	must(0, child.Release())
	eventually(t, "the host notices", func() bool { return h.Stats().Devices["cpu"].PID != pid })
}

func TestPackedWeightsOutliveTheDeviceAndTheFile(t *testing.T) {
	holed := noise(1, 1, 64, 9, 9)
	must(0, tensor.Update(holed, func(pixels []float32) { pixels[0] = 1e4 })) // Its patch is convolved directly.
	for name, c := range map[string]struct {
		x     *tensor.Tensor
		build func(*stored) string
	}{
		"products": {noise(1, 1, 512), func(s *stored) string { return s.layers(10) }},
		"convolutions": {holed, func(s *stored) string {
			return s.op("Conv", s.op("Conv", "x", s.weight(abi.Float32, 64, 64, 3, 3)), s.weight(abi.Float32, 256, 64, 1, 1))
		}},
		"integers": {must(tensor.From(bytes.Repeat([]byte{3, 200, 7, 0}, 64), 1, 256)), func(s *stored) string {
			return s.op("MatMulInteger", "x", s.weight(abi.Int8, 256, 256))
		}},
		"a tied table": {must(tensor.From([]int64{5}, 1)), func(s *stored) string {
			table := s.weight(abi.Float32, 512, 64)
			return s.op("MatMul", s.op("Gather", table, "x"), s.op("Transpose", table))
		}},
		"a weight that is also added": {noise(1, 128, 128), func(s *stored) string {
			w := s.weight(abi.Float32, 128, 128)
			return s.op("Add", s.op("MatMul", "x", w), w)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var s stored
			path, in := s.save(t, c.x, c.build(&s)), tensor.Map{"x": c.x}
			run := func(m *host.Model) *tensor.Tensor {
				return must(runModel(t, m, in).Tensor("y").Convert(tensor.Float32))
			}
			plain := openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"cpu": testDevice(t, "reference")}})
			want := run(must(plain.Load(t.Context(), path)))

			h := openHost(t, host.Config{})
			m := must(h.Load(t.Context(), path))
			must(0, os.WriteFile(weightsBeside(path), make([]byte, len(s.data)), 0o600))
			wantClose(t, run(m), want)
			replaceDevice(t, h)
			wantClose(t, run(m), want)
			must(0, os.RemoveAll(filepath.Dir(path)))
			replaceDevice(t, h)
			wantClose(t, run(m), want)
		})
	}
}

func TestAModelLoadsInLittleMoreThanItsSize(t *testing.T) {
	const size = 64 << 20
	var s stored
	x := noise(1, 1, 512)
	path := s.save(t, x, s.layers(size>>20))
	h := openHost(t, host.Config{Limits: host.Limits{Memory: size * 5 / 4}, Devices: map[string]host.DeviceConfig{"cpu": {Threads: 1}}})
	must(0, h.StartDevice(t.Context(), "cpu"))
	idle := h.Stats().LimitedBytes
	var models [3]*host.Model
	var loads sync.WaitGroup
	for i := range models {
		loads.Go(func() { models[i] = must(h.Load(t.Context(), path)) })
	}
	loads.Wait()
	if taken := h.Stats().LimitedBytes - idle; taken < size || taken > size*101/100 {
		t.Errorf("%d bytes of weights take %d", size, taken)
	}
	for _, m := range models {
		m.Close()
	}
	eventually(t, "the packs are freed", func() bool { return h.Stats().LimitedBytes == idle })
}

func TestADeviceThatDiesWhilePackingLeavesEachWeightOnce(t *testing.T) {
	const size = 48 << 20
	var s stored
	in := tensor.Map{"x": noise(1, 1, 512)}
	path := s.save(t, in.Tensor("x"), s.layers(size>>20))
	want := runModel(t, must(openHost(t, host.Config{}).Load(t.Context(), path)), in).Tensor("y")

	h := openHost(t, host.Config{})
	must(0, h.StartDevice(t.Context(), "cpu"))
	idle, loaded := h.Stats().LimitedBytes, make(chan *host.Model)
	go func() { loaded <- must(h.Load(t.Context(), path)) }()
	eventually(t, "packing is under way", func() bool { return h.Stats().Devices["cpu"].Calls > 25 })
	replaceDevice(t, h)
	m := <-loaded
	if taken := h.Stats().LimitedBytes - idle; taken > size*101/100 {
		t.Errorf("%d bytes of weights take %d", size, taken)
	}
	wantClose(t, runModel(t, m, in).Tensor("y"), want)
}

func TestRoundedWeightsTakeOnlyTheirRoundedSize(t *testing.T) {
	var s stored
	x := noise(1, 1, 512)
	path := s.save(t, x, s.layers(8))
	h := openHost(t, host.Config{Models: map[string]host.ModelConfig{"m": {Path: path, Precision: "int8"}}})
	must(0, h.StartDevice(t.Context(), "cpu"))
	idle := h.Stats().LimitedBytes
	must(h.Load(t.Context(), "m"))
	if taken := h.Stats().LimitedBytes - idle; taken > len(s.data)*30/100 {
		t.Errorf("%d bytes of weights take %d at 8 bits", len(s.data), taken)
	}
}

func TestAModelThatFitsOnlyWhenRoundedLoads(t *testing.T) {
	const size = 64 << 20
	var s stored
	x := noise(1, 1, 512)
	path := s.save(t, x, s.layers(size>>20))
	h := openHost(t, host.Config{Limits: host.Limits{Memory: size * 5 / 8}, Devices: map[string]host.DeviceConfig{"cpu": {Threads: 1}}})
	if _, err := h.Load(t.Context(), path); !errors.As(err, new(*host.MemoryError)) {
		t.Fatalf("unrounded, got %v", err)
	}
	m := must(h.Load(t.Context(), path, host.AtPrecision("int8")))
	must(0, os.Truncate(weightsBeside(path), 0))
	runModel(t, m, tensor.Map{"x": x})
}

func TestAnIndexOutsideAPackedTableIsBadInput(t *testing.T) {
	var s stored
	table, x := s.weight(abi.Float32, 512, 64), must(tensor.From([]int64{5, 512}, 2))
	path := s.save(t, x, s.op("MatMul", s.op("Gather", table, "x"), s.op("Transpose", table)))
	if _, err := must(openHost(t, host.Config{}).Load(t.Context(), path)).Run(t.Context(), tensor.Map{"x": x}); !errors.Is(err, host.ErrBadInput) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherDeviceGetsWeightsThatWerePacked(t *testing.T) {
	var s stored
	in := tensor.Map{"x": noise(1, 2, 512)}
	path := s.save(t, in.Tensor("x"), s.layers(2))
	h := openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"plain": testDevice(t, "reference"), "second": {}}})
	want := runModel(t, must(h.Load(t.Context(), path)), in).Tensor("y")
	for _, device := range []string{"second", "plain", "cpu"} {
		wantClose(t, runModel(t, must(h.Load(t.Context(), path, host.OnDevice(device))), in).Tensor("y"), want)
	}
	if held := h.Stats().WeightBytes; held > len(s.data)+4<<10 {
		t.Errorf("%d bytes of weights are held as %d", len(s.data), held)
	}
}

func TestWeightsOfALaterStageAreReadByTheLoad(t *testing.T) {
	var s stored
	in := tensor.Map{"x": floats([]float32{0, 1}, 1, 2)}
	table := s.weight(abi.Float32, 128, 128)
	s.weight(abi.Float32, 256, 256) // The largest weight is read in any case.
	path := s.save(t, in.Tensor("x"), s.op("Gather", table, s.op("NonZero", "x")))
	m := must(openHost(t, host.Config{}).Load(t.Context(), path))
	must(0, os.WriteFile(weightsBeside(path), nil, 0o600))
	wantFloats(t, runModel(t, m, in)["y"], abi.Elements[float32](s.data)[:256]...)
}

// The second stage is compiled only by the first run, and sums a weight that the first has packed.
func TestAPackedWeightIsReadAgainFromAnUnchangedFile(t *testing.T) {
	for change, apply := range map[string]func(path string) error{
		"none":        func(string) error { return nil },
		"deleted":     os.Remove,
		"overwritten": func(path string) error { return os.WriteFile(path, make([]byte, 128*128*4), 0o600) },
	} {
		var s stored
		w, in := s.weight(abi.Float32, 128, 128), tensor.Map{"x": noise(1, 1, 128)}
		rows := s.op("Gather", w, s.op("NonZero", s.op("MatMul", "x", w)))
		path := s.save(t, in.Tensor("x"), rows)
		want := runModel(t, must(openHost(t, host.Config{}).Load(t.Context(), path)), in).Tensor("y")

		m := must(openHost(t, host.Config{}).Load(t.Context(), path))
		must(0, apply(weightsBeside(path)))
		out, err := m.Run(t.Context(), in)
		if change == "overwritten" || change == "deleted" && runtime.GOOS == "windows" {
			wantError(t, err, `"w0"`, "file has changed", "load the model again")
		} else {
			wantClose(t, must(out, err).Tensor("y"), want)
		}
	}
}
