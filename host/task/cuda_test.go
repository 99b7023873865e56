package task_test

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// The bounds of docs/cuda.md, for these models: a chain of 9 products, which sum up to 544 terms.
var (
	inFloat32 = 9 * math.Sqrt(544) * 0x1p-23
	// With pages of float16, a key or a value that is all but the same may round the other way.
	inHalfPages = inFloat32 + math.Sqrt(9)*0x1p-10
	in11Bits    = inFloat32 + 9*0x1p-10
	in8Bits     = inFloat32 + math.Sqrt(9)*0x1p-6
)

// wantAsOnCPU asks the questions at once, and compares the answers with those of the CPU device.
func wantAsOnCPU(t *testing.T, g *task.Generator, model *checkpoint, questions ...question) {
	t.Helper()
	wantReplies(t, askAtOnce(t, g, questions...), askAtOnce(t, generator(t, openHost(t, host.Config{}), model), questions...))
}

func wantReplies(t *testing.T, got, want []reply) {
	t.Helper()
	for i := range want {
		if !slices.Equal(got[i].tokens(), want[i].tokens()) {
			t.Fatalf("answer %d is %v, and %v on the CPU", i, got[i].tokens(), want[i].tokens())
		}
		wantNear(t, got[i].logits(want[i]), want[i].logits(want[i]), inFloat32)
	}
}

func TestCUDAAgreesAtEachPrecision(t *testing.T) {
	for name, p := range map[string]struct {
		stored              abi.DType
		precision, products string
		bound               float64
	}{
		"float32":          {abi.Float32, "float32", "float32", inFloat32},
		"bfloat16":         {abi.Float32, "bfloat16", "float32", inHalfPages},
		"int8":             {abi.Float32, "int8", "float32", in8Bits},
		"int4":             {abi.Float32, "int4", "float32", in8Bits},
		"stored float16":   {abi.Float16, "", "float32", inFloat32},
		"tf32 products":    {abi.Float32, "", "tf32", in11Bits},
		"float16 products": {abi.BFloat16, "", "float16", in11Bits},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var faults keyed
			restarts := 0
			if cudaDouble != "" { // in the middle of the decoder's answer
				faults, restarts = once(t, keyed{"FAIL": "cuGraphLaunch:2:700"}), 1
			}
			c, cpu := openCard(t, keyed{"precision": p.products}, faults), openHost(t, host.Config{})
			on := func(device string, model *checkpoint) []host.LoadOption {
				model.Files["model.safetensors"] = model.Widened().Weights.File(p.stored)
				return []host.LoadOption{host.FromFS(model.FS()), host.OnDevice(device), host.AtPrecision(p.precision)}
			}
			embed := func(h *host.Host, device string) []float32 {
				e := must(task.NewEmbedder(t.Context(), h, ".", on(device, checkpointtest.Embedder())...))
				return slices.Concat(must(e.Embed(t.Context(), []string{"a tenon", "joint"}))...)
			}
			generate := func(h *host.Host, device string) reply {
				return ask(t, must(task.NewGenerator(t.Context(), h, ".", on(device, checkpointtest.Llama())...)), question{"A mortise ", 7}, 0)
			}
			wantNear(t, embed(c.Host, "gpu"), embed(cpu, "cpu"), p.bound)

			// Where two logits are nearer than the bound, the answers may part.
			got, want := generate(c.Host, "gpu"), generate(cpu, "cpu")
			if len(got) != len(want) {
				t.Fatalf("got the tokens %v, and %v on the CPU", got.tokens(), want.tokens())
			}
			steps := 1
			for steps < len(want) && got[steps-1][0].Token == want[steps-1][0].Token {
				steps++
			}
			wantNear(t, got.logits(want[:steps]), want.logits(want[:steps]), p.bound)
			c.wantOnlyGPU(restarts)
		})
	}
}

