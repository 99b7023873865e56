package serve_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/serve"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// encoder has an output for each token, one for each pair, and one as wide as some texts
// are long. Unless it is masked, padding changes them.
func encoder(masked bool) host.ModelConfig {
	g := graph.New()
	ids, mask := g.Input("ids", tensor.Int64, graph.Any, graph.Any), g.Input("attention_mask", tensor.Int64, graph.Any, graph.Any)
	table := make([]float32, 10*5)
	for i := range table {
		table[i] = float32(i%7 + 1)
	}
	tokens := g.Constant(must(tensor.From(table, 10, 5))).Apply("Gather", ids)
	counted := tokens
	if masked {
		counted = tokens.Mul(mask.Cast(tensor.Float32).Reshape(0, 0, 1))
	}
	g.Output("hidden", tokens.Add(counted.Sum(1)))
	g.Output("pairs", tokens.MatMul(tokens.Transpose(0, 2, 1)))
	g.Output("pooled", counted.Sum(1).Squeeze(1))
	return host.ModelConfig{Graph: g}
}

func tokensJSON(rows int, ids ...int) string {
	list := func(v any) string { return strings.ReplaceAll(fmt.Sprint(v), " ", ",") }
	shape := list([]int{rows, len(ids) / rows})
	return fmt.Sprintf(`{"inputs":[{"name":"ids","datatype":"INT64","shape":%s,"data":%s},{"name":"attention_mask","datatype":"INT64","shape":%[1]s,"data":[1%[3]s]}]}`,
		shape, list(ids), strings.Repeat(",1", len(ids)-1))
}

// compare sends the bodies at once to a batched model, and expects what each gets from the
// same model unbatched. It returns how many runs that took, and the log.
func compare(t *testing.T, model host.ModelConfig, size int, bodies ...string) (runs float64, log string) {
	t.Helper()
	var logged strings.Builder
	joining := batched(model, size)
	joining.Batch.MaxDelay = cmp.Or(model.Batch.MaxDelay, joining.Batch.MaxDelay) // for requests that may never be joined
	model.Batch = host.BatchConfig{}
	config := serving(joining, host.ServeConfig{})
	config.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	alone, together := start(t, serving(model, host.ServeConfig{})), start(t, config)
	var clients sync.WaitGroup
	for _, body := range bodies {
		clients.Go(func() {
			if got, want := together.post("m", body), alone.post("m", body); got.status != want.status || got.body != want.body || got.status != 200 && !strings.Contains(got.body, "out of range") {
				t.Errorf("%s\ngot  %d %s\nwant %d %s", body, got.status, got.body, want.status, want.body)
			}
		})
	}
	clients.Wait()
	together.client.CloseIdleConnections()
	must(0, together.stop())
	return together.metric(`tenon_runs_total{model="m"}`), logged.String()
}

func TestTokensOfDifferentLengthsShareARun(t *testing.T) {
	if runs, log := compare(t, encoder(true), 4, tokensJSON(1, 3), tokensJSON(2, 1, 2, 3, 4, 5, 6), tokensJSON(1, 9, 8, 7, 6, 5)); runs != 1 {
		t.Errorf("they took %v runs\n%s", runs, log)
	}
}

func TestAModelThatIgnoresItsMaskIsNotPadded(t *testing.T) {
	runs, log := compare(t, encoder(false), 2, tokensJSON(1, 3, 4), tokensJSON(1, 1, 2))
	if runs != 1 || !strings.Contains(log, "only requests of one length") {
		t.Errorf("they took %v runs\n%s", runs, log)
	}
}

func TestOneRequestCannotChangeAnothersAnswer(t *testing.T) {
	const row = `{"inputs":[{"name":"x","datatype":"FP32","shape":[1,2],"data":%s}]}`
	for node, f := range map[string]func(*graph.Graph, graph.Value) graph.Value{
		"DynamicQuantizeLinear": func(g *graph.Graph, x graph.Value) graph.Value {
			return g.Op("DequantizeLinear", nil, g.Ops("DynamicQuantizeLinear", 3, nil, x)...)
		},
		"ReduceMean": func(_ *graph.Graph, x graph.Value) graph.Value { return x.Sub(x.Mean(0)) },
	} {
		runs, log := compare(t, mapping(f, tensor.Float32, graph.Any, 2), 2, fmt.Sprintf(row, "[0.5,1]"), fmt.Sprintf(row, "[90000,80000]"))
		if runs != 2 || !strings.Contains(log, node) {
			t.Errorf("%s took %v runs\n%s", node, runs, log)
		}
	}
}

