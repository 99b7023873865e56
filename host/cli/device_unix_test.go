//go:build unix

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// installDevices puts a device that cannot start on PATH, and returns a config with one
// that is missing and one that is this executable as the CPU device.
func installDevices(t *testing.T) (config string) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	script := "#!/bin/sh\necho \"no driver for $*\" >&2\nexit 1\n"
	must(0, os.WriteFile(filepath.Join(folder, "tenon-device-gpu"), []byte(script), 0o700))
	config = filepath.Join(folder, "config.toml")
	write(t, config, fmt.Sprintf(`
		[devices.absent]
		plugin = "no-such-plugin"
		[devices.own]
		plugin = %q
		env = { TENON_CHILD = "cpu" }
		threads = 3
	`, must(os.Executable())))
	return config
}

func TestDeviceListSaysWhyADeviceIsUnusable(t *testing.T) {
	tenon(t, "device", "list", "-c", installDevices(t)).prints(
		"absent  unusable", "no-such-plugin", "cpu     ready", "cuda    unusable", "go install ./cmd/tenon-device-cuda",
		"gpu     unusable", "no driver", "own     ready", "3 threads")
}

func TestDeviceTestPassesOnArgumentsAndOptions(t *testing.T) {
	config := installDevices(t)
	tenon(t, "device", "test", "gpu", "--", "--card", "7").fails(exitFailure, "no driver for --card 7")
	tenon(t, "device", "test", "own", "-c", config, "--option", "colour=red").fails(exitFailure, `no option "colour"`)
	tenon(t, "device", "test", "cpu").fails(exitFailure, "cmd/tenon-device-cpu")
	tenon(t, "device", "test").fails(exitUsage)
}

func TestDeviceOnPathGetsOptionsAndThreads(t *testing.T) {
	inWorkshop(t)
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	script := fmt.Sprintf("#!/bin/sh\nTENON_CHILD=cpu exec '%s'\n", must(os.Executable()))
	must(0, os.WriteFile(filepath.Join(folder, "tenon-device-found"), []byte(script), 0o700))
	write(t, "config.toml", "[models.m]\npath = 'add.onnx'\ndevice = 'found'\n")
	for _, target := range [][]string{{"add.onnx", "--device", "found"}, {"m"}} {
		bench := append([]string{"bench", "-i", "a=1", "-i", "b=2", "--runs", "1"}, target...)
		tenon(t, append(bench, "--threads", "7")...).prints("device  found:", "7 threads")
		tenon(t, append(bench, "--option", "colour=red")...).fails(exitFailure, `no option "colour"`)
	}
}
