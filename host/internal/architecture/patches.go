package architecture

import (
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// This file is what picture networks share. All pictures of a batch have one size, so a
// transformer's activations are [rows, patches, width], with no offsets.

var imageHeads = []Head{Pooled, RowLogits}

// pixels returns the pictures as Conv takes them. Their sides may be [graph.Any].
func (s scope) pixels(height, width int) graph.Value {
	s.config.Only("num_channels", "Tenon reads pictures as RGB", "3")
	return s.input("pixels", Type(tensor.Float32, Rows, height, width, 3)).Transpose(0, 3, 1, 2)
}

// patches projects each patch of the pictures, and returns [rows, width, down, across].
func (s scope) patches(pixels graph.Value, height, breadth, width int, bias bool) graph.Value {
	s = s.layer()
	inputs := []graph.Value{pixels, s.weight("weight", width, 3, height, breadth)}
	if bias {
		inputs = append(inputs, s.weight("bias", width))
	}
	return s.Op("Conv", graph.Attributes{"strides": []int{height, breadth}}, inputs...)
}

// sequence lays a grid of patches out in reading order, after a class token of [1, 1, width].
func (b *builder) sequence(class, grid graph.Value, width int) graph.Value {
	rows := b.slice(grid.Apply("Shape"), 0, 0, 1)
	class = class.Apply("Expand", b.concat(0, rows, b.Ints(1, width)))
	return b.concat(1, class, grid.Transpose(0, 2, 3, 1).Reshape(0, graph.Any, width))
}

// attend has each patch attend to all those of its picture.
func (b *builder) attend(a attention, q, k, v graph.Value) graph.Value {
	return b.Op("Attention", graph.Attributes{"q_num_heads": a.heads, "kv_num_heads": a.heads}, q, k, v)
}

func (b *builder) classToken(x graph.Value) graph.Value { return b.slice(x, 1, 0, 1).Squeeze(1) }

func (b *builder) meanPatch(x graph.Value) graph.Value {
	return b.slice(x, 1, 1, end).Mean(1).Squeeze(1)
}
