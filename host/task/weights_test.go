package task_test

import (
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

// resized gives an encoder and its decoder another width, and a table of so many tokens.
func resized(c *checkpoint, newWidth, tokens int) (bytes int) {
	c.Config["d_model"], c.Config["d_kv"], c.Config["vocab_size"] = newWidth, newWidth/2, tokens
	for _, shape := range c.Weights {
		size := 4
		for axis := range shape {
			switch shape[axis] {
			case width:
				shape[axis] = newWidth
			case checkpointtest.Turn + 1:
				shape[axis] = tokens
			}
			size *= shape[axis]
		}
		bytes += size
	}
	return bytes
}

// taken loads a checkpoint, and returns the memory that it takes then and after an answer.
func taken(t *testing.T, c *checkpoint, precision string) (loaded, answered int) {
	h := openHost(t, host.Config{})
	must(0, h.StartDevice(t.Context(), "cpu"))
	idle := h.Stats().LimitedBytes
	g := must(task.NewGenerator(t.Context(), h, c.Dir(t), host.AtPrecision(precision)))
	loaded = h.Stats().LimitedBytes - idle
	answer(t, g, "a cat", host.Settings{"temperature": 0, "max_tokens": 4, "ignore_eos": true, "logprobs": 0})
	return loaded, h.Stats().LimitedBytes - idle
}

func TestAnEncoderAndItsDecoderHoldTheirTableOnce(t *testing.T) {
	const newWidth, tokens = 128, 32 << 10
	for name, model := range map[string]func() *checkpoint{"T5": checkpointtest.T5, "BART": checkpointtest.BART} {
		for precision, percent := range map[string]int{"float32": 125, "int8": 50} {
			t.Run(name+" at "+precision, func(t *testing.T) {
				c := model()
				stored := resized(c, newWidth, tokens)
				if _, answered := taken(t, c, precision); answered > stored*percent/100 {
					t.Errorf("%d bytes of weights take %d", stored, answered)
				}
			})
		}
	}
	t.Run("beside a head of its own", func(t *testing.T) {
		c := checkpointtest.T5()
		c.Weights["lm_head.weight"] = slices.Clone(c.Weights["shared.weight"])
		stored := resized(c, newWidth, tokens)
		if _, answered := taken(t, c, ""); answered > stored*125/100 {
			t.Errorf("%d bytes of weights take %d", stored, answered)
		}
		if in := must(openHost(t, host.Config{}).Inspect(t.Context(), c.Dir(t))); in.WeightBytes > stored*101/100 {
			t.Errorf("%d bytes of weights count as %d", stored, in.WeightBytes)
		}
	})
}

func TestAnEncoderIsRoundedAsItLoads(t *testing.T) {
	c := checkpointtest.T5()
	stored := resized(c, 512, checkpointtest.Turn+1)
	if loaded, _ := taken(t, c, "int8"); loaded > stored*40/100 {
		t.Errorf("%d bytes of weights take %d at 8 bits", stored, loaded)
	}
}
