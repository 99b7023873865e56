package operators

import (
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/dim"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

func init() {
	define(ml+"ZipMap", zipMap, "classlabels_int64s", "classlabels_strings")
	define(ml+"DictVectorizer", dictVectorizer, "int64_vocabulary", "string_vocabulary")
	define(ml+"CastMap", castMap, "cast_to", "map_form", "max_map")
}

func zipMap(n *node) []value.Value {
	scores, labels := mlFeatures(n), mlList(n, "classlabels_strings", "classlabels_int64s")
	if !scores.Dim(1).Is(labels.Len()) {
		ir.Fail("it has %v labels for the scores %v", labels.Len(), scores)
	}
	if value.Stored(scores.DType).Bits() < 8 {
		ir.Unsupported("cannot make dictionaries of %v", scores)
	}
	if n.Abstract {
		return asValues(n.RowWise(1, value.ListDType, []dim.Expr{scores.Dim(0), dim.Zero}, scores))
	}
	keys, _ := labels.ConstantLayout() // the step copies them, which spares a device's job the work
	return asValues(onHost(n, scores, func(rt lower.Runtime, scores *value.Tensor) *value.Tensor {
		dicts := rt.New(abi.Uint8, scores.Dims[0], 0)
		dicts.EnlistZipped(hostConstant(rt, keys), scores)
		return dicts
	}))
}

// dictInput returns the keys and the values of a node's first input.
func dictInput(n *node) (keys, values *ir.Tensor) {
	dict, ok := n.Value(0).(value.Dict)
	if !ok {
		ir.Fail("expected a dictionary as input 0, got %s", value.Kind(n.Value(0)))
	}
	return dict.Keys.(*ir.Tensor), dict.Values.(*ir.Tensor)
}

// dictLookup returns the value of each wanted key, or else fallback.
func dictLookup(n *node, keys, values, wanted, fallback *ir.Tensor) *ir.Tensor {
	ir.SameDType(keys, wanted)
	places := n.Host(func(rt lower.Runtime, args []value.Value) []value.Value {
		after := map[int]int{} // one more than a key's place, so that 0 is none
		for i, code := range codesOf(hostTensor(args[0]).View()) {
			after[code] = i + 1
		}
		places := codesOf(hostTensor(args[1]).View())
		for i, code := range places {
			places[i] = after[code]
		}
		return []value.Value{hostInts(rt, places, len(places))}
	}, keys, wanted)[0].(*ir.Tensor)
	return n.Concat(0, fallback, values).Gather(0, places).Reshape(dim.One, wanted.Len())
}

func dictVectorizer(n *node) *ir.Tensor {
	keys, values := dictInput(n)
	zero := n.Constant(ir.NewConstant(values.DType, 1))
	return dictLookup(n, keys, values, mlList(n, "string_vocabulary", "int64_vocabulary"), zero)
}

func castMap(n *node) *ir.Tensor {
	keys, values := dictInput(n)
	to := map[string]abi.DType{"TO_FLOAT": abi.Float32, "TO_INT64": abi.Int64, "TO_STRING": abi.String}[n.Choice("cast_to", "TO_FLOAT", "TO_INT64", "TO_STRING")]
	if values.DType == abi.String || to == abi.String {
		values = castText(n, values, to)
	}
	zero := n.Constant(ir.NewStrings([]string{"0"}, 1))
	if to != abi.String {
		zero = n.Floats(to, 0)
	}
	wanted := n.Iota(dim.Const(n.Int("max_map", 1)))
	if n.Choice("map_form", "DENSE", "SPARSE") == "DENSE" {
		wanted = onHost(n, keys, func(rt lower.Runtime, keys *value.Tensor) *value.Tensor {
			return hostInts(rt, slices.Sorted(slices.Values(codesOf(keys.View()))), keys.Len())
		})
	}
	return dictLookup(n, keys, values.Cast(to), wanted, zero)
}
