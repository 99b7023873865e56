package operators_test

import (
	"math"
	"slices"
	"testing"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func TestCertainDraws(t *testing.T) {
	x, training := f32(1, 2), vector(true).shaped()
	runCases(t, []opCase{
		{op: "Bernoulli", attrs: attrs{"dtype": abi.Bool}, in: list{f32(0, 1)}, want: list{vector(false, true)}},
		{op: "Multinomial", attrs: attrs{"sample_size": 2}, in: list{f32(-inf, 0, 3, -inf).shaped(2, 2)}, want: list{vector[int32](1, 1, 0, 0).shaped(2, 2)}},
		{op: "RandomNormalLike", in: list{counting(2, 0)}, want: list{counting(2, 0)}},
		{op: "RandomUniform", attrs: attrs{"shape": []int{-1}}, err: "negative dimension"},
		{op: "RandomUniformLike", attrs: attrs{"low": 3.0, "high": 3.0}, in: list{f32(0).shaped()}, want: list{f32(3).shaped()}},
		{op: "Dropout", opset: 7, attrs: attrs{"ratio": 0.9}, in: list{x}, want: list{x, f32(1, 1)}},
		{op: "Dropout", in: list{x, f32(0.9).shaped(), vector(false).shaped()}, want: list{x, vector(true, true)}},
		{op: "Dropout", in: list{x, f32(0).shaped(), training}, want: list{x, vector(true, true)}},
		{op: "Dropout", in: list{x, f32(1).shaped(), training}, err: "expected a ratio from 0 up to 1"},
	})
}

func TestDistributions(t *testing.T) {
	const count = 20000
	filled := func(x float64) *array { return f32(slices.Repeat([]float64{x}, count)...) }
	for _, c := range []struct {
		opCase
		seed            any
		mean, deviation float64
	}{
		{opCase{op: "RandomNormal", attrs: attrs{"shape": []int{count}, "mean": 5.0, "scale": 2.0}}, 1.5, 5, 2},
		{opCase{op: "RandomUniformLike", attrs: attrs{"low": -1.0, "high": 5.0}, in: list{filled(0)}}, 1.5, 2, math.Sqrt(3)},
		{opCase{op: "Bernoulli", attrs: attrs{}, in: list{filled(0.2)}}, 1.5, 0.2, 0.4},
		{opCase{op: "Multinomial", attrs: attrs{"sample_size": count}, in: list{f32(0, math.Log(4)).shaped(1, 2)}}, 1.5, 0.8, 0.4},
		{opCase{op: "Dropout", attrs: attrs{}, in: list{filled(1), f32(0.2).shaped(), vector(true).shaped()}}, 7, 1, 0.5},
	} {
		t.Run(c.op, func(t *testing.T) {
			twice := func() (first, second []float64) {
				m := must(loadModel(t, c.model(true)))
				run := func() []float64 { return arrayOf(must(m.Run(t.Context(), nil)).Tensor("y0")).floats() }
				return run(), run()
			}
			if slices.Equal(twice()) {
				t.Error("two runs with no seed drew the same")
			}
			c.attrs["seed"] = c.seed
			draws, again := twice()
			if !slices.Equal(draws, again) {
				t.Error("two runs with one seed drew differently")
			}
			var mean, square float64
			for _, x := range draws {
				mean, square = mean+x/count, square+x*x/count
			}
			deviation := math.Sqrt(square - mean*mean)
			if !(max(math.Abs(mean-c.mean), math.Abs(deviation-c.deviation)) < 0.04*c.deviation) {
				t.Errorf("the mean is %v and the deviation %v, want %v and %v", mean, deviation, c.mean, c.deviation)
			}
		})
	}
}

func TestASeededLoopDrawsAfreshOnEachTrip(t *testing.T) {
	draw := bodyOf("i go", "go y", nodeOf("RandomUniform", "", "y", attrs{"shape": []int{1}, "seed": 1.0}))
	inner := bodyOf("j more", "more ys", loopNode("trips _", "ys", draw))
	m := must(loadModel(t, modelOf(bodyOf("trips", "all", loopNode("trips _", "all", inner)))))
	run := func() []float64 {
		return arrayOf(must(m.Run(t.Context(), tensor.Map{"trips": i64(3).shaped().tensor()})).Tensor("all")).floats()
	}
	draws := run()
	if again := run(); !slices.Equal(draws, again) {
		t.Errorf("two runs drew %v and %v", draws, again)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(draws)))) != 9 {
		t.Errorf("3 loops of 3 trips drew %v", draws)
	}
}
