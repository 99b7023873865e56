package host

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
)

// DeviceConfig describes a device. The one named "cpu" exists without an entry.
type DeviceConfig struct {
	// Plugin is the device's executable: a path, or a name on PATH. If it is empty,
	// the device is the built-in CPU device.
	Plugin string `toml:"plugin"`
	// Args are the plugin's arguments.
	Args []string `toml:"args"`
	// Env adds to the device's environment. Of the host's own variables, a plugin gets
	// only those that locate files, libraries and GPUs, and TENON_DEVICE_*.
	Env map[string]string `toml:"env"`
	// SHA256, if not empty, is the digest in hexadecimal that the plugin must have at
	// every start.
	SHA256 string `toml:"sha256"`
	// Threads is how many threads compute. With 0 the device chooses; the CPU
	// device takes every core that the process may use.
	Threads int `toml:"threads"`
	// Streams bounds how many runs the device has at once. One stream is kept from
	// normal-priority runs, and two from low-priority ones, while any is left for
	// them. With 0 it is the number of cores plus two, from 4 to 16.
	Streams int `toml:"streams"`
	// Options are passed to the device.
	Options map[string]string `toml:"options"`
}

func (c DeviceConfig) checkPlugin() error {
	if c.Plugin == "" && (len(c.Args) > 0 || c.SHA256 != "") {
		return errors.New("it has args or a sha256, but no plugin")
	}
	if digest, err := hex.DecodeString(c.SHA256); c.SHA256 != "" && (err != nil || len(digest) != sha256.Size) {
		return fmt.Errorf("expected a sha256 of 64 hexadecimal digits, got %q", c.SHA256)
	}
	for name := range c.Env {
		if name == "" || strings.Contains(name, "=") {
			return fmt.Errorf("env has %q, which cannot be the name of a variable", name)
		}
	}
	return nil
}
