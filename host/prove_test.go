package host_test

import (
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// wantProof expects a proof for three rows of x, or an error with the given text.
func wantProof(t *testing.T, g *graph.Graph, x *tensor.Tensor, refusal string) {
	t.Helper()
	batch := host.Batch{Joined: []string{"x"}, Requests: []host.BatchRequest{{Rows: 1}, {Rows: 2}}}
	_, err := loadGraph(t, openHost(t, host.Config{}), g).ProveBatch(t.Context(), tensor.Map{"x": x}, batch)
	if refusal != "" {
		wantError(t, err, refusal)
	} else if err != nil {
		t.Error(err)
	}
}

// PyTorch exports x[rows, columns] so, and transformers builds its masks with that.
func TestAGatherIsProvedOnlyIfItKeepsEveryElementInPlace(t *testing.T) {
	for strideAxis, refusal := range []string{"depends on the number of rows", ""} {
		wantProof(t, mapping(func(g *graph.Graph, x graph.Value) graph.Value {
			size := func(axis int) graph.Value { return x.Apply("Shape").Apply("Gather", g.Ints(axis)).Squeeze(0) }
			upTo := func(n graph.Value) graph.Value { return n.Scalar(0).Apply("Range", n, n.Scalar(1)) }
			places := upTo(size(0)).Reshape(graph.Any, 1).Mul(size(strideAxis)).Add(upTo(size(1)))
			return x.Reshape(graph.Any).Apply("Gather", places)
		}, graph.Any, graph.Any), noise(0, 3, 5), refusal)
	}
}

func TestCountingWordsIsProvedUnlessThePaddingIsAWord(t *testing.T) {
	for word, refusal := range map[string]string{"two": "", "#": "TfIdfVectorizer"} {
		g := graph.New()
		texts := g.Input("x", tensor.String, graph.Any).Apply("StringNormalizer")
		words := g.Op("com.microsoft::Tokenizer", graph.Attributes{"mark": 0, "mincharnum": 1, "pad_value": "#", "tokenexp": `\w+`}, texts)
		g.Output("y", g.Op("TfIdfVectorizer", graph.Attributes{
			"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "mode": "TF",
			"ngram_counts": []int{0}, "ngram_indexes": []int{0, 1}, "pool_strings": []string{"one", word},
		}, words))
		wantProof(t, g, must(tensor.From([]string{"one", "one two", ""}, 3)), refusal)
	}
}

func TestRecurrentAndConvolutionalLayersAreProved(t *testing.T) {
	wantProof(t, mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		x = x.Apply("Conv", g.Constant(noise(1, 4, 2, 3))).Transpose(2, 0, 1)
		y := g.Op("LSTM", graph.Attributes{"hidden_size": 2}, x, g.Constant(noise(2, 1, 8, 4)), g.Constant(noise(3, 1, 8, 2)))
		return y.Squeeze(1).Transpose(1, 0, 2)
	}, graph.Any, 2, graph.Any), noise(0, 3, 2, 40), "")
}

func TestARecurrentLayerIsProvedOnlyAlongItsBatch(t *testing.T) {
	lstm := func(g *graph.Graph, x graph.Value, rest ...graph.Value) []graph.Value {
		inputs := []graph.Value{x, g.Constant(noise(2, 1, 8, 2)), g.Constant(noise(3, 1, 8, 2)), g.Constant(noise(4, 1, 16))}
		return g.Ops("LSTM", 3, graph.Attributes{"hidden_size": 2}, append(inputs, rest...)...)
	}
	t.Run("lengths and first states", func(t *testing.T) {
		wantProof(t, mapping(func(g *graph.Graph, x graph.Value) graph.Value {
			first := x.Sum(1).Reshape(graph.Any, 1, 2).Transpose(1, 0, 2)
			lengths := first.Sum(2).Reshape(graph.Any).Cast(tensor.Int32)
			return lstm(g, x.Transpose(1, 0, 2), lengths, first, first)[2].Squeeze(0)
		}, graph.Any, 5, 2), noise(0, 3, 5, 2), "")
	})
	t.Run("rows as steps", func(t *testing.T) {
		wantProof(t, mapping(func(g *graph.Graph, x graph.Value) graph.Value { return lstm(g, x)[0] }, graph.Any, 5, 2), noise(0, 3, 5, 2), "LSTM")
	})
}
