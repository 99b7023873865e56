package host

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/tenon-runtime/tenon/host/internal/run/supervisor"
	"github.com/tenon-runtime/tenon/host/internal/source/discover"
	"github.com/tenon-runtime/tenon/internal/client"
)

const defaultDevice = "cpu"

func (h *Host) newDevices() map[string]*supervisor.Device {
	devices := map[string]*supervisor.Device{defaultDevice: h.newDevice(defaultDevice, DeviceConfig{})}
	for name, config := range h.config.Devices {
		devices[name] = h.newDevice(name, config)
	}
	return devices
}

func (h *Host) newDevice(name string, config DeviceConfig) *supervisor.Device {
	streams := config.Streams
	if streams == 0 {
		streams = min(max(runtime.GOMAXPROCS(0)+2, 4), 16)
	}
	return supervisor.New(name, streams, h.engine.Budget, h.config.Logger, config.launch)
}

func (c DeviceConfig) launch() (l client.Launch, err error) {
	if c.Plugin == "" {
		l = ownExecutable("cpu")
	} else if l, err = client.Executable(c.Plugin, c.Args); err != nil {
		return l, err
	}
	l.Setenv(c.Env)
	l.SHA256, l.Threads, l.Options = c.SHA256, c.Threads, c.Options
	return l, nil
}

// checkDevice makes sure that a device exists. One that the config lacks may be on PATH.
func (h *Host) checkDevice(name string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch plugin, found := discover.Find(name); {
	case h.devices[name] != nil:
	case h.closed:
		return ErrClosed
	case found:
		h.devices[name] = h.newDevice(name, DeviceConfig{Plugin: plugin})
	default:
		known := slices.AppendSeq(discover.All(), maps.Keys(h.devices))
		slices.Sort(known)
		return fmt.Errorf("there is no device %q, only %q, and %q is not on PATH: %s",
			name, slices.Compact(known), discover.Prefix+name, discover.Advice(name))
	}
	return nil
}

// keepsPacks reports whether a device keeps packed weights in the host's memory. The built-in
// one does, so it can start while the weights load.
func (h *Host) keepsPacks(ctx context.Context, name string) (bool, error) {
	if config, named := h.config.Devices[name]; config.Plugin != "" || !named && name != defaultDevice {
		return h.device(name).KeepsPacks(ctx)
	}
	go func() { _, _ = h.device(name).Start(ctx) }() // The load starts it again, and reports a failure.
	return true, nil
}

// device returns a device that has passed checkDevice.
func (h *Host) device(name string) *supervisor.Device {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.devices[name]
}

func (h *Host) allDevices() map[string]*supervisor.Device {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.devices)
}

// StartDevice starts a device ahead of any model, or says why it cannot be used.
func (h *Host) StartDevice(ctx context.Context, name string) error {
	if err := h.checkDevice(name); err != nil {
		return err
	}
	_, err := h.device(name).Start(ctx)
	return err
}
