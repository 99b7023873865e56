package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// target is a loaded model or plan, with the inputs for one run.
type target struct {
	name     string
	host     *host.Host
	model    *host.Model
	loadTime time.Duration
	inputs   tensor.Map
	// tally has what the precision of the flag or the config has rounded.
	tally *ir.Tally
	// options are those of each run that is timed.
	options []host.RunOption
	// given has the values of -i, any of which may name a file.
	given []string
	// sampled tells that the inputs are the config's.
	sampled bool
	// notes say what reading the inputs took for granted.
	notes []string
	// lists are a checkpoint's inputs, which are not yet read. whole is all their rows, if they are in inputs.
	lists lists
	whole *part
}

// onOneRun completes a command that studies one run of a TARGET, which takes all its inputs at once.
func (a *app) onOneRun(command *cobra.Command, use func(*cobra.Command, *target) error) *cobra.Command {
	return a.onTarget(command, &inputFlags{makesUp: true}, func(command *cobra.Command, t *target) error {
		if err := t.readWhole(); err != nil {
			return err
		}
		return t.whole.locate(use(command, t))
	})
}

// onTarget completes a command that takes a TARGET, its inputs and a device.
func (a *app) onTarget(command *cobra.Command, inputs *inputFlags, use func(*cobra.Command, *target) error) *cobra.Command {
	inputs.addTo(command)
	a.task.addTo(command)
	a.device.addTo(command)
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return usagef("expected at most 1 TARGET, got %q too: each input needs -i before it", args[1])
		}
		return nil
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, start := command.Context(), time.Now()
		return a.withTarget(ctx, args, func(h *host.Host, config host.Config, name string, options []host.LoadOption) error {
			tally := &ir.Tally{}
			model, err := h.Load(ir.WithTally(ctx, tally), name, options...)
			if err != nil {
				return err
			}
			t := &target{name: name, host: h, model: model, loadTime: time.Since(start), inputs: tensor.Map{}, tally: tally}
			defer t.inputs.Release()
			t.given = inputs.values(filePorts(model.Inputs()))
			read := inputs.read
			if inputs.takesLists(model) {
				t.lists, read = lists{}, inputs.openLists
				defer t.lists.close()
			}
			if err := read(t, sampleOf(config, name)); err != nil {
				return err
			}
			for _, note := range t.notes {
				a.stderr.printf("tenon: %s\n", printable(note))
			}
			defer context.AfterFunc(ctx, t.lists.close)() // Ctrl-C ends a wait on a pipe
			return use(command, t)
		})
	}
	return command
}

// withTarget calls use with an open host, and with what it takes to load the target that the arguments name.
func (a *app) withTarget(ctx context.Context, args []string, use func(*host.Host, host.Config, string, []host.LoadOption) error) error {
	config, name, err := a.chooseTarget(args)
	if err != nil {
		return err
	}
	options, err := a.task.loadOptions()
	if err != nil {
		return err
	}
	return a.withHost(ctx, config, func(h *host.Host) error { return use(h, config, name, append(options, a.device.loadOptions()...)) })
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
