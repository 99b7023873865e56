package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// target is a loaded model or plan, with the inputs for one run.
type target struct {
	name     string
	host     *host.Host
	model    *host.Model
	loadTime time.Duration
	inputs   tensor.Map
	// sampled tells that the inputs are the config's.
	sampled bool
}

// onTarget completes a command that takes a TARGET, its inputs and a device.
func (a *app) onTarget(command *cobra.Command, use func(*cobra.Command, *target) error) *cobra.Command {
	var inputs inputFlags
	inputs.addTo(command)
	a.device.addTo(command)
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return usagef("expected at most 1 TARGET, got %q too: each input needs -i before it", args[1])
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		config, name, err := a.chooseTarget(args)
		if err != nil {
			return err
		}
		ctx, start := command.Context(), time.Now()
		return a.withHost(ctx, config, func(h *host.Host) error {
			model, err := h.Load(ctx, name, a.device.loadOptions()...)
			if err != nil {
				return err
			}
			t := &target{name: name, host: h, model: model, loadTime: time.Since(start), inputs: tensor.Map{}}
			defer t.inputs.Release()
			if err := inputs.read(t, sampleOf(config, name)); err != nil {
				return err
			}
			return use(command, t)
		})
	}
	return command
}

// chooseTarget reads the config, whose default stands in for a missing argument.
func (a *app) chooseTarget(args []string) (config host.Config, name string, err error) {
	config, err = a.readConfig()
	switch {
	case err != nil:
		return config, "", err
	case len(args) > 0:
		return config, args[0], nil
	case config.Default == "":
		return config, "", usagef("expected a TARGET, since no config names a default")
	}
	return config, config.Default, nil
}

func sampleOf(config host.Config, name string) map[string]any {
	if model, ok := config.Models[name]; ok {
		return model.Sample
	}
	if op, ok := config.Ops[name]; ok {
		return op.Sample
	}
	return config.Plans[name].Sample
}
