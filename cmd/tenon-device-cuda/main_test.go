package main

import (
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// The tests run against the double that is built in the folder TENON_CUDA_DOUBLE or, with
// TENON_CUDA_GPU=1, against the machine's own driver. With neither they skip.
var (
	double  = os.Getenv("TENON_CUDA_DOUBLE")
	realGPU = os.Getenv("TENON_CUDA_GPU") != ""
)

const (
	asPlugin = "TENON_DEVICE_CUDA_TEST"
	// By the bounds of docs/cuda.md, one element of a product of 2,051 terms may be off by 3e-5,
	// and one after the transformer's chain of nine products by 6e-5.
	tolerance = 1e-4
)

func TestMain(m *testing.M) {
	if os.Getenv(asPlugin) != "" {
		main()
	}
	os.Exit(m.Run())
}

type settings = map[string]string

// rig is a host whose device "gpu" is the plugin.
type rig struct {
	*testing.T
	host *host.Host
	log  string
	seen int
}

// newRig passes env to the double, less the prefix of its variables.
func newRig(t *testing.T, options, env settings) *rig {
	t.Helper()
	if double == "" && !realGPU {
		t.Skip("it needs a GPU or the driver's double: .ci/cuda.sh runs it")
	}
	r := &rig{T: t, log: filepath.Join(t.TempDir(), "calls")}
	r.open(map[string]host.DeviceConfig{"gpu": r.device(options, env)})
	return r
}

// newDoubleRig is for a test that steers the double, or reads its log.
func newDoubleRig(t *testing.T, options, env settings) *rig {
	t.Helper()
	if double == "" {
		t.Skip("it needs the driver's double: .ci/cuda.sh runs it")
	}
	return newRig(t, options, env)
}

func (r *rig) device(options, env settings) host.DeviceConfig {
	c := host.DeviceConfig{Plugin: must(os.Executable()), Options: options, Env: settings{asPlugin: "1", "CUDA_DOUBLE_LOG": r.log}}
	if double != "" {
		c.Env["LD_LIBRARY_PATH"] = double + ":" + filepath.Join(double, "blas")
	}
	for name, value := range env {
		c.Env["CUDA_DOUBLE_"+name] = value
	}
	return c
}

func (r *rig) open(devices map[string]host.DeviceConfig) {
	h := must(host.Open(r.Context(), host.Config{Devices: devices, Logger: slog.New(slog.NewTextHandler(complaints{r.T}, nil))}))
	r.host = h
	r.Cleanup(func() { h.Close() })
}

// complaints fails a test in which the double objects to a call, even one that the plugin survives.
type complaints struct{ *testing.T }

func (c complaints) Write(line []byte) (int, error) {
	if text := string(line); strings.Contains(text, "cuda double:") && !strings.Contains(text, "inject") || strings.Contains(text, "cannot free") {
		c.Error(text)
	} else {
		c.Log(text)
	}
	return len(line), nil
}

// calls returns what the double has logged since it was last asked.
func (r *rig) calls() calls {
	text := must(os.ReadFile(r.log))
	lines := strings.Split(strings.TrimSpace(string(text[r.seen:])), "\n")
	r.seen = len(text)
	return lines
}

type calls []string

func (c calls) only(prefixes ...string) calls {
	return slices.DeleteFunc(slices.Clone(c), func(line string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
	})
}

// pair is one graph on the GPU and on the CPU.
type pair struct {
	*rig
	gpu, cpu *host.Model
}

func (r *rig) load(g *graph.Graph) pair { return r.loadOn("gpu", g) }

func (r *rig) loadOn(device string, g *graph.Graph) pair {
	r.Helper()
	gpu, err := r.host.LoadGraph(r.Context(), g, host.OnDevice(device))
	if err != nil {
		r.Fatal(err)
	}
	return pair{r, gpu, must(r.host.LoadGraph(r.Context(), g))}
}

// agree checks that the GPU runs every node, and that each element is near the CPU's. It returns
// the largest error, relative to 1 + |want|.
func (p pair) agree(inputs tensor.Map, within float64, options ...host.RunOption) (worst float64) {
	p.Helper()
	got, err := p.gpu.Run(p.Context(), inputs, options...)
	if err != nil {
		p.Error(err)
		return 0
	}
	for _, job := range must(p.gpu.Plan(p.Context(), inputs)).Jobs {
		if job.Device == "cpu" {
			p.Errorf("%d steps run on the CPU: %s", len(job.Steps), job.Reason)
		}
	}
	want := must(p.cpu.Run(p.Context(), inputs))
	for _, name := range slices.Sorted(maps.Keys(want)) {
		ours, theirs := take(got[name]), take(want[name])
		for i, x := range theirs {
			if ours[i] == x || math.IsNaN(ours[i]) && math.IsNaN(x) {
				continue
			}
			distance := math.Abs(ours[i]-x) / (1 + math.Abs(x))
			worst = max(worst, distance)
			if !(distance <= within) {
				p.Errorf("element %d of %s is %v, want %v", i, name, ours[i], x)
				break
			}
		}
	}
	return worst
}

func take(v tensor.Value) []float64 {
	t := v.(*tensor.Tensor)
	defer t.Release()
	wide := must(t.Convert(tensor.Float64))
	defer wide.Release()
	return must(tensor.Read[float64](wide))
}

// noise is seeded by its arguments.
func noise(seed int, scale float64, shape ...int) *tensor.Tensor {
	return random(seed, shape, func(r *rand.Rand) float32 { return float32(scale * r.NormFloat64()) })
}

func random[T tensor.Element](seed int, shape []int, draw func(*rand.Rand) T) *tensor.Tensor {
	count := 1
	for _, size := range shape {
		count *= size
	}
	source, elements := rand.New(rand.NewPCG(uint64(seed), uint64(count))), make([]T, count)
	for i := range elements {
		elements[i] = draw(source)
	}
	return must(tensor.From(elements, shape...))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
