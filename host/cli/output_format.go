package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/host/wire"
)

// outputFormat is a kind of file that -o writes.
type outputFormat struct {
	// lone is set if it holds only one output.
	lone  bool
	write func(w io.Writer, ports []host.Port, outputs tensor.Map) error
}

var outputFormats = map[string]outputFormat{
	".npz":         ofAllOutputs(wire.WriteNPZ),
	".safetensors": ofAllOutputs(wire.WriteSafetensors),
	".json":        {write: writeJSON},
	".pb":          {lone: true, write: writeONNX},
	".npy":         ofOneTensor(wire.WriteNPY),
	".txt":         ofOneTensor(func(w io.Writer, t *tensor.Tensor) error { return writeRows(w, t, ' ') }),
	".csv":         ofOneTensor(func(w io.Writer, t *tensor.Tensor) error { return writeRows(w, t, ',') }),
	".tsv":         ofOneTensor(func(w io.Writer, t *tensor.Tensor) error { return writeRows(w, t, '\t') }),
}

func outputExtensions() string { return strings.Join(slices.Sorted(maps.Keys(outputFormats)), " ") }

func ofAllOutputs(write func(io.Writer, tensor.Map) error) outputFormat {
	return outputFormat{write: func(w io.Writer, _ []host.Port, outputs tensor.Map) error { return write(w, outputs) }}
}

func ofOneTensor(write func(io.Writer, *tensor.Tensor) error) outputFormat {
	return outputFormat{lone: true, write: func(w io.Writer, ports []host.Port, outputs tensor.Map) error {
		t := outputs.Tensor(ports[0].Name)
		if t == nil {
			return fmt.Errorf("it can hold one tensor: write -o FILE.npz, since the model returns %s", listPorts(ports))
		}
		return write(w, t)
	}}
}