func TestPaddingThatAMaskCannotHideIsNotAdded(t *testing.T) {
	const row = `{"inputs":[{"name":"x","datatype":"FP32","shape":[1,%[1]d],"data":%[2]s},{"name":"attention_mask","datatype":"FP32","shape":[1,%[1]d],"data":%[3]s}]}`
	for name, c := range map[string]struct {
		x, mask string
		build   func(g *graph.Graph, x, mask graph.Value) graph.Value // of [batch, length, 1]
	}{
		"the greatest of numbers below the mask's": {"[-20000,-30000]", "[1,1]", func(_ *graph.Graph, x, mask graph.Value) graph.Value {
			return mask.Cast(tensor.Bool).Apply("Where", x, x.Scalar(-10000)).Max(1)
		}},
		"a label that hides a NaN": {"[1,2]", "[1,1]", func(g *graph.Graph, x, mask graph.Value) graph.Value {
			x = x.MatMul(g.Constant(must(tensor.From([]float32{3, 4}, 1, 2))))
			return x.Div(x.Apply("ReduceL2", g.Ints(2))).Mul(mask).Sum(1).Apply("Greater", x.Scalar(0))
		}},
		"a causal query that sees no key": {"[1,2]", "[0,1]", func(g *graph.Graph, x, mask graph.Value) graph.Value {
			scores := x.MatMul(x.Transpose(0, 2, 1))
			seen := g.Op("Trilu", graph.Attributes{"upper": 0}, scores).Mul(mask.Transpose(0, 2, 1)).Cast(tensor.Bool)
			return seen.Apply("Where", scores, x.Scalar(-1e9)).Apply("Softmax").MatMul(x)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := graph.New()
			column := func(name string) graph.Value {
				return g.Input(name, tensor.Float32, graph.Any, graph.Any).Reshape(0, 0, 1)
			}
			g.Output("y", c.build(g, column("x"), column("attention_mask")))
			short, long := fmt.Sprintf(row, 2, c.x, c.mask), fmt.Sprintf(row, 3, "[1,2,3]", "[1,1,1]")
			compare(t, host.ModelConfig{Graph: g, Batch: host.BatchConfig{MaxDelay: host.Duration(time.Second / 4)}}, 2, short, long)
		})
	}
}

func TestABadRequestFailsAlone(t *testing.T) {
	if runs, _ := compare(t, encoder(true), 3, tokensJSON(1, 3), tokensJSON(1, 1, 99), tokensJSON(1, 9, 8, 7)); runs != 2 {
		t.Errorf("%v runs succeeded, want one for each good request", runs)
	}
}

func TestABadValueIsTheClientsMistake(t *testing.T) {
	start(t, serving(encoder(true), host.ServeConfig{})).post("m", tokensJSON(1, 1, 99)).is(400, "index 99 is out of range")
	number := mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x.Cast(tensor.Float32) }, tensor.String, graph.Any)
	start(t, serving(number, host.ServeConfig{})).post("m", vectorJSON("BYTES", 1, `["seven"]`)).is(400, `"seven"`)
}

func TestTextsAreBatchedUnlessTheirLengthShows(t *testing.T) {
	words := func(output int) host.ModelConfig {
		return mapping(func(g *graph.Graph, x graph.Value) graph.Value { return g.Ops("StringSplit", 2, nil, x)[output] }, tensor.String, graph.Any)
	}
	bodies := []string{vectorJSON("BYTES", 1, `["a"]`), vectorJSON("BYTES", 2, `["b c d","e f"]`)}
	if runs, log := compare(t, words(1), 3, bodies...); runs != 1 {
		t.Errorf("counting words took %v runs\n%s", runs, log)
	}
	if runs, log := compare(t, words(0), 3, bodies...); runs != 2 || !strings.Contains(log, "will not be batched") {
		t.Errorf("listing words took %v runs\n%s", runs, log)
	}
	if runs, _ := compare(t, echo(tensor.String, graph.Any), 3, bodies...); runs != 1 {
		t.Errorf("returning texts took %v runs", runs)
	}
}

func TestAnOutputWithoutRowsIsNotSplit(t *testing.T) {
	total := mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x.Sum() }, tensor.Float32, graph.Any)
	if runs, _ := compare(t, total, 2, vectorJSON("FP32", 1, "[1]"), vectorJSON("FP32", 1, "[2]")); runs != 2 {
		t.Errorf("they took %v runs", runs)
	}
}

// A bidirectional RNN's last state is so: two requests would each get one direction of both.
func TestAFirstAxisThatOnlyLooksLikeTheBatchIsNotSplit(t *testing.T) {
	columns := mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x.Transpose(1, 0) }, tensor.Float32, graph.Any, 2)
	const row = `{"inputs":[{"name":"x","datatype":"FP32","shape":[1,2],"data":%s}]}`
	if runs, log := compare(t, columns, 2, fmt.Sprintf(row, "[1,2]"), fmt.Sprintf(row, "[3,4]")); runs != 2 || !strings.Contains(log, "will not be batched") {
		t.Errorf("they took %v runs\n%s", runs, log)
	}
}

func TestTheServersBatchIsForModelsThatTheConfigDoesNotName(t *testing.T) {
	folder := filepath.Dir(write(t, filepath.Join(t.TempDir(), "found.onnx"), scalingFile(2)))
	settings := host.ServeConfig{Batch: batched(doubling(), 2).Batch}
	f := start(t, serving(doubling(), settings), "m", folder)
	f.post("m", vectorJSON("FP32", 1, "[1]")).is(200, "[2]") // it would wait for ever to be joined
	var clients sync.WaitGroup
	for x, y := range map[string]string{"[3]": "[6]", "[4]": "[8]"} {
		clients.Go(func() { f.post("found", vectorJSON("FP32", 1, x)).is(200, y) })
	}
	clients.Wait()
	if f.metric(`tenon_runs_total{model="found"}`) != 1 {
		t.Error("the folder's model was not batched")
	}

	settings.Batch.Mask = "absent"
	start(t, host.Config{Serve: settings}, folder).post("found", vectorJSON("FP32", 1, "[3]")).is(200, "[6]")
}

func TestBatchingMistakesFailTheLoad(t *testing.T) {
	misnamed := batched(encoder(true), 2)
	misnamed.Batch.Mask = "mask"
	for want, model := range map[string]host.ModelConfig{"no input has a free first axis": batched(echo(tensor.Int8, 1, 4), 2), `got "mask"`: misnamed} {
		config := serving(model, host.ServeConfig{})
		h := must(host.Open(t.Context(), config))
		defer h.Close()
		if err := must(serve.New(h, config)).Load(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
