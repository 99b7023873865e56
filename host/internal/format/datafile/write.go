package datafile

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/literal"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxvalue"
	"github.com/tenon-runtime/tenon/host/internal/format/table"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// Writer writes outputs in one format.
type Writer struct {
	// Lone is set if the format holds only one output.
	Lone bool
	// Write writes the outputs that ports names.
	Write func(w io.Writer, ports []Port, outputs tensor.Map) error
}

var writers = map[string]Writer{
	".npz":         archiveWriter(wire.WriteNPZ),
	".safetensors": archiveWriter(wire.WriteSafetensors),
	".json":        {Write: literal.WriteJSON},
	".pb":          {Lone: true, Write: writeONNX},
	".npy":         tensorWriter(wire.WriteNPY),
	".txt":         tableWriter(' '),
	".csv":         tableWriter(','),
	".tsv":         tableWriter('\t'),
}

// WriterFor returns the writer for a path's extension, if there is one.
func WriterFor(path string) (Writer, bool) {
	writer, known := writers[extension(path)]
	return writer, known
}

// OutputExtensions lists, for a message, the extensions that have a writer.
func OutputExtensions() string { return strings.Join(slices.Sorted(maps.Keys(writers)), " ") }

func writeONNX(w io.Writer, ports []Port, outputs tensor.Map) error {
	return onnxvalue.Write(w, ports[0].Name, outputs[ports[0].Name], declaredKind(ports[0]))
}

func archiveWriter(write func(io.Writer, tensor.Map) error) Writer {
	return Writer{Write: func(w io.Writer, ports []Port, outputs tensor.Map) error {
		chosen := tensor.Map{}
		for _, port := range ports {
			chosen[port.Name] = outputs[port.Name]
		}
		return write(w, chosen)
	}}
}

func tensorWriter(write func(io.Writer, *tensor.Tensor) error) Writer {
	return Writer{Lone: true, Write: func(w io.Writer, ports []Port, outputs tensor.Map) error {
		t := outputs.Tensor(ports[0].Name)
		if t == nil {
			return fmt.Errorf("it can hold one tensor: write -o FILE.npz, since the model returns %s", ListPorts(ports))
		}
		return write(w, t)
	}}
}

func tableWriter(separator byte) Writer {
	return tensorWriter(func(w io.Writer, t *tensor.Tensor) error { return table.Write(w, t, separator) })
}
