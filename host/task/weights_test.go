package task_test

import (
	"io/fs"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
)

// resized gives an encoder and its decoder another width, and more tokens. It returns the size of the weights.
func resized(c *checkpoint, newWidth, moreTokens int) (bytes int) {
	tokens := c.Config["vocab_size"].(int)
	c.Config["d_model"], c.Config["d_kv"], c.Config["vocab_size"] = newWidth, newWidth/2, tokens+moreTokens
	for _, shape := range c.Weights {
		size := 4
		for axis := range shape {
			switch shape[axis] {
			case width:
				shape[axis] = newWidth
			case tokens:
				shape[axis] += moreTokens
			}
			size *= shape[axis]
		}
		bytes += size
	}
	return bytes
}

func startedHost(t *testing.T) (h *host.Host, idleBytes int) {
	h = openHost(t, host.Config{})
	must(0, h.StartDevice(t.Context(), "cpu"))
	return h, h.Stats().LimitedBytes
}

var greedy = host.Settings{"temperature": 0, "max_tokens": 4, "ignore_eos": true, "logprobs": 0}

// taken returns the memory that a checkpoint takes once it has answered.
func taken(t *testing.T, c *checkpoint, precision string) int {
	h, idle := startedHost(t)
	answer(t, must(task.NewGenerator(t.Context(), h, c.Dir(t), host.AtPrecision(precision))), "a cat", greedy)
	return h.Stats().LimitedBytes - idle
}

func TestAnEncoderAndItsDecoderHoldTheirTableOnce(t *testing.T) {
	const newWidth, tokens = 128, 32 << 10
	for name, model := range map[string]func() *checkpoint{"T5": checkpointtest.T5, "BART": checkpointtest.BART} {
		for precision, percent := range map[string]int{"float32": 125, "int8": 50} {
			t.Run(name+" at "+precision, func(t *testing.T) {
				c := model()
				stored := resized(c, newWidth, tokens)
				if answered := taken(t, c, precision); answered > stored*percent/100 {
					t.Errorf("%d bytes of weights take %d", stored, answered)
				}
			})
		}
	}
	t.Run("beside a head of its own", func(t *testing.T) {
		c := checkpointtest.T5()
		c.Weights["lm_head.weight"] = slices.Clone(c.Weights["shared.weight"])
		stored := resized(c, newWidth, tokens)
		if answered := taken(t, c, ""); answered > stored*125/100 {
			t.Errorf("%d bytes of weights take %d", stored, answered)
		}
		if in := must(openHost(t, host.Config{}).Inspect(t.Context(), c.Dir(t))); in.WeightBytes > stored*101/100 {
			t.Errorf("%d bytes of weights count as %d", stored, in.WeightBytes)
		}
	})
}

// sequential has files without ReadAt, whose weights stay in their stored form.
type sequential struct{ fs.FS }

func (s sequential) Open(name string) (fs.File, error) {
	file, err := s.FS.Open(name)
	return struct{ fs.File }{file}, err
}

func TestAnEncoderGathersTheRightRowsFromItsDecodersPack(t *testing.T) {
	scores := func(files fs.FS, precision, prompt string) (all []float32) {
		g := must(task.NewGenerator(t.Context(), openHost(t, host.Config{}), ".", host.FromFS(files), host.AtPrecision(precision)))
		for piece, err := range g.Generate(t.Context(), prompt, host.WithSettings(greedy)) {
			if must(piece, err).LogProbs != nil {
				all = append(all, piece.LogProbs[0].LogProb)
			}
		}
		return all
	}
	for _, c := range []*checkpoint{checkpointtest.T5(), checkpointtest.BART()} {
		resized(c, 64, 1024)
		files := c.FS()
		for _, precision := range []string{"float32", "int8"} {
			want := scores(sequential{files}, precision, "a cat")
			wantClose(t, scores(files, precision, "a cat"), want)
			wantApart(t, scores(files, precision, "a dog"), want)
		}
	}
}

func TestTheEncoderOfADecoderIsRoundedByItsLoad(t *testing.T) {
	for _, c := range []*checkpoint{checkpointtest.T5(), checkpointtest.BART(), checkpointtest.Whisper()} {
		stored := resized(c, 256, 0)
		h, idle := startedHost(t)
		must(h.Load(t.Context(), c.Dir(t), host.AtPrecision("int8")))
		if taken := h.Stats().LimitedBytes - idle; taken > stored*55/100 {
			t.Errorf("%s: %d bytes of weights take %d at 8 bits", c.Config["model_type"], stored, taken)
		}
	}
}
