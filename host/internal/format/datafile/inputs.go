package datafile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/element"
	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxvalue"
	"github.com/tenon-runtime/tenon/host/internal/format/table"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// Port is what a model declares of an input or an output.
type Port = literal.Port

// UsageError is a mistake in how files were given, rather than in a file.
type UsageError struct{ error }

// Inputs gathers a model's inputs from files and literals.
type Inputs struct {
	Ports []Port
	// Values gets the inputs. The caller releases them, also after an error.
	Values tensor.Map
	// Columns, if not nil, picks and orders a table's columns for an input that has none of its own.
	Columns []string
	Header  table.Header
	// Notes say what was taken for granted, and the user should know.
	Notes []string

	readTable, pickedColumns bool
}

// AddFile gives each named value of a file to the input of its name. A lone value goes to a
// model that needs only one.
func (in *Inputs) AddFile(path string) error {
	content, err := read(path)
	if err != nil {
		return err
	}
	lone := in.lonePort()
	switch content := content.(type) {
	case tensor.Map:
		// numpy.savez gives this key to an array that has no name.
		if _, unnamed := content["arr_0"]; !unnamed || len(content) > 1 || lone == nil {
			return inFile(path, each(content, func(name string, t tensor.Value) error { return in.addContent(name, t) }))
		}
	case map[string]any:
		return inFile(path, in.AddLiterals(content))
	case rows:
		if len(in.Ports) > 1 {
			if named, err := in.addTable(content); named || err != nil {
				return inFile(path, err)
			}
		}
	}
	if lone == nil {
		return UsageError{fmt.Errorf("%s holds one value: write -i NAME=FILE, since the model takes %s", path, ListPorts(in.Ports))}
	}
	return inFile(path, in.addContent(lone.Name, content))
}

// AddNamedFile gives one input. Of a file's several named values, it takes the one of that name.
func (in *Inputs) AddNamedFile(name, path string) error {
	return in.add(name, func(port Port) (tensor.Value, error) {
		content, err := read(path)
		if err != nil {
			return nil, err
		}
		value, err := in.valueFor(content, port)
		return value, inFile(path, err)
	})
}

// AddLiterals gives each input of its name a scalar or nested arrays, as TOML or JSON decodes them.
func (in *Inputs) AddLiterals(literals map[string]any) error {
	return each(literals, func(name string, value any) error {
		return in.add(name, func(port Port) (tensor.Value, error) { return literal.Value(value, port) })
	})
}

// each visits a map in the order of its keys, up to the first error.
func each[V any](members map[string]V, visit func(string, V) error) error {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if err := visit(name, members[name]); err != nil {
			return err
		}
	}
	return nil
}

func (in *Inputs) addContent(name string, content any) error {
	return in.add(name, func(port Port) (tensor.Value, error) { return in.valueFor(content, port) })
}

func (in *Inputs) add(name string, read func(Port) (tensor.Value, error)) error {
	i := slices.IndexFunc(in.Ports, func(port Port) bool { return port.Name == name })
	if i < 0 {
		return NoInput(name, in.Ports)
	}
	if _, given := in.Values[name]; given {
		return UsageError{fmt.Errorf("input %q is given twice", name)}
	}
	value, err := read(in.Ports[i])
	if err != nil {
		return fmt.Errorf("input %q: %w", name, err)
	}
	in.Values[name] = value
	return nil
}

// Check reports all the missing inputs at once, and a setting for tables that nothing used.
func (in *Inputs) Check() error {
	switch missing := in.missing(); {
	case len(missing) > 0 && in.readTable:
		return fmt.Errorf("missing input %s: give a column of that name, or -i NAME=VALUE", ListPorts(missing))
	case len(missing) > 0:
		return fmt.Errorf("missing input %s: give -i FILE.npz or -i NAME=VALUE", ListPorts(missing))
	case in.Columns != nil && !in.pickedColumns:
		return UsageError{errors.New("--columns has no effect, since no input is a matrix from a table")}
	case in.Header != table.Detect && !in.readTable:
		return UsageError{errors.New("--header has no effect, since no input is from a table")}
	}
	return nil
}

