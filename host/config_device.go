package host

// DeviceConfig describes a device. The one named "cpu" exists without an entry.
type DeviceConfig struct {
	// Plugin is the device's executable: a path, or a name on PATH. If it is empty,
	// the device is the built-in CPU device.
	Plugin string `toml:"plugin"`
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
