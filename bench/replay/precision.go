package main

import (
	"context"
	"flag"

	"github.com/tenon-runtime/tenon/host"
)

// The other files are also built against older commits, which have no precisions.
func init() {
	flag.Func("precision", "load the model at this `precision`", func(precision string) error {
		load = func(ctx context.Context, h *host.Host, path string) (*host.Model, error) {
			return h.Load(ctx, path, host.AtPrecision(precision))
		}
		return nil
	})
}
