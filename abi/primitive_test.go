package abi

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestPrimitivesSurviveJSON(t *testing.T) {
	list := []Primitive{
		Attention{Scale: 0.1, Masked: true, ZeroNaN: true},
		Pool{Func: Mean, Kernel: []int{3, 2}, Strides: []int{2, 1}, Dilations: []int{1, 4}, CountPadding: true},
		Reduce{Func: Max, First: 1, Last: 2},
	}
	for _, kind := range primitives {
		list = append(list, reflect.Zero(kind).Interface().(Primitive))
	}
	for _, p := range list {
		attributes, err := json.Marshal(p)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := ParsePrimitive(NameOf(p), attributes); err != nil || !reflect.DeepEqual(got, p) {
			t.Errorf("%#v came back as %#v, %v", p, got, err)
		}
	}
}

func TestParsePrimitiveRefusesWhatItDoesNotKnow(t *testing.T) {
	for _, c := range []struct{ name, attributes, want string }{
		{"Fourier", `{}`, `unknown primitive "Fourier"`},
		{"Softmax", `{"axis": 1}`, `attributes of Softmax: json: unknown field "axis"`},
		{"Gather", `{"axis": "last"}`, "attributes of Gather"},
		{"Gather", `{"axis"`, "attributes of Gather"},
	} {
		_, err := ParsePrimitive(c.name, []byte(c.attributes))
		wantError(t, err, c.want)
	}
}

func TestHasAsksForEveryTrait(t *testing.T) {
	if !Has(MatMul{}, Strided|HasEpilogue) || Has(MatMul{}, Strided|InPlace) {
		t.Error("MatMul is strided and has an epilogue, but cannot work in place")
	}
}
