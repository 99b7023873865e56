package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve"
)

// The ports are Triton's, which its clients try by default.
const (
	loopback    = "127.0.0.1"
	defaultHTTP = loopback + ":8000"
	defaultGRPC = loopback + ":8001"
)

func (a *app) serveCommand() *cobra.Command {
	var httpAddress, grpcAddress string
	var untilEOF bool
	command := &cobra.Command{
		Use:   "serve [TARGET...]",
		Short: "Serve models to Triton and KServe clients",
		Long: "Serve models to Triton and KServe clients, over the Open Inference Protocol.\n\n" +
			"With no TARGET it serves every model and plan of the config. A TARGET may also be a\n" +
			"folder of models. A file is served under its base name, or as NAME=TARGET says.",
		Example: "  tenon serve\n  tenon serve ./models --http :8080 --grpc off",
		RunE: func(command *cobra.Command, targets []string) error {
			config, err := a.readConfig()
			if err != nil {
				return err
			}
			if len(targets)+len(config.Models)+len(config.Plans) == 0 {
				return usagef("expected a TARGET, since no config has a model or a plan")
			}
			config.Serve.HTTP = cmp.Or(httpAddress, config.Serve.HTTP, defaultHTTP)
			config.Serve.GRPC = cmp.Or(grpcAddress, config.Serve.GRPC, defaultGRPC)
			ctx := command.Context()
			if untilEOF {
				ctx = untilStdinCloses(ctx)
			}
			return a.serve(ctx, config, targets)
		},
	}
	command.Flags().StringVar(&httpAddress, "http", "", "answer HTTP at `ADDR`: HOST:PORT, PORT or off (default "+defaultHTTP+")")
	command.Flags().StringVar(&grpcAddress, "grpc", "", "answer gRPC at `ADDR` (default "+defaultGRPC+")")
	command.Flags().BoolVar(&untilEOF, "exit-with-stdin", false, "drain and exit when stdin closes, as it does when the parent process dies")
	a.device.addTo(command)
	return command
}

// serve takes its ports first, so that a busy one shows before a long load. Clients
// that come early wait for their answer.
func (a *app) serve(ctx context.Context, config host.Config, targets []string) error {
	var listeners [2]net.Listener
	for i, address := range [...]string{config.Serve.HTTP, config.Serve.GRPC} {
		if address == "off" {
			continue
		}
		if _, err := strconv.Atoi(address); err == nil {
			address = net.JoinHostPort(loopback, address)
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("%w; choose another address with %s", err, [...]string{"--http", "--grpc"}[i])
		}
		defer listener.Close()
		listeners[i] = listener
	}
	config.Logger = slog.New(slog.NewTextHandler(a.stderr, nil))
	return a.withHost(ctx, config, func(h *host.Host) error {
		server, err := serve.New(h, config, a.device.loadOptions()...)
		if err != nil {
			return err
		}
		defer server.Close()
		if err := server.Load(ctx, targets...); err != nil {
			return err
		}
		if err := server.Serve(ctx, listeners[0], listeners[1]); err != nil {
			config.Logger.Error("stopped", "error", err) // after a signal, Main says only "interrupted"
			return err
		}
		return nil
	})
}
