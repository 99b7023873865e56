package main

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const (
	shorterSide = 256
	cropSide    = 224
	shownLabels = 5
)

// preparation scales, crops and normalises a photo as for ImageNet. examples/resize does
// the same as an op, which a plan in a config can use.
func preparation() *graph.Graph {
	g := graph.New()
	perChannel := func(values ...float32) graph.Value {
		t, _ := tensor.From(values, 3, 1, 1) // were it to fail, loading would report the nil
		return g.Constant(t)
	}
	x := g.Input("photo", tensor.Uint8, graph.Any, graph.Any, 3).Apply("Unsqueeze", g.Ints(0)).Transpose(0, 3, 1, 2)
	x = g.Op("Resize", graph.Attributes{
		"axes": []int{2, 3}, "keep_aspect_ratio_policy": "not_smaller",
		"mode": "cubic", "cubic_coeff_a": -0.5, "antialias": 1, "exclude_outside": 1, // as Pillow does
	}, x, graph.Value{}, graph.Value{}, g.Ints(shorterSide, shorterSide))
	x = g.Op("CenterCropPad", graph.Attributes{"axes": []int{2, 3}}, x, g.Ints(cropSide, cropSide)).Cast(tensor.Float32)
	g.Output("pixels", x.Div(x.Scalar(255)).Sub(perChannel(0.485, 0.456, 0.406)).Div(perChannel(0.229, 0.224, 0.225)))
	return g
}

// ranking turns scores into the likeliest classes and their probabilities.
func ranking(labels int) *graph.Graph {
	g := graph.New()
	top := g.Ops("TopK", 2, nil, g.Input("scores", tensor.Float32, 1, labels).Apply("Softmax"), g.Ints(min(shownLabels, labels)))
	g.Output("probabilities", top[0])
	g.Output("classes", top[1])
	return g
}
