package cli

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host/internal/architecture/checkpointtest"
	"github.com/tenon-runtime/tenon/host/task"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestBenchSaysWhenNothingWasRounded(t *testing.T) {
	inWorkshop(t)
	add := []string{"bench", "add.onnx", "-i", "a=[1]", "-i", "b=[2]", "--runs", "1", "--precision"}
	if r := tenon(t, append(add, "int4")...).prints("weights int4 rounded nothing"); strings.Contains(r.stdout, "error") {
		t.Errorf("stdout has %q", r.stdout)
	}
	tenon(t, append(add, "int3")...).fails(exitUsage, `"int3"`, "int4")
}

func TestBenchComparesTheConfigsPrecisionWithFloat32(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "config.toml", "[models.m]\nprecision = 'int8'\npath = '"+checkpointtest.Embedder().Widened().Dir(t)+"'")
	tenon(t, "bench", "m", "--runs", "1").prints("weights int8 rounded ", " products\n", "error   embedding: 0.0", "of float32's norm")
	tenon(t, "bench", "m", "--runs", "1", "--precision", "float32").prints("weights float32 rounds nothing")
}

func TestBenchComparesGreedyAnswers(t *testing.T) {
	t.Chdir(t.TempDir())
	bench := []string{"bench", checkpointtest.Llama().Widened().Dir(t), "--runs", "1", "--precision", "int8", "--json"}
	var got struct {
		Rounded map[string]int `json:"rounded_products"`
		Errors  map[string]tokenDeviation
	}
	if err := json.Unmarshal([]byte(tenon(t, append(bench, says("97", "3")...)...).prints().stdout), &got); err != nil {
		t.Fatal(err)
	}
	if d := got.Errors["text"]; got.Rounded["int8"] == 0 || d.Same != 3 || d.Tokens != 3 || d.Largest == 0 {
		t.Errorf("got %+v", got)
	}

	var d tokenDeviation
	d.add([]task.LogProb{{Token: 1, LogProb: -1}, {Token: 2}, {Token: 3, LogProb: -9}}, []task.LogProb{{Token: 1, LogProb: -1.5}, {Token: 4}, {Token: 3}})
	if want := (tokenDeviation{Same: 1, Tokens: 3, Largest: 0.5}); d != want {
		t.Errorf("got %+v, want %+v", d, want)
	}
}

func TestEachKindOfOutputHasItsMeasure(t *testing.T) {
	nan := float32(math.NaN())
	scores := func(a, b float32) tensor.Value {
		keys := vector("cat")
		return tensor.Sequence{tensor.Dict{Keys: keys, Values: vector(a)}, tensor.Dict{Keys: keys, Values: vector(b)}}
	}
	for want, pair := range map[string][2]tensor.Value{
		"a NaN or an infinity differs in 1 of its elements, and the rest by 0.1 of float32's norm, at most 0.5 in an element": {vector(3, 4.5, nan, nan), vector(3, 4, 1, nan)},

		"0.2 of float32's norm, at most 1 in an element":         {scores(3, 5), scores(3, 4)},
		"its shape is [0], and float32's is [2]":                 {tensor.Sequence{}, scores(3, 4)},
		"its shape is [1], and float32's is [2]":                 {vector("PER"), vector("PER", "LOC")},
		"1 of 2 elements differ from float32's":                  {vector[int64](7, 1), vector[int64](7, 2)},
		"1 of 2 elements differ from float32's, by 3 of 6 words": {vector("a", "x b c y e"), vector("a", "b c d e f")},
	} {
		if got := must(deviationOf(pair[0], pair[1])).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
