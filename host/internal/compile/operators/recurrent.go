package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/internal/lists"
)

func init() {
	shared := []string{"activations", "activation_alpha", "activation_beta", "clip", "direction", "hidden_size", "layout"}
	define("RNN", kindOf(abi.RNN, cell.plain, "Tanh").lower, shared...)
	define("GRU", kindOf(abi.GRU, cell.gru, "Sigmoid", "Tanh").lower, append(slices.Clip(shared), "linear_before_reset")...)
	lstm, shared := kindOf(abi.LSTM, cell.lstm, "Sigmoid", "Tanh", "Tanh"), append(slices.Clip(shared), "input_forget")
	define("LSTM", lstm.lower, shared...)
	lstm.quantized = true
	define("com.microsoft::DynamicQuantizeLSTM", lstm.lower, shared...)
}

// cellKind is what sets RNN, GRU and LSTM apart.
type cellKind struct {
	cell          abi.Cell
	gates, states int
	activations   []string
	step          cellStep
	// quantized weights come transposed, with their scales and zero points as inputs 8 to 11.
	quantized bool
}

// cellStep takes the projected input, and returns the next state, the hidden one first.
type cellStep func(c cell, x *ir.Tensor, state []*ir.Tensor) []*ir.Tensor

func kindOf(c abi.Cell, step cellStep, activations ...string) cellKind {
	gates, states := c.Sizes()
	return cellKind{cell: c, gates: gates, states: states, activations: activations, step: step}
}

// weights returns input i as [directions, gates·hidden, features].
func (k cellKind) weights(n *node, i int) *ir.Tensor {
	if k.quantized {
		return n.In(i).MoveAxis(-1, -2)
	}
	return n.In(i)
}

// matrix returns one direction of input i as [features, gates·hidden], and then any
// scale and zero point.
func (k cellKind) matrix(n *node, i, d int) []*ir.Tensor {
	w := itemOf(k.weights(n, i), 0, d).Transpose(1, 0)
	if k.quantized {
		return []*ir.Tensor{w, itemOf(n.In(6+2*i), 0, d), itemOf(n.In(7+2*i), 0, d)}
	}
	return []*ir.Tensor{working(w)}
}

func (k cellKind) lower(n *node) []*ir.Tensor {
	directions := []string{n.Choice("direction", "forward", "reverse", "bidirectional")}
	if directions[0] == "bidirectional" {
		directions = []string{"forward", "reverse"}
	}
	x, w, r := n.In(0), k.weights(n, 1), k.weights(n, 2)
	hidden := n.Int("hidden_size", r.Dim(-1).Static())
	if x.Rank() != 3 || !slices.EqualFunc(r.Shape, dim.Consts(len(directions), k.gates*hidden, hidden), dim.Expr.Is) ||
		!slices.EqualFunc(w.Shape, ir.With(r.Shape, 2, x.Dim(2)), dim.Expr.Is) {
		ir.Fail("the input %v and the weights %v and %v do not fit %d directions of hidden_size %d", x, w, r, len(directions), hidden)
	}
	k.checkFirstStates(n, len(directions), hidden)
	names, each := n.TextList("activations", slices.Repeat(k.activations, 2)...), len(k.activations)
	if len(names) < each*len(directions) {
		ir.Fail("expected %d activations, got %q", each*len(directions), names)
	}
	var results []*ir.Tensor
	if p, ok := k.primitive(n, names[:each*len(directions)]); ok {
		results = k.whole(n, p)
	}
	if results == nil {
		results = k.stepByStep(n, directions, names)
	}
	for i := range results {
		if results[i] = results[i].Cast(x.DType); n.Flag("layout", false) {
			results[i] = results[i].MoveAxis(-2, 0)
		}
	}
	return results
}

// checkFirstStates keeps one sequence's state from being given to all. A constant may be, since
// exporters leave their zeros with a batch of 1.
func (k cellKind) checkFirstStates(n *node, directions, hidden int) {
	for i, name := range []string{"initial_h", "initial_c"}[:k.states] {
		if !n.Given(5+i) || n.In(5+i).IsConstant() {
			continue
		}
		batch := batchSecond(n, 0).Dim(1)
		wanted := []dim.Expr{dim.Const(directions), batch, dim.Const(hidden)}
		if n.In(5+i).Rank() != 3 || !slices.EqualFunc(batchSecond(n, 5+i).Shape, wanted, dim.Expr.Is) {
			ir.Fail("%s is %v, which does not fit the input %v with %d directions of hidden_size %d", name, n.In(5+i), n.In(0), directions, hidden)
		}
	}
}

