package triton

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
	"github.com/tenon-runtime/tenon/host/serve/internal/triton/configpb"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Signature is a model's inputs and outputs as its clients see them.
type Signature struct {
	Inputs, Outputs []Port
	// MaxBatch, if not 0, says that the first axis of every tensor is the batch, and bounds it.
	MaxBatch int
}

// Port is an input or an output. Its Shape has the batch axis, which the config's dims lack.
type Port struct {
	host.Port
	// Format tells clients how an input's picture is laid out.
	Format configpb.Input_Format
	// Labels name an output's classes.
	Labels []string
	// reshape is the shape that the model itself has for it, or nil if that is Shape.
	reshape []int
}

var dtypes = map[configpb.DataType]tensor.DType{
	configpb.DataType_TYPE_BOOL: tensor.Bool, configpb.DataType_TYPE_STRING: tensor.String,
	configpb.DataType_TYPE_UINT8: tensor.Uint8, configpb.DataType_TYPE_UINT16: tensor.Uint16,
	configpb.DataType_TYPE_UINT32: tensor.Uint32, configpb.DataType_TYPE_UINT64: tensor.Uint64,
	configpb.DataType_TYPE_INT8: tensor.Int8, configpb.DataType_TYPE_INT16: tensor.Int16,
	configpb.DataType_TYPE_INT32: tensor.Int32, configpb.DataType_TYPE_INT64: tensor.Int64,
	configpb.DataType_TYPE_FP16: tensor.Float16, configpb.DataType_TYPE_BF16: tensor.BFloat16,
	configpb.DataType_TYPE_FP32: tensor.Float32, configpb.DataType_TYPE_FP64: tensor.Float64,
}

// Find returns the port of that name, or nil.
func Find(ports []Port, name string) *Port {
	if i := slices.IndexFunc(ports, func(p Port) bool { return p.Name == name }); i >= 0 {
		return &ports[i]
	}
	return nil
}

// signature returns the ports that config.pbtxt lists.
func (f *Folder) signature() (Signature, error) {
	s := Signature{MaxBatch: int(f.config.GetMaxBatchSize())}
	for _, in := range f.config.GetInput() {
		port, err := s.port(in, s.Inputs)
		if err == nil && in.GetOptional() && port.reshape != nil {
			err = errors.New("reshape is not supported together with optional")
		}
		if err != nil {
			return s, fmt.Errorf("input %q: %w", in.GetName(), err)
		}
		port.Optional, port.Format = in.GetOptional(), in.GetFormat()
		s.Inputs = append(s.Inputs, port)
	}
	for _, out := range f.config.GetOutput() {
		port, err := s.port(out, s.Outputs)
		if file := out.GetLabelFilename(); err == nil && file != "" {
			port.Labels, err = readLabels(filepath.Join(f.Path, file))
		}
		if err != nil {
			return s, fmt.Errorf("output %q: %w", out.GetName(), err)
		}
		s.Outputs = append(s.Outputs, port)
	}
	return s, nil
}

// declaration is an input or an output in config.pbtxt.
type declaration interface {
	GetName() string
	GetDataType() configpb.DataType
	GetDims() []int64
	GetReshape() *configpb.Reshape
}

func (s *Signature) port(d declaration, earlier []Port) (Port, error) {
	p := Port{Port: host.Port{Name: d.GetName(), DType: dtypes[d.GetDataType()], Shape: s.withBatch(d.GetDims())}}
	p.Type = fmt.Sprintf("%v%v", p.DType, p.Shape)
	switch {
	case Find(earlier, p.Name) != nil:
		return p, errors.New("it is listed twice")
	case p.DType == 0:
		return p, errors.New("it has no data_type")
	}
	free, size, err := measure(p.Shape)
	if err != nil || d.GetReshape() == nil {
		return p, within("dims", err)
	}
	p.reshape = s.withBatch(d.GetReshape().GetShape())
	if newFree, newSize, err := measure(p.reshape); err != nil || newFree != free || newSize != size {
		return p, fmt.Errorf("dims %v cannot take the reshape %v", d.GetDims(), d.GetReshape().GetShape())
	}
	return p, nil
}

func (s *Signature) withBatch(dims []int64) []int {
	shape := []int{}
	if s.MaxBatch > 0 {
		shape = append(shape, -1)
	}
	for _, size := range dims {
		shape = append(shape, int(size))
	}
	return shape
}

