package operators_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/tensor"
)

func runMLCases(t *testing.T, cases []opCase) {
	t.Helper()
	for i := range cases {
		cases[i].domain, cases[i].opset = "ai.onnx.ml", cmp.Or(cases[i].opset, 3)
	}
	runCases(t, cases)
}

func mlNode(op, input, output string, a attrs) *onnx.Node {
	node := nodeOf(op, input, output, a)
	node.Domain = "ai.onnx.ml"
	return node
}

func (a attrs) and(more attrs) attrs {
	joined := maps.Clone(a)
	maps.Copy(joined, more)
	return joined
}

func TestPreprocessing(t *testing.T) {
	x, words := f32(3, -4, 0, 0).shaped(2, 2), []string{"a", "b"}
	runMLCases(t, []opCase{
		{op: "Scaler", attrs: attrs{"offset": []float64{1, 2}, "scale": []float64{2}}, in: list{x}, want: list{f32(4, -12, -2, -4).shaped(2, 2)}},
		{op: "Normalizer", attrs: attrs{"norm": "L2"}, in: list{x}, want: list{f32(0.6, -0.8, 0, 0).shaped(2, 2)}},
		{op: "Binarizer", attrs: attrs{"threshold": -0.5}, in: list{i64(-1, 0)}, want: list{i64(0, 1)}},
		{op: "Imputer", attrs: attrs{"replaced_value_float": nan, "imputed_value_floats": []float64{7, 8}}, in: list{f32(1, nan)}, want: list{f32(1, 8)}},
		{op: "ArrayFeatureExtractor", in: list{f32(5, 6), i64(1, 1, 0)}, want: list{f32(6, 6, 5).shaped(1, 3)}},
		{op: "FeatureVectorizer", attrs: attrs{"inputdimensions": []int{1, 2}}, in: list{x, i64(8, 9).shaped(2, 1)}, want: list{f32(3, 8, 0, 0, 9, 0).shaped(2, 3)}},
		{op: "OneHotEncoder", attrs: attrs{"cats_strings": words}, in: list{vector("b", "z")}, want: list{f32(0, 1, 0, 0).shaped(2, 2)}},
		{op: "OneHotEncoder", attrs: attrs{"cats_int64s": []int{4}, "zeros": 0}, in: list{f32(4, 5)}, err: "element 1"},
		{name: "missing", op: "OneHotEncoder", attrs: attrs{"cats_int64s": []int{0, 1}}, in: list{f32(nan, 0)}, want: list{f32(0, 0, 1, 0).shaped(2, 2)}},
		{name: "missing and refused", op: "OneHotEncoder", attrs: attrs{"cats_int64s": []int{0}, "zeros": 0}, in: list{f32(0, nan)}, err: "element 1"},
		{name: "equal categories", op: "OneHotEncoder", attrs: attrs{"cats_int64s": []int{4, -5, 4}}, in: list{i64(4, -5)}, want: list{f32(0, 0, 1, 0, 1, 0).shaped(2, 3)}},
		{op: "LabelEncoder", attrs: attrs{"keys_floats": []float64{nan, 0.5}, "values_strings": words}, in: list{f32(0.5, nan, 1)}, want: list{vector("b", "a", "_Unused")}},
		{op: "LabelEncoder", opset: 1, attrs: attrs{"classes_strings": words}, in: list{vector("b", "z")}, want: list{i64(1, -1)}},
		{op: "CategoryMapper", attrs: attrs{"cats_strings": words, "cats_int64s": []int{5, 6}, "default_string": "?"}, in: list{i64(6, 7)}, want: list{vector("b", "?")}},
	})
}