// batchSecond returns the input or a first state, with the batch as its second axis.
func batchSecond(n *node, i int) *ir.Tensor {
	if n.Flag("layout", false) {
		return n.In(i).Transpose(1, 0, 2)
	}
	return n.In(i)
}

// stepByStep lowers any layer to products and element-wise primitives, which every device has.
// It returns the outputs with the batch second.
func (k cellKind) stepByStep(n *node, directions, names []string) []*ir.Tensor {
	each := len(k.activations)
	parameters := activationParameters{n.FloatList("activation_alpha"), n.FloatList("activation_beta")}
	var passes []recurrence
	for d, direction := range directions {
		c := cell{clip: n.Float("clip", 0), resetsLate: n.Flag("linear_before_reset", false), coupled: n.Flag("input_forget", false)}
		for _, name := range names[d*each:][:each] {
			c.activations = append(c.activations, parameters.take(name))
		}
		passes = append(passes, k.pass(n, c, d, direction == "reverse"))
	}
	pieces := make([][]*ir.Tensor, 1+k.states)
	for d, results := range runTogether(n, passes...) {
		if directions[d] == "reverse" {
			results[0] = results[0].Reverse(0)
		}
		for i, result := range results {
			pieces[i] = append(pieces[i], result.Unsqueeze(-3))
		}
	}
	return lists.Map(pieces, func(each []*ir.Tensor) *ir.Tensor { return n.Concat(-3, each...) })
}

// pass is one direction of a layer. It yields hidden states [batch, hidden].
func (k cellKind) pass(n *node, c cell, d int, reverse bool) recurrence {
	own := func(v *ir.Tensor) *ir.Tensor { return working(itemOf(v, 0, d)) }
	inOrder := func(v *ir.Tensor) *ir.Tensor {
		if reverse {
			return v.Reverse(0)
		}
		return v
	}
	x, weights := working(batchSecond(n, 0)), k.matrix(n, 2, d)
	hidden := dim.Const(weights[0].Dim(0).Static())
	biases := x.Like(0).Expand(dim.Const(2), hidden.Times(k.gates))
	if n.Given(3) {
		biases = own(n.In(3)).Reshape(biases.Shape...)
	}
	// Both biases are added once for all the steps, but for the part that a late reset scales.
	bias := itemOf(biases, 0, 1)
	if c.resetsLate {
		bias = padAxis(bias.Range(0, dim.Zero, hidden.Times(2)), 0, dim.Zero, hidden, x.Like(0))
	}
	r := recurrence{
		series: []*ir.Tensor{timesMatrix(inOrder(x), k.matrix(n, 1, d)).Add(bias.Add(itemOf(biases, 0, 0)))},
		fixed:  append([]*ir.Tensor{itemOf(biases, 0, 1)}, weights...),
		yields: []dim.Expr{x.Dim(1), hidden},
		step:   k.maskedStep(c, n.Given(7)),
	}
	if n.Given(4) {
		lengths := checkedBelow(n.In(4).AsIndices().Reshape(x.Dim(1), dim.One), x.Dim(0).Plus(1))
		r.series = append(r.series, inOrder(positionsAlong(x, 0).Less(lengths)))
	}
	for i := range k.states {
		initial := x.Like(0)
		if n.Given(5 + i) {
			initial = own(batchSecond(n, 5+i))
		}
		r.state = append(r.state, initial.Expand(r.yields...))
	}
	if n.Given(7) {
		r.fixed = append(r.fixed, own(n.In(7)).Reshape(dim.Const(3), hidden))
	}
	return r
}

// maskedStep steps a cell. Past its end a sequence keeps its state and yields zeros.
func (k cellKind) maskedStep(settings cell, peeps bool) stepFunc {
	return func(now, state, fixed []*ir.Tensor) (*ir.Tensor, []*ir.Tensor) {
		c := settings
		if last := len(fixed) - 1; peeps {
			fixed, c.peepholes = fixed[:last], fixed[last]
		}
		c.bias, c.matrix = fixed[0], fixed[1:]
		next := k.step(c, now[0], state)
		y := next[0]
		if len(now) == 1 {
			return y, next
		}
		for i := range next {
			next[i] = now[1].Select(next[i], state[i])
		}
		return now[1].Select(y, y.Like(0)), next
	}
}
