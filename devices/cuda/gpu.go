package cuda

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/native"
)

// gpu is a card that can run the kernels.
type gpu struct {
	api                                                *driver.API
	handle                                             driver.Device
	name                                               string
	driverVersion, capability, processors, totalMemory int
	// virtualMemory is whether memory can be mapped to reserved addresses. Some virtual GPUs cannot do that.
	virtualMemory bool
}

const (
	installDriver = "install NVIDIA driver 525 or later (in a container, start it with --gpus all), or use the device cpu"
	upgradeDriver = "upgrade it to 525 or later"
)

// findGPU's errors say what the user can do about them.
func findGPU(o options, lost func(error)) (*gpu, error) {
	api, err := driver.Load(lost)
	if missing, ok := errors.AsType[*native.MissingSymbol](err); ok {
		return nil, fmt.Errorf("the NVIDIA driver is too old: %s (%w)", upgradeDriver, missing)
	} else if err != nil {
		return nil, fmt.Errorf("no NVIDIA driver was found: %s (%w)", installDriver, err)
	}
	var version, count int32
	if err := api.Init(0); err != nil {
		return nil, explainStart(err)
	}
	if err := cmp.Or(api.Version(&version), api.DeviceCount(&count)); err != nil {
		return nil, explainStart(err)
	}
	switch {
	case version < kernels.DriverVersion:
		return nil, fmt.Errorf("the NVIDIA driver is too old: it has CUDA %s and %s is needed, so %s",
			versionText(int(version)), versionText(kernels.DriverVersion), upgradeDriver)
	case count == 0:
		return nil, errNoGPU
	case o.gpu >= int(count):
		return nil, fmt.Errorf("option gpu is %d, but the NVIDIA driver's GPUs are numbered 0 to %d", o.gpu, count-1)
	}

	g := &gpu{api: api, driverVersion: int(version)}
	if err := g.identify(o.gpu); err != nil {
		return nil, err
	}
	switch has := fmt.Sprintf("%s has compute capability %s", g.name, capabilityText(g.capability)); {
	case g.capability < kernels.Capability:
		return nil, fmt.Errorf("%s and %s is needed: use a newer GPU, or the device cpu", has, capabilityText(kernels.Capability))
	case g.capability < kernels.TensorCapability && o.precision != kernels.Float32:
		return nil, fmt.Errorf("%s and option precision needs %s: remove the option", has, capabilityText(kernels.TensorCapability))
	}
	return g, nil
}

var errNoGPU = errors.New("the NVIDIA driver finds no GPU: check that nvidia-smi lists one, and that CUDA_VISIBLE_DEVICES does not hide it")

func explainStart(err error) error {
	switch driver.StatusOf(err) {
	case driver.NoDevice:
		return errNoGPU
	case driver.StubLibrary:
		return fmt.Errorf("the NVIDIA driver that was found is the toolkit's stub: take its folder off LD_LIBRARY_PATH, and %s", installDriver)
	case driver.NoCompatibility:
		return errors.New("the NVIDIA driver that was found is a compatibility package that this GPU cannot use: take cuda/compat off the library path")
	case driver.DriverMismatch:
		return errors.New("the NVIDIA driver's library does not match its kernel module, as after an upgrade: reboot, or reinstall the driver")
	}
	return fmt.Errorf("the NVIDIA driver does not start: check that nvidia-smi works (%w)", err)
}

func (g *gpu) identify(ordinal int) error {
	if err := g.api.DeviceGet(&g.handle, int32(ordinal)); err != nil {
		return err
	}
	var name [256]byte
	var major, minor, processors, virtual int32
	err := cmp.Or(
		g.api.DeviceName(&name[0], int32(len(name)), g.handle),
		g.api.DeviceAttribute(&major, driver.AttributeMajor, g.handle),
		g.api.DeviceAttribute(&minor, driver.AttributeMinor, g.handle),
		g.api.DeviceAttribute(&processors, driver.AttributeProcessors, g.handle),
		g.api.DeviceAttribute(&virtual, driver.AttributeVirtualMemory, g.handle),
		g.api.DeviceMemory(&g.totalMemory, g.handle))
	g.virtualMemory = virtual != 0
	g.name, g.capability, g.processors = untilNUL(name[:]), int(10*major+minor), int(processors)
	return err
}

// peaks gives the float32 arithmetic and the bandwidth that the clocks allow. What the driver does not tell is 0.
func (g *gpu) peaks() string {
	attribute := func(which int32) float64 {
		var value int32
		_ = g.api.DeviceAttribute(&value, which, g.handle)
		return float64(value)
	}
	lanes := 128
	if g.capability == 60 || g.capability/10 == 7 || g.capability == 80 {
		lanes = 64
	}
	// Clocks are in kHz. A lane multiplies and adds in each cycle, and the bus carries two bits on each line.
	flops := 2e3 * attribute(driver.AttributeClock) * float64(lanes*g.processors)
	bytes := 2e3 * attribute(driver.AttributeMemoryClock) * attribute(driver.AttributeBusWidth) / 8
	return fmt.Sprintf("%.1f TFLOP/s, %.0f GB/s", flops/1e12, bytes/1e9)
}

func untilNUL(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}

func versionText(version int) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }

func capabilityText(capability int) string { return fmt.Sprintf("%d.%d", capability/10, capability%10) }
