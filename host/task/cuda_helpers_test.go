package task_test

import (
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// The tests of the CUDA device need tenon-device-cuda on PATH. They run against the driver's double in
// the folder TENON_CUDA_DOUBLE or, with TENON_CUDA_GPU=1, against the machine's own driver.
var cudaDouble = os.Getenv("TENON_CUDA_DOUBLE")

type keyed = map[string]string

// card is a host with the device "gpu".
type card struct {
	*testing.T
	*host.Host
	log  string
	seen int
}

// openCard passes env to the double, less the prefix of its variables.
func openCard(t *testing.T, options, env keyed) *card {
	t.Helper()
	if cudaDouble == "" && (env != nil || os.Getenv("TENON_CUDA_GPU") == "") {
		t.Skip("it needs the CUDA driver's double: .ci/cuda.sh runs it")
	}
	c := &card{T: t, log: filepath.Join(t.TempDir(), "calls")}
	device := host.DeviceConfig{Plugin: "tenon-device-cuda", Options: options, Env: keyed{}}
	if cudaDouble != "" {
		device.Env = keyed{"LD_LIBRARY_PATH": cudaDouble + ":" + cudaDouble + "/blas", "CUDA_DOUBLE_LOG": c.log, "CUDA_DOUBLE_GRANULARITY": "4096"}
	}
	for name, value := range env {
		device.Env["CUDA_DOUBLE_"+name] = value
	}
	c.Host = openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"gpu": device}, Logger: slog.New(slog.NewTextHandler(c, nil))})
	if err := c.StartDevice(t.Context(), "gpu"); err != nil && cudaDouble == "" && strings.Contains(err.Error(), "option precision needs") {
		t.Skip(err)
	}
	return c
}

// Write fails a test in which the double objects to a call, even one that the plugin survives.
func (c *card) Write(line []byte) (int, error) {
	if text := string(line); strings.Contains(text, "cuda double:") && !strings.Contains(text, "inject") || strings.Contains(text, "cannot free") {
		c.Error(text)
	}
	return len(line), nil
}

// once has a fault strike only the device's first process.
func once(t *testing.T, env keyed) keyed {
	env["FAULT_ONCE"] = filepath.Join(t.TempDir(), "faulted")
	return env
}

func (c *card) generator(model *checkpoint, options ...host.LoadOption) *task.Generator {
	return must(task.NewGenerator(c.Context(), c.Host, ".", append(options, host.FromFS(model.FS()), host.OnDevice("gpu"))...))
}

// calls returns what the double has logged since it was last asked: for each symbol, the bytes of each call.
func (c *card) calls() map[string][]int {
	text, calls := string(must(os.ReadFile(c.log))), map[string][]int{}
	for line := range strings.Lines(text[c.seen:]) {
		symbol, detail, _ := strings.Cut(strings.TrimSpace(line), " ")
		bytes, _ := strconv.Atoi(detail)
		calls[symbol] = append(calls[symbol], bytes)
	}
	c.seen = len(text)
	return calls
}

func total(numbers []int) (sum int) {
	for _, n := range numbers {
		sum += n
	}
	return sum
}

// kill ends the device's process, and waits for the next.
func (c *card) kill() {
	before := c.Stats().Devices["gpu"]
	if err := must(os.FindProcess(before.PID)).Kill(); err != nil {
		c.Fatal(err)
	}
	for c.Stats().Devices["gpu"].Restarts == before.Restarts {
		time.Sleep(time.Millisecond)
	}
}

// wantOnlyGPU checks that the CPU device has run nothing, and how often the GPU's has restarted.
func (c *card) wantOnlyGPU(restarts int) {
	c.Helper()
	devices := c.Stats().Devices
	if devices["cpu"].Streams.Opened > 0 {
		c.Error("some nodes ran on the CPU")
	}
	if gpu := devices["gpu"]; gpu.Restarts != restarts {
		c.Errorf("the device restarted %d times, want %d: %s", gpu.Restarts, restarts, gpu.LastFailure)
	}
}

// question is a prompt, and the length of its answer.
type question struct {
	prompt string
	tokens int
}

// reply has, for each token of an answer, that token and then the likeliest.
type reply [][]task.LogProb

func (r reply) tokens() []int {
	return lists.Map(r, func(step []task.LogProb) int { return step[0].Token })
}

// logits returns those of the first few tokens in each step of another reply, less about their
// mean. A token that is not among this reply's has NaN.
func (r reply) logits(of reply) (logits []float32) {
	for i, step := range of {
		for _, wanted := range step[:4] {
			logit := math.NaN()
			if at := slices.IndexFunc(r[i], func(p task.LogProb) bool { return p.Token == wanted.Token }); at >= 0 {
				logit = float64(r[i][at].LogProb) + math.Log(vocabulary)
			}
			logits = append(logits, float32(logit))
		}
	}
	return logits
}

func ask(t *testing.T, g *task.Generator, q question, temperature float64) (r reply) {
	settings := host.Settings{"seed": q.tokens, "temperature": temperature, "max_tokens": q.tokens, "ignore_eos": true, "logprobs": 10}
	for piece, err := range g.Generate(t.Context(), q.prompt, host.WithSettings(settings)) {
		if err != nil {
			t.Error(err)
		} else {
			r = append(r, piece.LogProbs)
		}
	}
	return r
}

// askAtOnce samples the answers side by side.
func askAtOnce(t *testing.T, g *task.Generator, questions ...question) []reply {
	replies := make([]reply, len(questions))
	var callers sync.WaitGroup
	for i, q := range questions {
		callers.Go(func() { replies[i] = ask(t, g, q, 1) })
	}
	callers.Wait()
	return replies
}

// wantNear bounds the relative L2 error.
func wantNear(t *testing.T, got, want []float32, bound float64) {
	t.Helper()
	var wrong, whole float64
	for i, x := range want[:min(len(got), len(want))] {
		wrong, whole = wrong+math.Pow(float64(got[i]-x), 2), whole+float64(x*x)
	}
	if distance := math.Sqrt(wrong / whole); len(got) != len(want) || !(distance <= bound) {
		t.Errorf("%d numbers are %.1e from the CPU's %d, and may be %.1e", len(got), distance, len(want), bound)
	} else {
		t.Logf("%.1e from the CPU, of %.1e", distance, bound)
	}
}
