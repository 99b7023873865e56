// Command tenon-device-example is a Tenon device that runs only convolutions.
//
// It behaves as an accelerator would: its kernel reads and writes nothing but the
// device's own memory, so tensors are uploaded and downloaded. docs/devices.md is the guide.
package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/plugins"
)

func main() { plugins.Serve(open) }

type device struct{}

// open is where a real device finds its driver, or tells the user how to get one.
func open(settings plugins.Settings) (plugins.Device, error) {
	for name := range settings.Options {
		return nil, fmt.Errorf("the example device has no option %q", name)
	}
	slog.Debug("opened the example device") // this reaches the host's logger
	return device{}, nil
}

func (device) Describe() abi.Description {
	return abi.Description{Name: "example", Detail: "2-D convolutions in plain Go", Paced: true}
}

// Supports decides what runs here. The host puts the rest on the CPU, and `tenon plan`
// shows these reasons.
func (device) Supports(node *abi.Node) error {
	conv, ok := node.Primitive.(abi.Conv)
	switch {
	case !ok:
		return errors.New("it runs only convolutions")
	case len(conv.Strides) != 2 || node.Outputs[0].DType != abi.Float32:
		return errors.New("it runs only 2-D convolutions of float32")
	case len(node.Epilogue) > 0:
		return errors.New("it has no epilogues")
	}
	return nil
}

func (device) Attach(abi.SegmentID, []byte) error { return nil }
func (device) Detach(abi.SegmentID)               {}
func (device) Close() error                       { return nil }

// program has the device's copy of each constant, by the index of its buffer.
type program map[int]memory

// Prepare uploads the weights, so that no run has to.
func (device) Prepare(source *abi.Program) (plugins.Program, error) {
	p := program{}
	for i, buffer := range source.Buffers {
		if buffer.Space == abi.Constant {
			p[i] = memory(nil).upload(abi.Elements[float32](buffer.Region.Data))
		}
	}
	return p, nil
}

// HostBytes counts the copies, since this device's memory is really the machine's.
func (p program) HostBytes() (bytes int) {
	for _, constant := range p {
		bytes += 4 * len(constant)
	}
	return bytes
}

func (p program) Release() { clear(p) }

func (device) OpenStream(abi.Priority) (plugins.Stream, error) { return &stream{}, nil }
