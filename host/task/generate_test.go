package task_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func generator(t testing.TB, h *host.Host, c *checkpoint) *task.Generator {
	t.Helper()
	g, err := task.NewGenerator(t.Context(), h, ".", host.FromFS(c.FS()))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// sampled is the settings of a seeded answer of so many tokens.
func sampled(seed, tokens int) host.Settings {
	return host.Settings{"seed": seed, "temperature": 1, "max_tokens": tokens, "ignore_eos": true, "logprobs": 0}
}

// answer returns the last piece with all the text, and the tokens if the settings ask for logprobs.
func answer(t testing.TB, g *task.Generator, prompt string, settings host.Settings) (whole task.Piece, tokens []int) {
	t.Helper()
	text := ""
	for piece, err := range g.Generate(t.Context(), prompt, host.WithSettings(settings)) {
		if err != nil {
			t.Error(err)
			break
		}
		if !utf8.ValidString(piece.Text) || whole.Reason != "" {
			t.Errorf("got the piece %+v after %+v", piece, whole)
		}
		whole, text = piece, text+piece.Text
		if piece.LogProbs != nil {
			tokens = append(tokens, piece.LogProbs[0].Token)
		}
	}
	whole.Text = text
	return whole, tokens
}

// prompt returns one of some prompts of many lengths. Some start alike.
func prompt(i int) string { return strings.Repeat(fmt.Sprint("part ", i%3, ". "), 1+3*i) }

// together checks that so many answers at once have the tokens that each has alone.
func together(t *testing.T, g *task.Generator, alone [][]int) {
	var callers sync.WaitGroup
	for i, want := range alone {
		callers.Go(func() {
			if _, got := answer(t, g, prompt(i), sampled(i, len(want))); !slices.Equal(got, want) {
				t.Errorf("answer %d is %v in company, and %v alone", i, got, want)
			}
		})
	}
	callers.Wait()
}

func eachAlone(t *testing.T, count, tokens int) [][]int {
	g, alone := generator(t, openHost(t, host.Config{}), checkpointtest.Llama()), make([][]int, count)
	for i := range alone {
		_, alone[i] = answer(t, g, prompt(i), sampled(i, tokens))
	}
	return alone
}

func wantNoPages(t *testing.T, h *host.Host) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); h.Stats().PageBytes != 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes of pages have leaked", h.Stats().PageBytes)
		}
	}
}

func TestASeedGivesTheSameTokensInCompany(t *testing.T) {
	h, alone := openHost(t, host.Config{}), eachAlone(t, 12, 60)
	g := generator(t, h, checkpointtest.Llama())
	together(t, g, alone)
	wantNoPages(t, h)
	if _, other := answer(t, g, prompt(0), sampled(99, 60)); slices.Equal(other, alone[0]) {
		t.Error("another seed gave the same tokens")
	}
}

func TestAnswersOutliveTheirDevice(t *testing.T) {
	h, alone := openHost(t, host.Config{}), eachAlone(t, 8, 200)
	g, done := generator(t, h, checkpointtest.Llama()), make(chan struct{})
	kills := map[bool]int{false: 50, true: 5}[testing.Short()]
	go func() {
		defer close(done)
		for killed := 0; killed < kills && t.Context().Err() == nil; killed++ {
			// A token first, since a device that never completes a run is given up on.
			answer(t, g, "a", sampled(0, 1))
			for h.Stats().PageBytes == 0 && t.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
			if process, err := os.FindProcess(h.Stats().Devices["cpu"].PID); err == nil && process.Pid > 0 {
				_ = process.Kill() // The count of restarts shows whether it worked.
			}
			for h.Stats().Devices["cpu"].Restarts <= killed && t.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
		}
	}()
	for running := true; running && !t.Failed(); {
		together(t, g, alone)
		select {
		case <-done:
			running = false
		default:
		}
	}
	if restarts := h.Stats().Devices["cpu"].Restarts; restarts < kills {
		t.Errorf("the device restarted %d times, want %d", restarts, kills)
	}
	wantNoPages(t, h)
}