// measure counts a shape's free axes, and the elements in its other axes.
func measure(shape []int) (free, size int, err error) {
	fixed := slices.DeleteFunc(slices.Clone(shape), func(size int) bool { return size == -1 })
	size, err = abi.Count(fixed)
	return len(shape) - len(fixed), size, err
}

func readLabels(path string) ([]string, error) {
	text, err := textfile.ReadFile(path, maxText)
	return strings.Split(text, "\n"), within("label_filename", err)
}

// complete checks the listed ports against the ONNX model's own, and adds those that go
// without saying: inputs that the model needs, and all of a side where none is listed.
func (s *Signature) complete(model *host.Inspection) (err error) {
	if s.Inputs, err = completeSide("input", s.Inputs, model.Inputs); err != nil {
		return err
	}
	for _, own := range model.Inputs {
		batched := own.Shape == nil || len(own.Shape) > 0 && (own.Shape[0] < 0 || own.Shape[0] == s.MaxBatch)
		switch listed := Find(s.Inputs, own.Name); {
		case own.Optional:
		case s.MaxBatch > 0 && !batched:
			return fmt.Errorf("max_batch_size is %d, but the model's input %q is %s, with no batch axis", s.MaxBatch, own.Name, own.Type)
		case listed == nil:
			s.Inputs = append(s.Inputs, Port{Port: own})
		case listed.Optional:
			return fmt.Errorf("input %q: it is optional, but the model needs it", own.Name)
		}
	}
	s.Outputs, err = completeSide("output", s.Outputs, model.Outputs)
	return err
}

func completeSide(side string, listed []Port, own []host.Port) ([]Port, error) {
	all := make([]Port, len(own))
	for i, port := range own {
		all[i].Port = port
	}
	if len(listed) == 0 {
		return all, nil
	}
	for i := range listed {
		p, err := &listed[i], errors.New("the model has none of that name")
		if own := Find(all, p.Name); own != nil {
			// Exporters often declare wrong sizes for outputs.
			err = p.match(own.Port, side == "input")
		}
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", side, p.Name, err)
		}
	}
	return listed, nil
}

func (p *Port) match(own host.Port, checkSizes bool) error {
	if cmp.Or(own.DType, p.DType) != p.DType {
		return fmt.Errorf("its data_type is %v, and the model's is %v", p.DType, own.DType)
	}
	if own.Shape == nil {
		return nil
	}
	if len(own.Shape) == 0 && slices.Equal(p.Shape, []int{1}) { // Triton has no scalars
		p.reshape = []int{}
	}
	shape := p.Shape
	if p.reshape != nil {
		shape = p.reshape
	}
	if !slices.EqualFunc(shape, own.Shape, func(a, b int) bool { return a == b || a < 0 || b < 0 || !checkSizes }) {
		return fmt.Errorf("max_batch_size, dims and reshape give the shape %v, and the model's is %s", shape, own.Type)
	}
	return nil
}

// Check holds a request to the signature, which can be narrower than the model's own.
func (s *Signature) Check(inputs tensor.Map) error {
	rows := -1
	for name := range inputs {
		if Find(s.Inputs, name) == nil {
			return fmt.Errorf("%w: there is no input %.100q", host.ErrBadInput, name)
		}
	}
	for _, port := range s.Inputs {
		t := inputs.Tensor(port.Name)
		if t == nil {
			continue
		}
		shape := t.Shape()
		if port.Shape != nil && !slices.EqualFunc(port.Shape, shape, func(want, got int) bool { return want < 0 || want == got }) {
			return fmt.Errorf("%w: expected %q to be %s, got %v", host.ErrBadInput, port.Name, port.Type, t)
		}
		switch {
		case s.MaxBatch == 0 || len(shape) == 0:
		case shape[0] > s.MaxBatch:
			return fmt.Errorf("%w: %q has %d rows, and max_batch_size is %d", host.ErrBadInput, port.Name, shape[0], s.MaxBatch)
		case rows >= 0 && shape[0] != rows:
			return fmt.Errorf("%w: %q has %d rows, and an earlier input has %d", host.ErrBadInput, port.Name, shape[0], rows)
		default:
			rows = shape[0]
		}
	}
	return nil
}