func TestCUDAStepMovesOnlyTokensAndLogits(t *testing.T) {
	const tokens, row = 40, 4 * vocabulary
	c := openCard(t, nil, keyed{})
	g := c.generator(checkpointtest.Llama())
	ask(t, g, question{"warm up", 3}, 1)
	before := c.Stats().LimitedBytes
	c.calls()

	wantAsOnCPU(t, g, checkpointtest.Llama(), question{"a", tokens})
	calls := c.calls()
	// An id, a position, a slot, a length, the token to sample, two offsets and a table of four.
	if up, down := total(calls["cuMemcpyHtoDAsync_v2"]), total(calls["cuMemcpyDtoHAsync_v2"]); up != tokens*8*11 || down != tokens*row {
		t.Errorf("%d steps moved %d bytes up and %d down", tokens, up, down)
	}
	if replays, launches := len(calls["cuGraphLaunch"]), len(calls["cuLaunchKernel"]); replays != tokens || launches > 0 {
		t.Errorf("%d steps took %d graphs and %d other launches", tokens, replays, launches)
	}
	if s := c.Stats(); s.IdlePageBytes == 0 || s.LimitedBytes > before {
		t.Errorf("with %d bytes of pages, the host's memory went from %d to %d", s.IdlePageBytes, before, s.LimitedBytes)
	}

	// In company a prompt goes in slices, of which only the last has logits that anyone reads.
	wantAsOnCPU(t, g, checkpointtest.Llama(), question{"b", 9}, question{"c", 8}, question{strings.Repeat("slices ", 20), 4})
	later := c.calls()
	if down := total(later["cuMemcpyDtoHAsync_v2"]); down != (9+8+4)*row {
		t.Errorf("21 tokens brought %d bytes down, in rows of %d", down, row)
	}

	g.Close()
	c.wantOnlyGPU(0)
	c.seen = 0
	if all := c.calls(); total(all["cuMemCreate"]) == 0 || total(all["cuMemCreate"]) != total(all["cuMemUnmap"]) {
		t.Errorf("the pages took %v bytes, and gave back %v", all["cuMemCreate"], all["cuMemUnmap"])
	}
}

// As the answers end one by one, the batch has every size from 7 to 1.
func TestCUDAPadsStepsToBuckets(t *testing.T) {
	c := openCard(t, nil, nil)
	g := c.generator(checkpointtest.Llama())
	var questions []question
	for i, prompt := range strings.Split("abcdefg", "") {
		questions = append(questions, question{prompt, 8 + 3*i})
	}
	wantAsOnCPU(t, g, checkpointtest.Llama(), questions...)
	c.wantOnlyGPU(0)
	if cudaDouble == "" {
		return
	}
	// A bucket's first step is launched kernel by kernel, and again if a larger bucket has moved the arena.
	const buckets = 4
	calls := c.calls()
	steps, replays, graphs := len(calls["cuMemcpyDtoHAsync_v2"]), len(calls["cuGraphLaunch"]), len(calls["cuGraphInstantiateWithFlags"])
	if kept := graphs - len(calls["cuGraphExecDestroy"]); kept > buckets || steps-replays >= 2*buckets {
		t.Errorf("of %d steps, %d were replays of %d graphs", steps, replays, kept)
	}
}

var sharing = []question{{strings.Repeat("shared ", 5) + "a", 9}, {strings.Repeat("shared ", 5) + "b", 10}, {"c", 11}}

func TestCUDAStreamsOutliveTheirPages(t *testing.T) {
	want := askAtOnce(t, generator(t, openHost(t, host.Config{}), checkpointtest.Llama()), sharing...)
	for name, fault := range map[string]keyed{
		"in a prompt":       {"FAULT_AT": "20"},
		"in a replay":       {"FAIL": "cuGraphLaunch:3:700"},
		"as the pages grow": {"FAIL": "cuMemCreate:3:214"},
		"as pages are made": {"FAIL": "cuMemAddressReserve:1:999"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := openCard(t, nil, once(t, fault))
			wantReplies(t, askAtOnce(t, c.generator(checkpointtest.Llama()), sharing...), want)
			wantNoPages(t, c.Host)
			c.wantOnlyGPU(1)
		})
	}
	t.Run("with a prefix kept for later", func(t *testing.T) {
		c := openCard(t, nil, nil)
		g := c.generator(checkpointtest.Llama())
		ask(t, g, sharing[0], 1)
		if c.kill(); c.Stats().IdlePageBytes == 0 {
			t.Error("no prefix was kept")
		}
		wantReplies(t, askAtOnce(t, g, sharing...), want)
		c.wantOnlyGPU(1)
	})
	t.Run("in another model's run", func(t *testing.T) {
		c := openCard(t, nil, once(t, keyed{"FAIL": "cuMemHostRegister_v2:1:719"})) // which only large tensors need
		other := graph.New()
		other.Output("y", other.Input("x", tensor.Float32, graph.Any).Apply("Neg"))
		g, m := c.generator(checkpointtest.Llama()), must(c.LoadGraph(t.Context(), other, host.OnDevice("gpu")))
		wantReplies(t, c.interrupt(g, sharing, func() {
			must(m.Run(t.Context(), tensor.Map{"x": must(tensor.Zeros(tensor.Float32, 16<<10))}))
		}), want)
		c.wantOnlyGPU(1)
	})
	t.Run("by a kill", func(t *testing.T) {
		c, long := openCard(t, nil, nil), []question{{"a", 40}}
		got := c.interrupt(c.generator(checkpointtest.Llama()), long, c.kill)
		wantReplies(t, got, askAtOnce(t, generator(t, openHost(t, host.Config{}), checkpointtest.Llama()), long...))
		c.wantOnlyGPU(1)
	})
}