// roomy returns a decoder whose pages are large beside all else that it needs.
func roomy() *checkpoint {
	const headSize = 256
	c := checkpointtest.Llama()
	c.Config["head_dim"] = headSize
	for name := range c.Weights {
		switch {
		case strings.Contains(name, "q_proj"):
			c.Weights[name] = []int{2 * headSize, width}
		case strings.Contains(name, "o_proj"):
			c.Weights[name] = []int{width, 2 * headSize}
		case strings.Contains(name, "self_attn"):
			c.Weights[name] = []int{headSize, width}
		}
	}
	return c
}

func TestSequencesTakeTurnsWhenPagesRunOut(t *testing.T) {
	// A page is 128 KiB, and the answers would take 50 together. The device's thread takes 2 MiB.
	within := func(limit host.Size) *host.Host {
		return openHost(t, host.Config{Limits: host.Limits{Memory: limit}, Devices: map[string]host.DeviceConfig{"cpu": {Threads: 1}}})
	}
	free, alone := generator(t, openHost(t, host.Config{}), roomy()), make([][]int, 8)
	for i := range alone {
		_, alone[i] = answer(t, free, prompt(i), sampled(i, 70))
	}
	h := within(5 << 20)
	first, second := generator(t, h, roomy()), generator(t, h, roomy())
	var models sync.WaitGroup
	models.Go(func() { together(t, first, alone) })
	models.Go(func() { together(t, second, alone[:3]) })
	models.Wait()
	wantNoPages(t, h)

	h = within(4 << 20)
	_, err := task.Join(generator(t, h, roomy()).Generate(t.Context(), strings.Repeat("a", checkpointtest.Context-1)))
	if !errors.As(err, new(*host.MemoryError)) {
		t.Errorf("a prompt that can never fit got %v", err)
	}
	wantNoPages(t, h)
}

func TestAPromptSharesThePagesOfAnEarlierOne(t *testing.T) {
	h := openHost(t, host.Config{})
	g, history := generator(t, h, checkpointtest.Llama()), strings.Repeat("history ", 20)
	_, want := answer(t, g, history+"one", sampled(1, 5))
	wantNoPages(t, h)
	idle := h.Stats().IdlePageBytes
	answer(t, g, history+"two", sampled(1, 5))
	_, got := answer(t, g, history+"one", sampled(1, 5))
	wantNoPages(t, h)
	if now := h.Stats().IdlePageBytes; idle == 0 || now != idle || !slices.Equal(got, want) {
		t.Errorf("%d bytes were kept, and then %d; the tokens were %v, and then %v", idle, now, want, got)
	}
	g.Close()
	if stats := h.Stats(); stats.IdlePageBytes != 0 || stats.WeightBytes != 0 {
		t.Errorf("a closed model holds %+v", stats)
	}
}

