package operators_test

import (
	"fmt"
	"math"
	"testing"
)

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// gateWeights are those of one direction of a cell with one input and one unit.
func gateWeights(w ...float64) *array { return f32(w...).shaped(1, len(w), 1) }

// The lengths take every path: no step, one, and each size of call in the loop.
func TestRecurrentLayersAtAnyLength(t *testing.T) {
	for _, length := range []int{0, 1, 3, 95} {
		var xs, gru, lateGRU, lstm []float64
		g, late, h, c := 0.5, 0.5, 0.5, -1.0
		gruStep := func(x, h float64, recall func(h, reset float64) float64) float64 {
			update, reset := logistic(x-h), logistic(2*x+h)
			return (1-update)*math.Tanh(0.5*x+recall(h, reset)) + update*h
		}
		for i := range length {
			x := math.Sin(float64(i))
			g = gruStep(x, g, func(h, reset float64) float64 { return 0.75*reset*h + 0.25 })
			late = gruStep(x, late, func(h, reset float64) float64 { return reset * (0.75*h + 0.25) })
			c = logistic(0.5*x+h+0.75*c)*c + logistic(x-h+0.25*c)*math.Tanh(0.25*h-x)
			h = logistic(2*x+0.5*h+0.5*c) * math.Tanh(c)
			xs, gru, lateGRU, lstm = append(xs, x), append(gru, g), append(lateGRU, late), append(lstm, h)
		}
		x := f32(xs...).shaped(length, 1, 1)
		series := func(ys []float64) *array { return f32(ys...).shaped(length, 1, 1, 1) }
		gruInputs := list{x, gateWeights(1, 2, 0.5), gateWeights(-1, 1, 0.75), f32(0, 0, 0, 0, 0, 0.25).shaped(1, 6), nil, oneRow(0.5)}
		runCases(t, []opCase{
			{name: fmt.Sprint("GRU of ", length), op: "GRU", in: gruInputs, want: list{series(gru), oneRow(g)}},
			{name: fmt.Sprint("late GRU of ", length), op: "GRU", attrs: attrs{"linear_before_reset": 1}, in: gruInputs, want: list{series(lateGRU)}},
			{name: fmt.Sprint("LSTM of ", length), op: "LSTM",
				in:   list{x, gateWeights(1, 2, 0.5, -1), gateWeights(-1, 0.5, 1, 0.25), nil, nil, oneRow(0.5), oneRow(-1), f32(0.25, 0.5, 0.75).shaped(1, 3)},
				want: list{series(lstm), oneRow(h), oneRow(c)}},
		})
	}
}

func TestOnlyAConstantFirstStateServesAnyBatch(t *testing.T) {
	for _, options := range []attrs{nil, {"clip": 9.0}} {
		y := math.Tanh(0.5)
		c := opCase{op: "RNN", attrs: options, in: list{f32(0, 0).shaped(1, 2, 1), gateWeights(1), gateWeights(1), nil, nil, oneRow(0.5)},
			want: list{f32(y, y).shaped(1, 1, 2, 1)}}
		c.check(t, true)
		c.err = "initial_h is float32[1, 1, 1], which does not fit the input float32[1, 2, 1]"
		c.check(t, false)
	}
}

// Both directions share their calls, and must not mix up their weights, states or lengths.
func TestBothDirectionsOfALongSequence(t *testing.T) {
	const length, used = 45, 40
	xs, ys, sums := make([]float64, length), make([]float64, 2*length), []float64{1, 2}
	for i := range xs {
		xs[i] = float64(i % 7)
	}
	for i := range used {
		back := used - 1 - i
		sums[0], sums[1] = sums[0]+xs[i]+0.5, sums[1]/2+3*xs[back]+0.25
		ys[2*i], ys[2*back+1] = sums[0], sums[1]
	}
	each := func(forward, reverse float64) *array { return f32(forward, reverse).shaped(2, 1, 1) }
	runCases(t, []opCase{{op: "RNN", attrs: attrs{"direction": "bidirectional", "activations": []string{"Relu", "Relu"}},
		in:   list{f32(xs...).shaped(length, 1, 1), each(1, 3), each(1, 0.5), f32(0.5, 0, 0, 0.25).shaped(2, 2), vector[int32](used), each(1, 2)},
		want: list{f32(ys...).shaped(length, 2, 1, 1), each(sums[0], sums[1])}}})
}

func TestRecurrentAttributes(t *testing.T) {
	// With weights of 1 and Relu, an RNN adds up its inputs.
	both, one := f32(1, 1).shaped(2, 1, 1), gateWeights(1)
	runCases(t, []opCase{
		{name: "both ways, batch first, two lengths", op: "RNN",
			attrs: attrs{"direction": "bidirectional", "layout": 1, "activations": []string{"Relu", "Relu"}},
			in:    list{f32(1, 2, 4, 10, 20, 40).shaped(2, 3, 1), both, both, nil, vector[int32](3, 2)},
			want:  list{f32(1, 7, 3, 6, 7, 4, 10, 30, 30, 20, 0, 0).shaped(2, 3, 2, 1), f32(7, 7, 30, 30).shaped(2, 2, 1)}},
		{name: "clip, then an activation with parameters", op: "RNN",
			attrs: attrs{"clip": 3.0, "activations": []string{"Affine"}, "activation_alpha": []float64{2}, "activation_beta": []float64{1}},
			in:    list{f32(1, 5).shaped(2, 1, 1), one, one}, want: list{f32(3, 7).shaped(2, 1, 1, 1)}},
		{name: "input_forget", op: "LSTM", attrs: attrs{"input_forget": 1, "activations": []string{"Relu", "Relu", "Relu"}},
			in:   list{oneRow(1), gateWeights(0.25, 2, 9, 8), zeroed(1, 4, 1), nil, nil, nil, oneRow(4)},
			want: list{nil, oneRow(10), oneRow(5)}},
		{name: "longer than the input", op: "RNN", in: list{oneRow(1), one, one, nil, vector[int32](2)}, err: "out of range"},
		{name: "one direction of weights", op: "RNN", attrs: attrs{"direction": "bidirectional"}, in: list{oneRow(1), one, one}, err: "2 directions"},
	})
}