func TestLinearModels(t *testing.T) {
	x, line := f32(1, 0, 0, 2).shaped(2, 2), attrs{"coefficients": []float64{1, -1}, "intercepts": []float64{0}}
	machine := attrs{"support_vectors": []float64{1, 0, 0, 2}, "coefficients": []float64{1, -1}, "rho": []float64{0}}
	classes := machine.and(attrs{"vectors_per_class": []int{1, 1}, "classlabels_ints": []int{7, 8}})
	runMLCases(t, []opCase{
		{op: "LinearRegressor", attrs: line.and(attrs{"intercepts": []float64{10}}), in: list{x}, want: list{f32(11, 8).shaped(2, 1)}},
		{op: "LinearRegressor", attrs: line.and(attrs{"post_transform": "PROBIT"}), in: list{f32(0.841345, 0)}, want: list{f32(1).shaped(1, 1)}, tolerance: 2e-3},
		{
			op: "LinearRegressor", attrs: attrs{"targets": 3, "coefficients": []float64{0, 1, 1}, "post_transform": "SOFTMAX_ZERO"},
			in: list{f32(3)}, want: list{f32(0, 0.5, 0.5).shaped(1, 3)},
		},
		{
			op: "LinearClassifier", attrs: line.and(attrs{"classlabels_strings": []string{"no", "yes"}, "post_transform": "LOGISTIC"}),
			in: list{x}, want: list{vector("yes", "no"), f32(0.268941, 0.731059, 0.880797, 0.119203).shaped(2, 2)},
		},
		{
			name: "one score for two classes", op: "LinearClassifier", attrs: line.and(attrs{"classlabels_ints": []int{7, 8}}),
			in: list{f32(0.25, 0, 0, 2).shaped(2, 2)}, want: list{i64(8, 7), f32(0.75, 0.25, 3, -2).shaped(2, 2)},
		},
		{
			name: "probit of one score", op: "SVMClassifier", attrs: classes.and(attrs{"post_transform": "PROBIT"}),
			in: list{f32(0.841345, 0)}, want: list{i64(7), f32(-1, 1).shaped(1, 2)}, tolerance: 2e-3,
		},
		{ // the two vectors are √5 apart
			op: "SVMRegressor", attrs: machine.and(attrs{"n_supports": 2, "kernel_type": "RBF", "kernel_params": []float64{0.2, 0, 0}}),
			in: list{x}, want: list{f32(1-1/math.E, 1/math.E-1).shaped(2, 1)},
		},
		{op: "SVMClassifier", attrs: classes, in: list{x}, want: list{i64(7, 8), f32(-1, 1, 4, -4).shaped(2, 2)}},
		{ // coupling two classes gives back their pairwise chances, to the solver's tolerance
			op: "SVMClassifier", attrs: classes.and(attrs{"prob_a": []float64{-1}, "prob_b": []float64{0}}), tolerance: 5e-3,
			in: list{x}, want: list{i64(7, 8), f32(0.731059, 0.268941, 0.017986, 0.982014).shaped(2, 2)},
		},
	})
}

