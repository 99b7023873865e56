package tensor

import "fmt"

// Value is an input or an output of a model: a *[Tensor], a [Sequence] or a [Dict].
// An optional value is nil when it is empty, and otherwise what it holds.
type Value interface {
	fmt.Stringer
	// Release releases every tensor in the value.
	Release()
	isValue()
}

// Map is the inputs or the outputs of a run, by name.
type Map map[string]Value

// Sequence is an ordered list of values.
type Sequence []Value

// Dict is what ONNX calls a map. Keys and Values have rank 1 and the same length.
type Dict struct{ Keys, Values *Tensor }

// Tensor returns the named value if it is a tensor, and otherwise nil.
func (m Map) Tensor(name string) *Tensor {
	t, _ := m[name].(*Tensor)
	return t
}

// Release releases every tensor in the map.
func (m Map) Release() {
	for _, v := range m {
		Sequence{v}.Release()
	}
}

// Release releases every tensor in the sequence.
func (s Sequence) Release() {
	for _, v := range s {
		if v != nil {
			v.Release()
		}
	}
}

// Release releases the keys and the values.
func (d Dict) Release() {
	d.Keys.Release()
	d.Values.Release()
}

func (s Sequence) String() string { return fmt.Sprintf("a sequence of %d", len(s)) }
func (d Dict) String() string     { return fmt.Sprintf("a dictionary from %v to %v", d.Keys, d.Values) }

func (*Tensor) isValue()  {}
func (Sequence) isValue() {}
func (Dict) isValue()     {}
