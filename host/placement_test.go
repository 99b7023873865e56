package host_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// convolutionThenAttention has an epilogue, a norm, an attention and a softmax.
func convolutionThenAttention() *graph.Graph {
	return mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		image := x.Apply("Conv", g.Constant(noise(1, 4, 3, 3, 3)), g.Constant(noise(2, 4))).Apply("Relu")
		q := image.Apply("LayerNormalization", g.Constant(noise(3, 4, 1, 1)))
		scores := q.MatMul(image.Transpose(0, 1, 3, 2)).Mul(x.Scalar(0.5)).Add(image.Max(3).Transpose(0, 1, 3, 2))
		return scores.Apply("Softmax").MatMul(q).Apply("Softmax")
	}, graph.Any, 3, graph.Any, graph.Any)
}

func TestTheCPURunsWhatADeviceRefuses(t *testing.T) {
	in := tensor.Map{"x": noise(4, 2, 3, 7, 8)}
	want := runModel(t, loadGraph(t, openHost(t, host.Config{}), convolutionThenAttention()), in).Tensor("y")
	for only, c := range map[string]struct{ onDevice, onCPU []string }{
		"Conv":                                 {[]string{"Conv"}, []string{"Attention", "Softmax", "Normalize+mul"}},
		"MatMul":                               {[]string{"MatMul"}, []string{"Conv+add+relu", "Softmax"}},
		"Conv,MatMul,Copy,Unary,Binary,Reduce": {[]string{"Conv", "MatMul", "relu", "exp", "sqrt"}, nil},
		"Iota":                                 {nil, []string{"Conv+add+relu", "Attention"}},
	} {
		t.Run(only, func(t *testing.T) {
			h := openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"partial": testDevice(t, "reference", "only", only)}})
			m := loadGraph(t, h, convolutionThenAttention(), host.OnDevice("partial"))
			wantClose(t, runModel(t, m, in).Tensor("y"), want)
			ran := map[string][]string{}
			for _, job := range must(m.Plan(t.Context(), in)).Jobs {
				for _, step := range job.Steps {
					ran[job.Device] = append(ran[job.Device], step.Op)
				}
				if explained := strings.Contains(job.Reason, "it has no"); explained != (job.Device == "cpu") {
					t.Errorf("a job on %s has the reason %q", job.Device, job.Reason)
				}
			}
			for device, ops := range map[string][]string{"partial": c.onDevice, "cpu": c.onCPU} {
				missing := slices.ContainsFunc(ops, func(op string) bool { return !slices.Contains(ran[device], op) })
				if missing || ops == nil && ran[device] != nil {
					t.Errorf("%s ran %v, want %v", device, ran[device], ops)
				}
			}
		})
	}
}
