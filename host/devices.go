package host

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/supervisor"
	"github.com/tenon-runtime/tenon/internal/client"
)

const defaultDevice = "cpu"

func (h *Host) newDevices() map[string]*supervisor.Device {
	configs := map[string]DeviceConfig{defaultDevice: {}}
	maps.Copy(configs, h.config.Devices)
	devices := map[string]*supervisor.Device{}
	for name, config := range configs {
		streams := config.Streams
		if streams == 0 {
			streams = min(max(runtime.GOMAXPROCS(0)+2, 4), 16)
		}
		devices[name] = supervisor.New(name, streams, h.engine.Budget, func() (client.Launch, error) {
			launch, err := executableOf(config)
			launch.Name, launch.Threads, launch.Options, launch.Logger = name, config.Threads, config.Options, h.config.Logger
			return launch, err
		})
	}
	return devices
}

func (h *Host) checkDevice(name string) error {
	if h.devices[name] == nil {
		return fmt.Errorf("there is no device %q; the config has %q", name, slices.Sorted(maps.Keys(h.devices)))
	}
	return nil
}

func executableOf(config DeviceConfig) (client.Launch, error) {
	if config.Plugin == "" {
		return ownExecutable("cpu"), nil
	}
	path, err := exec.LookPath(config.Plugin)
	return client.Launch{Path: path, Args: []string{path}, Env: slices.DeleteFunc(os.Environ(), isPrivate)}, err
}

// forwarded are the prefixes of the variables that another's executable gets. The
// rest may be secrets, such as HF_TOKEN.
var forwarded = []string{
	"PATH=", "HOME=", "TMPDIR=", "LANG=", "LC_", "XDG_", "LD_LIBRARY_PATH=", "CUDA_", "NVIDIA_",
	"GODEBUG=", "GOMAXPROCS=", "GOTRACEBACK=", "TENON_DEVICE_",
}

func isPrivate(variable string) bool {
	return !slices.ContainsFunc(forwarded, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}
