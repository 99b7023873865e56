package task_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// referenceCase is an answer of the Python libraries, as testdata/reference writes it.
type referenceCase struct {
	Target, Task string
	Settings     host.Settings
	// Inputs has texts, or the paths of pictures and recordings.
	Inputs    map[string][]string
	Outputs   map[string][]any
	Tolerance float64
}

// eachCase runs a subtest for each file of a kind that testdata/reference has written.
func eachCase[T any](t *testing.T, kind string, test func(*testing.T, *host.Host, T)) {
	folder := os.Getenv("TENON_TASK_REFERENCE")
	if folder == "" {
		t.Skip("it needs Python and the hub: run .ci/run checkpoints")
	}
	paths, h := must(filepath.Glob(filepath.Join(folder, "*."+kind+".json"))), openHost(t, host.Config{})
	if len(paths) == 0 {
		t.Fatalf("%s has no %s", folder, kind)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), "."+kind+".json"), func(t *testing.T) {
			var c T
			if err := json.Unmarshal(must(os.ReadFile(path)), &c); err != nil {
				t.Fatal(err)
			}
			test(t, h, c)
		})
	}
}

func TestAgreesWithPython(t *testing.T) {
	eachCase(t, "case", func(t *testing.T, h *host.Host, c referenceCase) {
		m, err := h.Load(t.Context(), c.Target, host.ForTask(c.Task), host.Defaults(c.Settings))
		if err != nil {
			t.Fatal(err)
		}
		defer m.Close()
		inputs := tensor.Map{}
		for port, rows := range c.Inputs {
			for i, row := range rows {
				if port == "image" || port == "audio" {
					rows[i] = string(must(os.ReadFile(row)))
				}
			}
			inputs[port] = must(tensor.From(rows, len(rows)))
		}
		outputs, err := m.Run(t.Context(), inputs)
		if err != nil {
			t.Fatal(err)
		}
		defer outputs.Release()
		for port, want := range c.Outputs {
			compare(t, port, outputs.Tensor(port), want, c.Tolerance)
		}
	})
}

func compare(t *testing.T, port string, got *tensor.Tensor, want []any, tolerance float64) {
	if got == nil || got.Len() != len(want) {
		t.Errorf("%s: got %v, want %d elements", port, got, len(want))
		return
	}
	var exact any
	switch got.DType() {
	case tensor.String:
		exact = must(tensor.Read[string](got))
	case tensor.Int64:
		exact = must(tensor.Read[int64](got))
	default:
		largest := 0.0
		for i, x := range must(tensor.Read[float32](got)) {
			largest = max(largest, math.Abs(float64(x)-want[i].(float64)))
		}
		t.Logf("%s is off by %.1e", port, largest)
		if !(largest <= tolerance) {
			t.Errorf("%s is past the tolerance of %g", port, tolerance)
		}
		return
	}
	if got, want := must(json.Marshal(exact)), must(json.Marshal(want)); string(got) != string(want) {
		t.Errorf("%s:\n got %s\nwant %s", port, got, want)
	}
}

// logitsCase has the log-probabilities of every token, at each step of some greedy answers.
type logitsCase struct {
	Target, Precision string
	Tolerance         float64
	Runs              []struct {
		Prompt   []int
		LogProbs [][]float32
	}
}

func TestLogitsAgreeWithPython(t *testing.T) {
	eachCase(t, "logits", func(t *testing.T, h *host.Host, c logitsCase) {
		g, err := task.NewGenerator(t.Context(), h, c.Target, host.AtPrecision(c.Precision))
		if err != nil {
			t.Fatal(err)
		}
		defer g.Close()
		largest := 0.0
		for _, run := range c.Runs {
			settings := host.Settings{"temperature": 0, "ignore_eos": true, "max_tokens": len(run.LogProbs), "logprobs": len(run.LogProbs[0])}
			var last task.Piece
			for last, err = range g.GenerateFrom(t.Context(), run.Prompt, host.WithSettings(settings)) {
				if err != nil {
					t.Fatal(err)
				}
				want := run.LogProbs[last.Tokens-1]
				got := make([]float32, len(want))
				for _, p := range last.LogProbs {
					got[p.Token] = p.LogProb
				}
				largest = max(largest, distance(got, want))
			}
			if last.Tokens != len(run.LogProbs) {
				t.Errorf("got %d tokens, want %d", last.Tokens, len(run.LogProbs))
			}
		}
		t.Logf("off by %.1e", largest)
		if !(largest <= c.Tolerance) {
			t.Errorf("that is past the tolerance of %g", c.Tolerance)
		}
	})
}
