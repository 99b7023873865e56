package cuda

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"unsafe"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
)

// modules has the kernels, as the driver compiled them for this GPU.
type modules struct {
	api     *driver.API
	loaded  []driver.Module
	kernels map[string]driver.Function
}

var entry = regexp.MustCompile(`\.entry (\w+)`)

// load looks every kernel up at once. A driver that loads kernels lazily then has nothing left
// to load in a run, where it would stall the other streams.
func (m *modules) load(ptx string) error {
	log := make([]byte, 4096)
	var pinner runtime.Pinner
	pinner.Pin(&log[0])
	defer pinner.Unpin()
	options := []int32{driver.OptionErrorLog, driver.OptionErrorLogSize}
	values := []uintptr{uintptr(unsafe.Pointer(&log[0])), uintptr(len(log))}

	var module driver.Module
	switch err := m.api.ModuleLoad(&module, ptx, uint32(len(options)), &options[0], &values[0]); {
	case driver.StatusOf(err) == driver.PTXTooNew:
		return fmt.Errorf("the NVIDIA driver is too old: %s (%w)", upgradeDriver, err)
	case driver.StatusOf(err) == driver.NoCompiler:
		return errors.New("the NVIDIA driver lacks libnvidia-ptxjitcompiler: reinstall it or, in a container, put compute in NVIDIA_DRIVER_CAPABILITIES")
	case err != nil:
		return fmt.Errorf("the NVIDIA driver cannot compile the kernels: %w %s", err, untilNUL(log))
	}
	m.loaded = append(m.loaded, module)
	if m.kernels == nil {
		m.kernels = map[string]driver.Function{}
	}
	for _, match := range entry.FindAllStringSubmatch(ptx, -1) {
		var kernel driver.Function
		if err := m.api.ModuleFunction(&kernel, module, match[1]); err != nil {
			return fmt.Errorf("kernel %s: %w", match[1], err)
		}
		m.kernels[match[1]] = kernel
	}
	return nil
}

func (m *modules) unload() (err error) {
	for _, module := range m.loaded {
		err = errors.Join(err, m.api.ModuleUnload(module))
	}
	return err
}
