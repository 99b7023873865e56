package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/source/discover"
)

const defaultConfig = "config.toml"

// readConfig returns the config with the command line's changes.
func (a *app) readConfig() (config host.Config, err error) {
	if _, missing := os.Lstat(defaultConfig); a.configPath != "" || !errors.Is(missing, fs.ErrNotExist) {
		if config, err = host.ReadConfig(cmp.Or(a.configPath, defaultConfig)); err != nil {
			return config, err
		}
	}
	err = a.device.override(&config)
	return config, err
}

// withHost calls use with an open host, and closes it afterwards.
func (a *app) withHost(ctx context.Context, config host.Config, use func(*host.Host) error) error {
	downloads := &progress{out: a.stderr}
	defer downloads.close()
	config.Progress = downloads.update
	config.Logger = slog.New(slog.NewTextHandler(a.stderr, nil))
	h, err := host.Open(ctx, config)
	if err != nil {
		return err
	}
	err = use(h)
	return errors.Join(err, h.Close())
}

// deviceFlags are the flags of every command that runs a model.
type deviceFlags struct {
	name      string
	threads   int
	options   []string
	precision string
}

func (f *deviceFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.name, "device", "", "run on the device `NAME`: cpu, one in the config, or tenon-device-NAME on PATH")
	flags.IntVar(&f.threads, "threads", 0, "compute with `N` threads (default: the config's, or every core)")
	flags.StringVar(&f.precision, "precision", "", "round the weights of products to `TYPE`: float32, bfloat16, int8 or int4 (default: as stored)")
	flags.StringArrayVar(&f.options, "option", nil, "pass `KEY=VALUE` to the device, such as tier=avx2")
}

// override applies the flags to the named device, or else to all.
func (f *deviceFlags) override(config *host.Config) error {
	if f.threads < 0 {
		return usagef("expected --threads of at least 1, got %d", f.threads)
	}
	if err := ir.Precision(f.precision).Check(); err != nil {
		return usagef("--precision: %v", err)
	}
	options, err := parsePairs("--option", f.options)
	if err != nil {
		return err
	}
	devices := map[string]host.DeviceConfig{"cpu": {}}
	// The host would find a device on PATH by itself, but then with no settings.
	used := []string{f.name}
	for _, model := range config.Models {
		used = append(used, model.Device)
	}
	for _, name := range used {
		if plugin, found := discover.Find(name); found && name != "" && name != "cpu" {
			devices[name] = host.DeviceConfig{Plugin: plugin}
		}
	}
	maps.Copy(devices, config.Devices)
	for name, device := range devices {
		if f.name == "" || f.name == name {
			device.Threads = cmp.Or(f.threads, device.Threads)
			merged := map[string]string{}
			maps.Copy(merged, device.Options)
			maps.Copy(merged, options)
			device.Options = merged
			devices[name] = device
		}
	}
	config.Devices = devices
	return nil
}

func (f *deviceFlags) loadOptions() []host.LoadOption {
	return []host.LoadOption{host.OnDevice(f.name), host.AtPrecision(f.precision)}
}
