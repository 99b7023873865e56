package host_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/source/discover"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestTheExampleDeviceRunsEveryConvolutionOfResNet18(t *testing.T) {
	if _, found := discover.Find("example"); !found {
		t.Skip("it needs a build of examples/device on PATH, as .ci/device.sh makes")
	}
	h := openHost(t, host.Config{})
	t.Run("seeded", func(t *testing.T) {
		wantConvolutionsOnExample(t, func(device host.LoadOption) *host.Model { return loadGraph(t, h, resNet18(), device) })
	})
	t.Run("trained", func(t *testing.T) {
		folder := os.Getenv("TENON_BENCH_MODELS")
		if folder == "" {
			t.Skip("set TENON_BENCH_MODELS to the folder that `bench/run fetch resnet18` fills")
		}
		path := filepath.Join(folder, "resnet18", "resnet18.onnx")
		wantConvolutionsOnExample(t, func(device host.LoadOption) *host.Model { return must(h.Load(t.Context(), path, device)) })
	})
}

func wantConvolutionsOnExample(t *testing.T, load func(device host.LoadOption) *host.Model) {
	split := load(host.OnDevice("example"))
	in, out := tensor.Map{split.Inputs()[0].Name: noise(0, 1, 3, 224, 224)}, split.Outputs()[0].Name
	wantClose(t, runModel(t, split, in).Tensor(out), runModel(t, load(host.OnDevice("cpu")), in).Tensor(out))
	convolutions := 0
	for _, job := range must(split.Plan(t.Context(), in)).Jobs {
		for _, step := range job.Steps {
			if (job.Device == "example") != (step.Op == "Conv") {
				t.Errorf("%s runs on %s", step.Op, job.Device)
			} else if step.Op == "Conv" {
				convolutions++
			}
		}
	}
	if convolutions != 20 {
		t.Errorf("the example runs %d convolutions, want all 20", convolutions)
	}
}

// resNet18 has seeded weights, and its batch norms folded, as exporters leave them.
func resNet18() *graph.Graph {
	return mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		seed := 0
		conv := func(x graph.Value, in, out, size, stride int) graph.Value {
			seed += 2
			// The scale keeps the activations near 1.
			weights := g.Constant(noise(seed, out, in, size, size)).Mul(x.Scalar(math.Sqrt(3 / float64(in*size*size))))
			window := graph.Attributes{"strides": []int{stride, stride}, "pads": []int{size / 2, size / 2, size / 2, size / 2}}
			return g.Op("Conv", window, x, weights, g.Constant(noise(seed+1, out)))
		}
		x = conv(x, 3, 64, 7, 2).Apply("Relu")
		x = g.Op("MaxPool", graph.Attributes{"kernel_shape": []int{3, 3}, "strides": []int{2, 2}, "pads": []int{1, 1, 1, 1}}, x)
		in := 64
		for _, out := range []int{64, 64, 128, 128, 256, 256, 512, 512} {
			y := conv(conv(x, in, out, 3, out/in).Apply("Relu"), out, out, 3, 1)
			if out != in {
				x = conv(x, in, out, 1, 2)
			}
			x, in = x.Add(y).Apply("Relu"), out
		}
		return x.Apply("GlobalAveragePool").Apply("Flatten").MatMul(g.Constant(noise(1, 512, 1000)))
	}, 1, 3, 224, 224)
}