func TestLeavingTheLoopFreesThePages(t *testing.T) {
	h := openHost(t, host.Config{})
	g := generator(t, h, checkpointtest.Llama())
	for range g.Generate(t.Context(), "a", host.WithSettings(sampled(0, 500))) {
		break
	}
	wantNoPages(t, h)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := task.Join(g.Generate(ctx, "a")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// saying returns a decoder whose stage "logits" makes it say a text and end.
func saying(t *testing.T, text string) (*host.Model, *task.Generator) {
	var script []int
	for _, b := range []byte(text) {
		script = append(script, int(b))
	}
	g := graph.New()
	next := g.Ints(append(script, checkpointtest.End)...).Apply("Gather", g.Input("answer", tensor.Int64, graph.Any).Apply("Shape"))
	logits := g.Input("logits", tensor.Float32, graph.Any)
	g.Output("changed", logits.Apply("ScatterElements", next, logits.Scalar(1000).Reshape(1)))
	h := openHost(t, host.Config{Models: map[string]host.ModelConfig{
		"script": {Graph: g},
		"m":      {Path: checkpointtest.Llama().Dir(t), Stages: map[string]host.JobConfig{"logits": {Model: "script"}}},
	}})
	return must(h.Load(t.Context(), "m")), must(task.NewGenerator(t.Context(), h, "m"))
}

func TestAStreamJoinsToTheWholeText(t *testing.T) {
	m, g := saying(t, "né 🙂 a-b--c")
	for _, test := range []struct {
		settings     host.Settings
		text, reason string
	}{
		{nil, "né 🙂 a-b--c", task.Stop},
		{host.Settings{"max_tokens": 6}, "né ", task.Length},
		{host.Settings{"max_tokens": 8}, "né 🙂", task.Length},
		{host.Settings{"stop": "--"}, "né 🙂 a-b", task.Stop},
		{host.Settings{"stop": []string{"--", "🙂 a"}}, "né ", task.Stop},
		{host.Settings{"stop": `["cd"]`}, "né 🙂 a-b--c", task.Stop},
		{host.Settings{"stop": "--", "max_tokens": 11}, "né 🙂 a-", task.Length},
	} {
		streamed, _ := answer(t, g, "say", test.settings)
		out := must(m.Run(t.Context(), tensor.Map{"prompt": must(tensor.From([]string{"say", ""}, 2))}, host.WithSettings(test.settings)))
		got := slices.Concat([]string{streamed.Text, streamed.Reason}, must(tensor.Read[string](out["text"])), must(tensor.Read[string](out["finish_reason"])))
		if want := []string{test.text, test.reason, test.text, test.text, test.reason, test.reason}; !slices.Equal(got, want) {
			t.Errorf("with %v: got %q, want %q", test.settings, got, want)
		}
	}
}

func TestTheContextBoundsThePromptAndTheAnswer(t *testing.T) {
	g := generator(t, openHost(t, host.Config{}), checkpointtest.Llama())
	_, err := task.Join(g.Generate(t.Context(), strings.Repeat("a", 600)))
	wantLine(t, err, "600 tokens", "512")
	if !errors.Is(err, host.ErrTooLong) || !errors.Is(err, host.ErrBadInput) {
		t.Errorf("%v does not match what callers look for", err)
	}
	if got, _ := answer(t, g, strings.Repeat("a", 509), sampled(0, 100)); got.Reason != task.Length || got.Tokens != 3 || got.PromptTokens != 509 {
		t.Errorf("got %+v", got)
	}
	_, err = task.Join(g.GenerateFrom(t.Context(), []int{1, 9999}))
	wantLine(t, err, "token ids from 0 to 257")
}

func TestDefaultsComeFromTheCheckpoint(t *testing.T) {
	c := checkpointtest.Llama()
	c.Files["generation_config.json"] = object{"num_beams": 4, "typical_p": 1.0, "max_new_tokens": 7, "do_sample": true, "top_k": 1}
	g := generator(t, openHost(t, host.Config{}), c)
	_, err := task.Join(g.Generate(t.Context(), "a"))
	wantLine(t, err, "num_beams=1")
	if !errors.Is(err, host.ErrUnsupported) {
		t.Errorf("%v is not ErrUnsupported", err)
	}
	settings := host.Settings{"num_beams": "1", "logprobs": 0, "ignore_eos": true}
	_, got := answer(t, g, "a", settings)
	maps.Copy(settings, host.Settings{"temperature": 0, "top_k": 0})
	if _, greedy := answer(t, g, "a", settings); len(got) != 7 || !slices.Equal(got, greedy) {
		t.Errorf("got %v, want the 7 likeliest, %v", got, greedy)
	}
}

func TestASettingThatWouldBeLostIsRefused(t *testing.T) {
	m, _ := saying(t, "a")
	for message, settings := range map[string]host.Settings{
		"logprobs is for streams": {"logprobs": 1},
		"a JSON list":             {"stop": `["5"`},
	} {
		_, err := m.Run(t.Context(), tensor.Map{"prompt": must(tensor.From([]string{"say"}, 1))}, host.WithSettings(settings))
		wantLine(t, err, message)
	}
}