func TestTrees(t *testing.T) {
	stump := attrs{
		"nodes_treeids": []int{0, 0, 0}, "nodes_nodeids": []int{5, 6, 7}, "nodes_featureids": []int{0, 0, 0}, "nodes_values": []float64{1, 0, 0},
		"nodes_modes": []string{"BRANCH_LT", "LEAF", "LEAF"}, "nodes_truenodeids": []int{6, 0, 0}, "nodes_falsenodeids": []int{7, 0, 0},
	}
	regressor := stump.and(attrs{
		"target_treeids": []int{0, 0}, "target_nodeids": []int{6, 7}, "target_ids": []int{0, 0}, "target_weights": []float64{1, 2}, "base_values": []float64{10},
	})
	classifier := stump.and(attrs{
		"class_treeids": []int{0, 0}, "class_nodeids": []int{6, 7}, "class_ids": []int{0, 0}, "class_weights": []float64{0.25, 1}, "classlabels_int64s": []int{3, 4},
	})
	sets := attrs{
		"n_targets": 2, "tree_roots": []int{0}, "nodes_modes": vector[uint8](6), "nodes_featureids": []int{0}, "nodes_splits": f32(0),
		"nodes_truenodeids": []int{0}, "nodes_trueleafs": []int{1}, "nodes_falsenodeids": []int{1}, "nodes_falseleafs": []int{1},
		"membership_values": f32(5, 1, nan), "leaf_targetids": []int{0, 1}, "leaf_weights": f32(8, 9),
	}
	x := list{f32(0, 1).shaped(2, 1)}
	runMLCases(t, []opCase{
		{op: "TreeEnsembleRegressor", attrs: regressor, in: x, want: list{f32(11, 12).shaped(2, 1)}},
		{name: "cycle", op: "TreeEnsembleRegressor", attrs: regressor.and(attrs{"nodes_truenodeids": []int{5, 0, 0}}), in: x, err: "cycle"},
		{name: "narrow", op: "TreeEnsembleRegressor", attrs: regressor.and(attrs{"nodes_featureids": []int{1, 0, 0}}), in: x, err: "2 features"},
		{name: "chance", op: "TreeEnsembleClassifier", attrs: classifier, in: x, want: list{i64(3, 4), f32(0.75, 0.25, 0, 1).shaped(2, 2)}},
		{
			name: "margin", op: "TreeEnsembleClassifier", attrs: classifier.and(attrs{"class_weights": []float64{0.25, -1}}),
			in: x, want: list{i64(4, 3), f32(-0.25, 0.25, 1, -1).shaped(2, 2)},
		},
		{
			name: "votes for the second class", op: "TreeEnsembleClassifier", attrs: classifier.and(attrs{"class_ids": []int{1, 1}}),
			in: x, want: list{i64(3, 4), f32(0, 0.25, 0, 1).shaped(2, 2)},
		},
		{
			name: "each class has its base", op: "TreeEnsembleClassifier", attrs: classifier.and(attrs{"class_ids": []int{1, 1}, "base_values": []float64{0.125, 0.5}}),
			in: x, want: list{i64(4, 4), f32(0.125, 0.75, 0.125, 1.5).shaped(2, 2)},
		},
		{
			name: "a base for each class", op: "TreeEnsembleClassifier", attrs: classifier.and(attrs{"base_values": []float64{0.125, 0}}),
			in: x, want: list{i64(3, 4), f32(0.375, 0, 1.125, 0).shaped(2, 2)},
		},
		{
			name: "one base for two classes", op: "TreeEnsembleClassifier", attrs: classifier.and(attrs{"class_ids": []int{0, 1}, "base_values": []float64{2}}),
			in: x, want: list{i64(3, 3), f32(2.25, 0, 2, 1).shaped(2, 2)},
		},
		{
			name: "probit of a chance", op: "TreeEnsembleClassifier", attrs: classifier.and(attrs{"class_weights": []float64{0.158655, 0.841345}, "post_transform": "PROBIT"}),
			in: x, want: list{i64(3, 4), f32(1, -1, -1, 1).shaped(2, 2)}, tolerance: 2e-3,
		},
		{op: "TreeEnsemble", opset: 5, attrs: sets, in: x, want: list{f32(0, 9, 8, 0).shaped(2, 2)}},
	})
}

func TestDictionaries(t *testing.T) {
	m := must(loadModel(t, modelOf(bodyOf("d x", "vector dense sparse zipped",
		mlNode("DictVectorizer", "d", "vector", attrs{"int64_vocabulary": []int{0, 9, 2}}),
		mlNode("CastMap", "d", "dense", attrs{"cast_to": "TO_STRING"}),
		mlNode("CastMap", "d", "sparse", attrs{"cast_to": "TO_INT64", "map_form": "SPARSE", "max_map": 4}),
		mlNode("ZipMap", "x", "zipped", attrs{"classlabels_strings": []string{"a", "b"}}),
	))))
	out := must(m.Run(t.Context(), tensor.Map{"d": tensor.Dict{Keys: i64(2, 0).tensor(), Values: f32(7, 1.5).tensor()}, "x": counting(3, 2).tensor()}))
	f32(1.5, 0, 7).shaped(1, 3).expect(t, "vector", out["vector"], 0)
	vector("1.5", "7").shaped(1, 2).expect(t, "dense", out["dense"], 0)
	i64(1, 0, 7, 0).shaped(1, 4).expect(t, "sparse", out["sparse"], 0)
	last := out["zipped"].(tensor.Sequence)[2].(tensor.Dict)
	vector("a", "b").expect(t, "keys", last.Keys, 0)
	f32(4, 5).expect(t, "values", last.Values, 0)
}

// The larger sets have no small perfect hash, and are looked up on the host.
func TestLabelEncoderFindsEachKeyAndNoOther(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 7, 100, 3000} {
		numbers, texts, places := make([]int64, 2*count), make([]string, 2*count), make([]int64, 2*count)
		for i := range numbers {
			numbers[i], texts[i], places[i] = int64(r.Uint64()), fmt.Sprint("key ", i), int64(i)
			if i >= count {
				places[i] = -1
			}
		}
		numbers[count], texts[count] = 0, "" // as in a slot with no key
		values, name := attrs{"values_int64s": places[:count]}, fmt.Sprint(count)
		runMLCases(t, []opCase{
			{name: name, op: "LabelEncoder", attrs: values.and(attrs{"keys_int64s": numbers[:count]}), in: list{i64(numbers...)}, want: list{i64(places...)}},
			{name: name, op: "LabelEncoder", attrs: values.and(attrs{"keys_strings": texts[:count]}), in: list{vector(texts...)}, want: list{i64(places...)}},
		})
	}
}

