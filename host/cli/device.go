package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/source/discover"
	"github.com/tenon-runtime/tenon/plugins/devicetest"
)

func (a *app) deviceCommand() *cobra.Command {
	list := &cobra.Command{
		Use:   "list",
		Short: "List the devices, and why any is unusable",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return a.listDevices(command.Context()) },
	}
	test := &cobra.Command{
		Use:   "test PLUGIN [-- ARG...]",
		Short: "Run the conformance kit on a plugin",
		Long:  "Run the conformance kit on a plugin.\n\nPLUGIN is an executable, or the name of a device in the config or on PATH.",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.testDevice(command.Context(), args[0], args[1:])
		},
	}
	a.device.addTo(test)
	_ = test.Flags().MarkHidden("device") // PLUGIN names it
	command := &cobra.Command{
		Use:   "device",
		Short: "List devices, or test one",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef("expected a command: list, test") },
	}
	command.AddCommand(list, test)
	return command
}

func (a *app) listDevices(ctx context.Context) error {
	config, err := a.readConfig()
	if err != nil {
		return err
	}
	names := slices.AppendSeq(append(discover.All(), discover.Own), maps.Keys(config.Devices))
	slices.Sort(names)
	h, err := host.Open(ctx, config) // with no logger, since the table says what went wrong
	if err != nil {
		return err
	}
	defer h.Close()
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, name := range slices.Compact(names) {
		err := h.StartDevice(ctx, name)
		state, detail := "ready", h.Stats().Devices[name].Detail
		if ctx.Err() != nil {
			return err
		} else if err != nil {
			state, detail = "unusable", err.Error()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", oneLine(name), state, oneLine(detail))
	}
	return table.Flush()
}

func (a *app) testDevice(ctx context.Context, name string, args []string) error {
	plugin, err := a.pluginNamed(name)
	if err != nil {
		return err
	}
	plugin.Args = append(plugin.Args, args...)
	plugin.Logger = slog.New(slog.NewTextHandler(a.stderr, nil))
	counts := map[string]int{}
	err = devicetest.Check(ctx, plugin, func(r devicetest.Result) {
		verdict, detail := "pass", r.Detail
		if r.Err != nil {
			verdict, detail = "FAIL", r.Err.Error()
		} else if r.Skipped != "" {
			verdict, detail = "skip", r.Skipped
		}
		counts[verdict]++
		a.stdout.printf("%s  %-14s  %s\n", verdict, r.Name, oneLine(detail))
	})
	if failed := counts["FAIL"]; failed > 0 {
		return fmt.Errorf("%s failed %d of %d checks", name, failed, failed+counts["pass"])
	}
	return err
}

// pluginNamed finds what PLUGIN means, and applies the command line to its settings.
func (a *app) pluginNamed(name string) (devicetest.Plugin, error) {
	config, err := a.readConfig()
	if err != nil {
		return devicetest.Plugin{}, err
	}
	device, configured := config.Devices[name]
	if device.Plugin == "" {
		path, found := discover.Find(name)
		if configured && !found {
			return devicetest.Plugin{}, fmt.Errorf("the device %q is built in: to test it, name a build of cmd/tenon-device-cpu", name)
		}
		if found {
			name = path
		}
	}
	device.Plugin = cmp.Or(device.Plugin, name)
	config.Devices, a.device.name = map[string]host.DeviceConfig{name: device}, name
	err = a.device.override(&config)
	device = config.Devices[name]
	return devicetest.Plugin{
		Path: device.Plugin, Args: device.Args, Env: device.Env, Options: device.Options, SHA256: device.SHA256, Threads: device.Threads,
	}, err
}