func (in *Inputs) missing() []Port {
	return slices.DeleteFunc(slices.Clone(in.Ports), func(port Port) bool {
		_, given := in.Values[port.Name]
		return given || port.Optional
	})
}

// lonePort returns the model's only input, or its only required one, or nil.
func (in *Inputs) lonePort() *Port {
	candidates := in.Ports
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(port Port) bool { return port.Optional })
	}
	if len(candidates) != 1 {
		return nil
	}
	return &candidates[0]
}

// NoInput is the error for a name that none of a model's inputs has.
func NoInput(name string, ports []Port) error {
	return fmt.Errorf("there is no input %q: the model takes %s", name, ListPorts(ports))
}

// ListPorts gives names and types for a message.
func ListPorts(ports []Port) string {
	if len(ports) == 0 {
		return "none"
	}
	items := lists.Map(ports, func(port Port) string { return fmt.Sprintf("%q %s", port.Name, port.Type) })
	return strings.Join(items, ", ")
}

// valueFor turns a file's content, or a member of it, into the value of one input.
func (in *Inputs) valueFor(content any, port Port) (tensor.Value, error) {
	switch content := content.(type) {
	case *tensor.Tensor:
		return coerce(content, port.DType)
	case tensor.Sequence, tensor.Dict:
		return content.(tensor.Value), nil
	case tensor.Map:
		return memberFor(in, content, port)
	case map[string]any:
		return memberFor(in, content, port)
	case protobuf:
		value, err := onnxvalue.Decode(content, declaredKind(port))
		if err != nil || value == nil {
			return nil, err
		}
		return in.valueFor(value, port)
	case pixels:
		return content.valueFor(port)
	case rows:
		return in.rowsFor(content, port)
	}
	return literal.Value(content, port)
}

// memberFor takes the member that has the input's name, or the only one.
func memberFor[V any](in *Inputs, members map[string]V, port Port) (tensor.Value, error) {
	for name, member := range members {
		if name != port.Name && len(members) > 1 {
			continue
		}
		if object, _ := any(member).(map[string]any); len(object) > 1 && object[port.Name] == nil {
			return nil, fmt.Errorf(`expected an array under %q, got an object: in pandas, write to_json(orient="records")`, name)
		}
		return in.valueFor(member, port)
	}
	return nil, fmt.Errorf("none of its %d arrays is named %q", len(members), port.Name)
}

// coerce accepts the dtypes that NumPy picks by default: float64 for float32, and any
// integer type for another.
func coerce(t *tensor.Tensor, dtype tensor.DType) (*tensor.Tensor, error) {
	switch have := t.DType(); {
	case have == dtype, dtype == 0:
		return t, nil
	case have == tensor.Float64 && dtype == tensor.Float32, have.IsInteger() && dtype.IsInteger():
		return element.Narrow(t, dtype)
	}
	return nil, fmt.Errorf("expected %v, got %v", dtype, t)
}

// valueFor makes a batch of one for an input that takes batches.
func (p pixels) valueFor(port Port) (tensor.Value, error) {
	defer p.Release()
	if port.DType != 0 && port.DType != tensor.Uint8 {
		return nil, fmt.Errorf("expected %s, got a picture, which is %v: scale and normalise it with an op in a plan, as in examples/resize", port.Type, p.Tensor)
	}
	if len(port.Shape) == 4 {
		return p.Reshape(append([]int{1}, p.Shape()...)...)
	}
	return p.Clone(), nil
}

// declaredKind reads the outermost kind from a port's type, as in "sequence<float32[2]>".
func declaredKind(port Port) *onnx.Type {
	kinds := map[string]onnx.Kind{"sequence": onnx.SequenceKind, "optional": onnx.OptionalKind, "map": onnx.MapKind}
	outermost, _, _ := strings.Cut(port.Type, "<")
	return &onnx.Type{Kind: kinds[outermost]}
}