func TestEncodersDoNotEndTheStage(t *testing.T) {
	words := []string{"a", "b"}
	m := must(loadModel(t, modelOf(bodyOf("x", "hot code",
		mlNode("OneHotEncoder", "x", "hot", attrs{"cats_strings": words, "zeros": 0}),
		mlNode("CategoryMapper", "x", "code", attrs{"cats_strings": words, "cats_int64s": []int{5, 6}}),
	))))
	if jobs := must(m.Plan(t.Context(), tensor.Map{"x": vector("b").tensor()})).Jobs; len(jobs) != 1 {
		t.Errorf("got the jobs %+v, want one", jobs)
	}
	_, err := m.Run(t.Context(), tensor.Map{"x": vector("b", "z").tensor()})
	if !errors.Is(err, host.ErrBadInput) || !strings.Contains(err.Error(), "OneHotEncoder") {
		t.Errorf("got the error %v, want bad input to the OneHotEncoder", err)
	}
}

func TestAnUnknownCategoryFailsInsideALoop(t *testing.T) {
	body := bodyOf("trip go", "again hot", nodeOf("Identity", "go", "again", nil),
		mlNode("OneHotEncoder", "trip", "hot", attrs{"cats_int64s": []int{0, 1, 3}, "zeros": 0}))
	m := must(loadModel(t, modelOf(bodyOf("n c", "y", nodeOf("Loop", "n c", "y", attrs{"body": body})))))
	run := func(trips int64) (tensor.Map, error) {
		return m.Run(t.Context(), tensor.Map{"n": i64(trips).shaped().tensor(), "c": vector(true).shaped().tensor()})
	}
	f32(1, 0, 0, 0, 1, 0).shaped(2, 3).expect(t, "y", must(run(2))["y"], 0)
	if _, err := run(4); err == nil || !strings.Contains(err.Error(), "none of the categories") {
		t.Errorf("got the error %v, want one about the categories", err)
	}
}

func TestZippedDictionariesAreIndependent(t *testing.T) {
	m := must(loadModel(t, modelOf(bodyOf("x", "y", mlNode("ZipMap", "x", "y", attrs{"classlabels_int64s": []int{7, 8}})))))
	dicts := must(m.Run(t.Context(), tensor.Map{"x": counting(3, 2).tensor()}))["y"].(tensor.Sequence)
	dicts[0].Release()
	if _, err := tensor.Read[int64](dicts[0].(tensor.Dict).Keys); !errors.Is(err, tensor.ErrReleased) {
		t.Errorf("reading released keys gave the error %v", err)
	}
	changed, last := dicts[1].(tensor.Dict), dicts[2].(tensor.Dict)
	if err := errors.Join(
		tensor.Update(changed.Keys, func(keys []int64) { keys[0] = 1 }),
		tensor.Update(changed.Values, func(values []float32) { values[0] = 9 }),
	); err != nil {
		t.Fatal(err)
	}
	i64(1, 8).expect(t, "the changed keys", changed.Keys, 0)
	f32(9, 3).expect(t, "the changed values", changed.Values, 0)
	i64(7, 8).expect(t, "the last keys", last.Keys, 0)
	f32(4, 5).expect(t, "the last values", last.Values, 0)
}

func TestOperatorsReadZippedDictionaries(t *testing.T) {
	m := must(loadModel(t, modelOf(bodyOf("x i", "y zipped",
		mlNode("ZipMap", "x", "zipped", attrs{"classlabels_int64s": []int{7, 8}}),
		nodeOf("SequenceAt", "zipped i", "d", nil),
		mlNode("DictVectorizer", "d", "y", attrs{"int64_vocabulary": []int{8, 7}}),
	))))
	out := must(m.Run(t.Context(), tensor.Map{"x": counting(3, 2).tensor(), "i": i64(1).shaped().tensor()}))
	f32(3, 2).shaped(1, 2).expect(t, "y", out["y"], 0)
	f32(4, 5).expect(t, "values", out["zipped"].(tensor.Sequence)[2].(tensor.Dict).Values, 0)
}
