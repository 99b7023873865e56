package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const vocabulary = 11

// summer is a decoder whose next token is the sum of all the tokens and their positions
// so far, modulo the vocabulary. It can only be right if its cache is.
func summer(t *testing.T, cacheName string) *host.Model {
	g := graph.New()
	ids, positions := g.Input("input_ids", tensor.Int64, 1, -1), g.Input("position_ids", tensor.Int64, 1, -1)
	fresh := ids.Add(positions).Cast(tensor.Float32).Reshape(1, 1, -1, 1)
	old := g.Input(cacheName, tensor.Float32, 1, 1, -1, 1).Mul(g.Input("use_cache_branch", tensor.Bool, 1).Cast(tensor.Float32))
	cache := g.Op("Concat", graph.Attributes{"axis": 2}, old, fresh)
	g.Output("present.0.key", cache)
	sum := cache.Sum(0, 1, 2, 3).Cast(tensor.Int64).Apply("Mod", g.Ints(vocabulary))
	logits := sum.Reshape(1).Apply("Equal", g.Ints(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10))
	g.Output("logits", logits.Cast(tensor.Float32).Reshape(1, 1, vocabulary))

	h, err := host.Open(t.Context(), host.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.Close() })
	model, err := h.LoadGraph(t.Context(), g)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestGenerate(t *testing.T) {
	text := []int{3, 1, 4}
	for token, err := range generate(t.Context(), summer(t, "past_key_values.0.key"), slices.Clone(text), 20) {
		var sum int
		for position, earlier := range text {
			sum += earlier + position
		}
		if err != nil || token != sum%vocabulary {
			t.Fatalf("after %v came %d and %v, want %d", text, token, err, sum%vocabulary)
		}
		text = append(text, token)
	}
	if len(text) != 23 {
		t.Errorf("the text has %d tokens, want 23", len(text))
	}
}

func TestGenerateNamesAnUnknownInput(t *testing.T) {
	var failure error
	for _, err := range generate(t.Context(), summer(t, "memory"), []int{1}, 2) {
		failure = err
	}
	if failure == nil || !strings.Contains(failure.Error(), `"memory"`) {
		t.Errorf("got %v", failure)
	}
}
