// Package cuda is the device for NVIDIA GPUs. It needs the driver and no toolkit.
//
// Importing it links the C library, so only cmd/tenon-device-cuda does. docs/cuda.md says how it
// works, and how far it has been tested.
package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/internal/storage"
	"github.com/tenon-runtime/tenon/plugins"
)

type device struct {
	*gpu
	options   options
	context   driver.Context
	modules   modules
	library   *cublas.Library // nil if it is not installed, or not wanted
	memory    memory
	weights   weights
	residents residents
	pins      pins
	advance   func()
}

// New opens a GPU, for [plugins.Serve]. After an error that spoils the driver's state, the
// process exits, and the host starts another.
func New(settings plugins.Settings) (plugins.Device, error) {
	options, err := parseOptions(settings.Options)
	if err != nil {
		return nil, err
	}
	// Until the device is open, such an error is simply returned, so that the user sees it.
	var open atomic.Bool
	defer open.Store(true)
	gpu, err := findGPU(options, func(err error) {
		if open.Load() {
			slog.Error("the GPU cannot go on in this process", "error", err)
			os.Exit(1)
		}
	})
	if err != nil {
		return nil, err
	}
	d := &device{gpu: gpu, options: options, advance: settings.Advance}
	d.modules.api, d.memory.api, d.pins.api, d.weights.memory = d.api, d.api, d.api, &d.memory
	if err := d.api.ContextRetain(&d.context, d.handle); err != nil {
		return nil, fmt.Errorf("cannot use %s; nvidia-smi shows whether another process has all of it: %w", d.name, err)
	}
	return d, d.inContext(d.load)
}

func (d *device) load() error {
	for _, module := range kernels.Modules {
		if module.Capability > d.capability {
			continue
		}
		if err := d.modules.load(module.PTX); err != nil {
			return err
		}
	}
	if d.options.library {
		var err error
		if d.library, err = cublas.Open(d.driverVersion, computeFor[d.options.precision]); err != nil {
			slog.Debug("products run without cuBLASLt", "reason", err)
		}
	}
	// The limit is set last, from what the kernels and the library have left.
	return cmp.Or(d.api.StreamCreate(&d.weights.stream, driver.StreamNonBlocking, 0), d.memory.open(d.options.memory))
}

// inContext is for calls that come on any goroutine: a context is current on a thread.
func (d *device) inContext(work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var waiting keepalive
	waiting.begin(d.advance)
	defer waiting.end()
	if err := d.api.ContextSetCurrent(d.context); err != nil {
		return err
	}
	return work()
}

func (d *device) Describe() abi.Description {
	products := "own kernels"
	if d.library != nil {
		products = d.library.Name
	}
	return abi.Description{Name: "cuda", Detail: fmt.Sprintf("%s, %s of %s, %s, compute capability %s, CUDA %s, %s products by %s",
		d.name, storage.FormatSize(d.memory.limit), storage.FormatSize(d.totalMemory), d.peaks(),
		capabilityText(d.capability), versionText(d.driverVersion),
		strings.ToLower(string(d.options.precision)), products)}
}

func (d *device) Supports(node *abi.Node) error {
	switch node.Primitive.(type) {
	case abi.StorePages, abi.PagedAttention:
		if !d.virtualMemory {
			return errors.New("pages need CUDA's virtual memory management, which this GPU lacks")
		}
	}
	return kernels.Supports(node, d.capability)
}

func (d *device) Attach(id abi.SegmentID, memory []byte) error {
	d.pins.attach(id, memory)
	return nil
}

func (d *device) Detach(id abi.SegmentID) {
	warn(d.inContext(func() error { return d.pins.detach(id) }))
}

func (d *device) Discard(regions []abi.Region) {
	d.pins.outdate(regions) // whatever becomes of the driver's calls
	warn(d.inContext(d.pins.dropOutdated))
}

func (d *device) Close() error {
	return errors.Join(d.inContext(func() error {
		err := errors.Join(d.pins.dropIdle(), d.api.StreamDestroy(d.weights.stream), d.modules.unload())
		if d.library != nil {
			err = errors.Join(err, d.library.Close())
		}
		return err
	}), d.api.ContextRelease(d.handle))
}

// warn reports a failure to free something, which no caller could act on.
func warn(err error) {
	if err != nil {
		slog.Warn("cannot free a resource of the GPU", "error", err)
	}
}