// interrupt asks the questions, and calls fault once they have pages.
func (c *card) interrupt(g *task.Generator, questions []question, fault func()) []reply {
	done := make(chan []reply, 1)
	go func() { done <- askAtOnce(c.T, g, questions...) }()
	for c.Stats().PageBytes == 0 && len(done) == 0 {
		time.Sleep(100 * time.Microsecond)
	}
	fault()
	return <-done
}

func TestCUDAGivesUpOnASequenceThatAlwaysKillsIt(t *testing.T) {
	c := openCard(t, nil, keyed{"FAULT_AT": "5"})
	_, err := task.Join(c.generator(checkpointtest.Llama()).Generate(t.Context(), "a"))
	if restarts := c.Stats().Devices["gpu"].Restarts; !errors.Is(err, host.ErrDeviceDied) || restarts > 5 {
		t.Errorf("got %v after %d restarts", err, restarts)
	}
	wantNoPages(t, c.Host)
}

func TestCUDASequencesWaitForMemory(t *testing.T) {
	// Pages of this model take 4 KiB, and its weights 48. That leaves room for a few, beside a small step.
	c := openCard(t, keyed{"memory": "76KiB", "cublas": "false"}, keyed{})
	first, second := c.generator(checkpointtest.Llama()), c.generator(checkpointtest.Llama())
	questions := []question{{strings.Repeat("a", 30), 6}, {strings.Repeat("b", 28), 7}, {strings.Repeat("c", 33), 3}}
	want := askAtOnce(t, generator(t, openHost(t, host.Config{}), checkpointtest.Llama()), questions...)
	done := make(chan []reply)
	go func() { done <- askAtOnce(t, second, questions...) }()
	wantReplies(t, askAtOnce(t, first, questions...), want)
	wantReplies(t, <-done, want)

	_, err := task.Join(first.Generate(t.Context(), strings.Repeat("d", 400)))
	if wantLine(t, err, "the GPU is out of memory", "option memory allows 76 KiB"); !errors.As(err, new(*host.MemoryError)) {
		t.Errorf("%v is no MemoryError", err)
	}
	wantNoPages(t, c.Host)
	c.wantOnlyGPU(0)
}

// The pages' shape follows from the limit, and kernels count their slots in 32 bits.
func TestCUDARunsASmallDecoderOnAVastCard(t *testing.T) {
	c := openCard(t, nil, keyed{"MEMORY": strconv.Itoa(1 << 40)})
	wantAsOnCPU(t, c.generator(checkpointtest.Llama()), checkpointtest.Llama(), question{"tenon", 4})
	c.wantOnlyGPU(0)
}

func TestCUDAWithoutVirtualMemoryLeavesPagesToTheCPU(t *testing.T) {
	c := openCard(t, nil, keyed{"GRANULARITY": "0"})
	wantAsOnCPU(t, c.generator(checkpointtest.Llama()), checkpointtest.Llama(), question{"tenon", 4})
}

func TestCUDARunsOtherDecoders(t *testing.T) {
	// With the double, each also loses its device in the middle.
	open := func(t *testing.T) (c *card, restarts int) {
		t.Parallel()
		if cudaDouble == "" {
			return openCard(t, nil, nil), 0
		}
		return openCard(t, nil, once(t, keyed{"FAULT_AT": "100"})), 1
	}
	for name, model := range map[string]func() *checkpoint{"T5": checkpointtest.T5, "BART": checkpointtest.BART} {
		t.Run(name, func(t *testing.T) {
			c, restarts := open(t)
			wantAsOnCPU(t, c.generator(model()), model(), sharing...)
			c.wantOnlyGPU(restarts)
		})
	}
	t.Run("Whisper", func(t *testing.T) {
		c, restarts := open(t)
		w := must(task.NewTranscriber(t.Context(), c.Host, ".", host.FromFS(checkpointtest.Whisper().FS()), host.OnDevice("gpu")))
		settings := host.Settings{"temperature": 1.5, "seed": 1}
		texts := func(w *task.Transcriber) (all []any) {
			for _, s := range must(segments(t, w, shortTalk, settings)) {
				all = append(all, s.Language, s.Start, s.End, s.Text)
			}
			return all
		}
		if got, want := texts(w), texts(transcriber(t, openHost(t, host.Config{}), nil)); want == nil || !slices.Equal(got, want) {
			t.Errorf("got %v, and %v on the CPU", got, want)
		}
		c.wantOnlyGPU(restarts)
	})
	t.Run("ONNX", func(t *testing.T) {
		c, _ := open(t)
		_, got := answer(t, c.generator(exportWith(object{"model.onnx": summer(1)})), "tenon", host.Settings{"max_tokens": 20, "logprobs": 0})
		if want := summed("tenon", 20); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
