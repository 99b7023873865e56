package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
)

func (a *app) fetchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fetch [TARGET...]",
		Short: "Download and build what the targets need, so that they then run offline",
		Long: "Download and build what the targets need, so that they then run offline and without a compiler.\n" +
			"With no TARGET, fetch every model, op and plan of the config.",
		Example: "  tenon fetch\n  tenon fetch hf://sentence-transformers/all-MiniLM-L6-v2\n  HF_HUB_OFFLINE=1 tenon run embed",
		RunE: func(command *cobra.Command, targets []string) error {
			config, err := a.readConfig()
			if err != nil {
				return err
			}
			if len(targets) == 0 {
				targets = everyTarget(config)
			}
			if len(targets) == 0 {
				return usagef("expected a TARGET, since no config has a model, an op or a plan")
			}
			ctx := command.Context()
			return a.withHost(ctx, config, func(h *host.Host) error { return a.fetch(ctx, h, targets) })
		},
	}
	a.task.addTo(command)
	return command
}

func everyTarget(config host.Config) []string {
	targets := slices.Concat(slices.Sorted(maps.Keys(config.Models)), slices.Sorted(maps.Keys(config.Ops)), slices.Sorted(maps.Keys(config.Plans)))
	if config.Default != "" && !slices.Contains(targets, config.Default) {
		targets = append(targets, config.Default)
	}
	return targets
}

// fetch inspects each target, which opens all its files and ops but starts no device: the
// machine that fetches may lack the one that will run it. One failure does not stop the rest.
func (a *app) fetch(ctx context.Context, h *host.Host, targets []string) (failures error) {
	options, err := a.task.loadOptions()
	if err != nil {
		return err
	}
	for _, target := range targets {
		inspection, err := h.Inspect(ctx, target, options...)
		if err == nil && len(inspection.Unsupported) > 0 {
			err = fmt.Errorf("%w: %s", host.ErrUnsupported, strings.Join(inspection.Unsupported, "; "))
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			a.stdout.printf("ready %s\n", printable(target))
		case strings.Contains(err.Error(), target):
			failures = errors.Join(failures, err)
		default:
			failures = errors.Join(failures, labelled(target, err))
		}
	}
	return failures
}
