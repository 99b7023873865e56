package datafile

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/internal/format/npy"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxvalue"
	"github.com/tenon-runtime/tenon/host/internal/format/spool"
	"github.com/tenon-runtime/tenon/host/internal/format/table"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// Format is a kind of file for outputs.
type Format struct {
	// Lone is set if it holds only one output.
	Lone bool
	// A table has a separator, and gets its rows as they come. Any other format has write,
	// which takes whole outputs.
	separator byte
	write     func(w io.Writer, ports []Port, outputs tensor.Map) error
}

var formats = map[string]Format{
	".npz":         {write: archive(wire.WriteNPZ)},
	".safetensors": {write: archive(wire.WriteSafetensors)},
	".json":        {write: literal.WriteJSON},
	".pb":          {Lone: true, write: writeONNX},
	".npy":         {Lone: true, write: writeNPY},
	".txt":         {Lone: true, separator: ' '},
	".csv":         {separator: ','},
	".tsv":         {separator: '\t'},
}

// FormatOf returns the format for a path's extension, if there is one.
func FormatOf(path string) (Format, bool) {
	format, known := formats[extension(path)]
	return format, known
}

// OutputExtensions lists the formats for a message.
func OutputExtensions() string { return strings.Join(slices.Sorted(maps.Keys(formats)), " ") }

// IsTable reports whether the format has rows and columns.
func (f Format) IsTable() bool { return f.separator != 0 }

// Outputs writes the outputs of one run, or of many joined along their first axis, in memory
// that does not grow with their number. Call Add for each run, then Finish, and always Release.
type Outputs struct {
	Format
	To io.Writer
	// Ports are the outputs to write.
	Ports []Port
	// Labels name the columns of a matrix in a table's header.
	Labels []string
	// Folder is where rows wait, for a format that starts with their count.
	Folder string

	table  *table.Writer
	values tensor.Map
	joined bool
}

// Add takes over the outputs of a run.
func (o *Outputs) Add(outputs tensor.Map) error {
	if o.values == nil && !o.IsTable() {
		o.values = outputs
		return nil
	}
	defer outputs.Release()
	tensors := make([]*tensor.Tensor, len(o.Ports))
	for i, port := range o.Ports {
		if tensors[i] = outputs.Tensor(port.Name); tensors[i] == nil {
			return notTensor(port)
		}
	}
	if o.IsTable() {
		return o.addRows(tensors)
	}
	if !o.joined {
		// What the format cannot hold should fail now, and not after the last run.
		if err := o.write(io.Discard, o.Ports, o.values); err != nil {
			return err
		}
		o.joined = true
	}
	for i, port := range o.Ports {
		whole := spool.Of(o.values[port.Name])
		if whole == nil {
			return notTensor(port)
		}
		o.values[port.Name] = whole
		if err := whole.Append(tensors[i], o.Folder); err != nil {
			return fmt.Errorf("output %q: %w", port.Name, err)
		}
	}
	return nil
}

func (o *Outputs) addRows(tensors []*tensor.Tensor) error {
	if o.table == nil {
		o.table = &table.Writer{Separator: o.separator, Labels: o.Labels}
		for _, port := range o.Ports {
			o.table.Names = append(o.table.Names, port.Name)
		}
	}
	return o.table.Write(o.To, tensors...)
}

// Finish writes what is left.
func (o *Outputs) Finish() error {
	if o.IsTable() {
		return nil
	}
	return o.write(o.To, o.Ports, o.values)
}

// Release frees the outputs that were added.
func (o *Outputs) Release() { o.values.Release() }

func notTensor(port Port) error {
	return fmt.Errorf("it holds only tensors, and %s is not one: write -o FILE.npz, or give --output with each output to keep", ListPorts([]Port{port}))
}

func writeONNX(w io.Writer, ports []Port, outputs tensor.Map) error {
	return onnxvalue.Write(w, ports[0].Name, outputs[ports[0].Name], declaredKind(ports[0]))
}

func writeNPY(w io.Writer, ports []Port, outputs tensor.Map) error {
	t := spool.Of(outputs[ports[0].Name])
	if t == nil {
		return notTensor(ports[0])
	}
	return npy.Write(w, t)
}

func archive(write func(io.Writer, tensor.Map) error) func(io.Writer, []Port, tensor.Map) error {
	return func(w io.Writer, ports []Port, outputs tensor.Map) error {
		chosen := tensor.Map{}
		for _, port := range ports {
			chosen[port.Name] = outputs[port.Name]
		}
		return write(w, chosen)
	}
}
