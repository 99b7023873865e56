package operators

import (
	"maps"
	"math"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define(ml+"LabelEncoder", labelEncoder, "classes_strings",
		"keys_floats", "keys_int64s", "keys_strings", "keys_tensor", "values_floats", "values_int64s", "values_strings", "values_tensor",
		"default_float", "default_int64", "default_string", "default_tensor")
	define(ml+"CategoryMapper", func(n *node) *ir.Tensor { return mapEitherWay(n, mlList(n, "cats_strings"), mlList(n, "cats_int64s")) },
		"cats_int64s", "cats_strings", "default_int64", "default_string")
	define(ml+"OneHotEncoder", oneHotEncoder, "cats_int64s", "cats_strings", "zeros")
}

// codesOf returns, for each element, a number that only equal elements share.
// NaN equals itself here, since it stands for a missing value.
func codesOf(view abi.View) []int {
	if !view.DType.IsFloat() {
		return ir.ReadInts(view)
	}
	var codes []int
	for _, x := range ir.ReadFloats(view) {
		if x == 0 {
			x = 0 // not −0
		} else if math.IsNaN(x) {
			x = math.NaN()
		}
		codes = append(codes, int(math.Float64bits(x)))
	}
	return codes
}

// keyIndex has the place of each key of a node, by its code. The last of equal keys counts.
type keyIndex struct {
	places map[int]int
	// modulus leaves each code a remainder of its own. It is 0 if no small number does.
	modulus int
}

// maxModulus bounds the tables of a lookup on a device. It is enough for a few hundred strings.
const maxModulus = 1 << 14

func indexOf(n *node, x, keys *ir.Tensor) keyIndex {
	if widest(x.DType) != widest(keys.DType) {
		ir.Fail("its keys are %v, and its input is %v", keys.DType, x)
	}
	return lower.Once(n, func() keyIndex {
		view, _ := keys.ConstantView()
		places := map[int]int{}
		for i, code := range codesOf(view) {
			places[code] = i
		}
		return keyIndex{places, separatingModulus(slices.Collect(maps.Keys(places)))}
	})
}

func separatingModulus(codes []int) int {
	takenBy := make([]int, maxModulus)
	for modulus := len(codes); modulus <= maxModulus; modulus++ {
		collides := func(code int) bool {
			slot := &takenBy[remainder(code, modulus)]
			taken := *slot == modulus
			*slot = modulus
			return taken
		}
		if !slices.ContainsFunc(codes, collides) {
			return modulus
		}
	}
	return 0
}

// remainder is never negative, as that of [abi.Mod] by a positive number is not.
func remainder(code, modulus int) int { return (code%modulus + modulus) % modulus }

// lookUp returns, for each element of x, the value at its place among constant keys. values has one
// more element, at its end, for what is no key.
func lookUp(n *node, x, keys, values *ir.Tensor) *ir.Tensor {
	index := indexOf(n, x, keys)
	switch {
	case index.modulus == 0 || x.DType.IsFloat() || x.DType == abi.Uint64:
	case x.DType == abi.String:
		return index.lookUpOnDevice(n.Apply(abi.Bitcast{}, abi.Int64, x.Shape, x), values)
	default:
		return index.lookUpOnDevice(x.Cast(abi.Int64), values)
	}
	return values.Gather(0, elementsOnHost(n, x, abi.Int64, func(rt lower.Runtime, x *value.Tensor) *value.Tensor {
		places := codesOf(x.View())
		for i, code := range places {
			var found bool
			if places[i], found = index.places[code]; !found {
				places[i] = -1
			}
		}
		return hostInts(rt, places, x.Dims...)
	}))
}

// lookUpOnDevice finds Int64 codes in a perfect hash table, and so does not end the stage.
func (index keyIndex) lookUpOnDevice(x, values *ir.Tensor) *ir.Tensor {
	g, codes, places := x.Graph, make([]int, index.modulus), slices.Repeat([]int{-1}, index.modulus)
	for code, place := range index.places {
		slot := remainder(code, index.modulus)
		codes[slot], places[slot] = code, place
	}
	slots := x.Binary(abi.Mod, x.Like(float64(index.modulus)))
	found := g.Ints(codes...).Gather(0, slots).Equal(x)
	return found.Select(values.Gather(0, g.Ints(places...)).Gather(0, slots), values.Gather(0, x.Like(-1)))
}

// mapKeys replaces each key in a node's input with its value, and anything else with
// the node's default.
func mapKeys(n *node, keys, values *ir.Tensor) *ir.Tensor {
	if keys.Len() != values.Len() {
		ir.Fail("it has %v keys and %v values", keys.Len(), values.Len())
	}
	fallback := n.Tensor("default_tensor")
	switch {
	case fallback != nil:
	case values.DType == abi.String:
		fallback = n.Constant(ir.NewStrings([]string{n.Text("default_string", "_Unused")}))
	case values.DType.IsFloat():
		fallback = values.Like(n.Float("default_float", math.Copysign(0, -1)))
	default:
		fallback = n.Ints(n.Int("default_int64", -1)).Cast(values.DType)
	}
	return lookUp(n, n.In(0), keys, n.Concat(0, values, fallback.Reshape(dim.One)))
}

func mapEitherWay(n *node, texts, numbers *ir.Tensor) *ir.Tensor {
	if n.In(0).DType == abi.String {
		return mapKeys(n, texts, numbers)
	}
	return mapKeys(n, numbers, texts)
}

func labelEncoder(n *node) *ir.Tensor {
	if n.Opset < 2 {
		classes := mlList(n, "classes_strings")
		return mapEitherWay(n, classes, n.Ints(ir.Axes(classes.Len().Static())...))
	}
	return mapKeys(n, mlList(n, "keys_tensor", "keys_strings", "keys_int64s", "keys_floats"),
		mlList(n, "values_tensor", "values_strings", "values_int64s", "values_floats"))
}

func oneHotEncoder(n *node) *ir.Tensor {
	x, categories := n.In(0), mlList(n, "cats_strings", "cats_int64s")
	if x.DType.IsFloat() { // A cast would put NaN, a missing value, in category 0.
		x = x.Equal(x).Select(x.Cast(abi.Int64), n.Ints(math.MinInt64).Reshape())
	} else if x.DType != abi.String {
		x = x.Cast(abi.Int64)
	}
	index := indexOf(n, x, categories)
	if !n.Flag("zeros", true) {
		n.Verify(x, func(x *value.Tensor) {
			for i, code := range abi.Elements[int64](x.Bytes()) {
				if _, found := index.places[int(code)]; !found {
					ir.Fail("element %d of its input is none of the categories", i)
				}
			}
		})
	}
	if len(index.places) < categories.Len().Static() { // only the last of equal categories is hot
		x, categories = lookUp(n, x, categories, n.Iota(categories.Len().Add(dim.One))), n.Iota(categories.Len())
	}
	return x.Unsqueeze(-1).Equal(categories).Cast(abi.Float32)
}
