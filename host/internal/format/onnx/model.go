// Package onnx reads ONNX files into plain structs. It gives operators no meaning.
package onnx

import "github.com/tenon-runtime/tenon/abi"

// Model is what an ONNX file says to compute, less the bytes of its large tensors.
type Model struct {
	// Opsets maps each imported domain to its version. The default domain is "",
	// here and in nodes, however the file spells it.
	Opsets    map[string]int
	Graph     *Graph
	Functions []*Function
}

// Graph is a model's main graph or the body of a node.
type Graph struct {
	Name string
	// Nodes are in an order in which they can run, whatever the file's order was.
	Nodes []*Node
	// Inputs may include names that have an initializer as their default.
	Inputs       []ValueInfo
	Outputs      []ValueInfo
	Initializers []*Tensor
}

// Function is an operator that the model defines in terms of others.
type Function struct {
	Domain, Name, Overload string
	Inputs, Outputs        []string
	// Defaults are the attributes that a caller may leave out.
	Defaults []*Attribute
	Opsets   map[string]int
	Nodes    []*Node
}

// Node applies an operator. An empty name among its inputs or outputs stands for
// one that is left out.
type Node struct {
	Name                 string
	Domain, Op, Overload string
	Inputs, Outputs      []string
	Attributes           []*Attribute
}

// Attribute is a named setting of a node.
type Attribute struct {
	Name string
	// Value is an int64, float32, string, *Tensor, *Graph or *Type, or a slice of
	// one of those. It is nil if Ref is set.
	Value any
	// Ref names the attribute of the enclosing function that supplies the value.
	Ref string
}

// ValueInfo declares an input or an output. Type is nil if the file gives none.
type ValueInfo struct {
	Name string
	Type *Type
}

// Kind is the sort of thing that a value is.
type Kind uint8

// The kinds of value.
const (
	TensorKind Kind = iota
	SequenceKind
	OptionalKind
	MapKind
)

// Type is the declared type of a value.
type Type struct {
	Kind Kind
	// DType is the type of a tensor's elements or of a map's keys.
	DType abi.DType
	// Shape is a tensor's dimensions, if Ranked.
	Shape  []Dim
	Ranked bool
	// Elem is what a sequence or an optional holds, or a map's values. It is nil
	// if the file does not say.
	Elem *Type
}

// Dim is a declared dimension. Size is -1 unless it is fixed.
type Dim struct {
	Size int
	Name string
}

// Tensor is a constant. Exactly one of Data, Strings and Extent holds its
// elements, unless it has none.
type Tensor struct {
	Name  string
	DType abi.DType
	Dims  []int
	// Data is dense, in the encoding of [abi.DType], and aligned for its dtype.
	Data    []byte
	Strings []string
	// Extent is set where the bytes are still in a file; see [File.Open].
	Extent *Extent
}

// Extent is a run of bytes in the model's file or in a file of external data.
type Extent struct {
	// Location is a slash-separated path below the model's folder, or "" for the
	// model's own file.
	Location     string
	Offset, Size int64
	// bools is set if the bytes are booleans, which a file may store as any number.
	bools bool
	// parts are the runs that an extent from [Join] is made of.
	parts []*Extent
}

// Join returns an extent that reads the given ones in turn.
func Join(parts ...*Extent) *Extent {
	whole := &Extent{Location: parts[0].Location, parts: parts}
	for _, part := range parts {
		whole.Size += part.Size
	}
	return whole
}
