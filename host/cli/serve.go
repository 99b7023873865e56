package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"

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

// serveFlags override the config's [serve].
type serveFlags struct {
	http, grpc, tokenFile string
	quiet                 bool
}

func (a *app) serveCommand() *cobra.Command {
	var flags serveFlags
	var untilEOF bool
	command := &cobra.Command{
		Use:   "serve [TARGET...]",
		Short: "Serve models to the clients of OpenAI, TEI and Triton",
		Long: "Serve models to the clients of OpenAI, TEI, Triton and KServe, and to a browser.\n\n" +
			"With no TARGET it serves every model and plan of the config. A TARGET may also be a\n" +
			"folder of models. A file is served under its base name, or as NAME=TARGET says.\n" +
			"SIGHUP reads the config and the models again, and drops no request.",
		Example: "  tenon serve hf://sentence-transformers/all-MiniLM-L6-v2 hf://HuggingFaceTB/SmolLM2-135M-Instruct\n  tenon serve ./models --http :8080 --grpc off",
		RunE: func(command *cobra.Command, targets []string) error {
			if !untilEOF {
				return a.serve(command.Context(), flags, targets)
			}
			err := a.serve(untilStdinCloses(command.Context()), flags, targets)
			if errors.Is(err, context.Canceled) {
				return errors.New("stdin closed before the server was ready; with --exit-with-stdin, give it a pipe that stays open")
			}
			return err
		},
	}
	command.Flags().StringVar(&flags.http, "http", "", "answer HTTP at `ADDR`: HOST:PORT, PORT or off (default "+defaultHTTP+")")
	command.Flags().StringVar(&flags.grpc, "grpc", "", "answer gRPC at `ADDR` (default "+defaultGRPC+")")
	command.Flags().StringVar(&flags.tokenFile, "token-file", "", "answer only clients that send the token in `FILE`")
	command.Flags().BoolVar(&flags.quiet, "quiet", false, "log no line for each request")
	command.Flags().BoolVar(&untilEOF, "exit-with-stdin", false, "drain and exit when stdin closes, as it does when the parent process dies")
	a.device.addTo(command)
	a.task.addTo(command)
	return command
}

func (a *app) readServeConfig(flags serveFlags, logger *slog.Logger) (host.Config, error) {
	config, err := a.readConfig()
	config.Serve.HTTP = cmp.Or(flags.http, config.Serve.HTTP, defaultHTTP)
	config.Serve.GRPC = cmp.Or(flags.grpc, config.Serve.GRPC, defaultGRPC)
	config.Serve.TokenFile = cmp.Or(flags.tokenFile, config.Serve.TokenFile)
	config.Serve.Quiet = flags.quiet || config.Serve.Quiet
	config.Logger = logger
	return config, err
}

// serve takes its ports first, so that a busy one shows before a long load. Clients
// that come early wait for their answer.
func (a *app) serve(ctx context.Context, flags serveFlags, targets []string) error {
	// A SIGHUP that comes during the first load waits for it.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	log := newLogQueue(a.stderr)
	defer log.close()
	config, err := a.readServeConfig(flags, slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		return err
	}
	if len(targets)+len(config.Models)+len(config.Plans) == 0 {
		return usagef("expected a TARGET, since no config has a model or a plan")
	}
	options, err := a.task.loadOptions()
	if err != nil {
		return err
	}
	stopTracing, err := startTracing(ctx, config.Logger)
	if err != nil {
		return err
	}
	defer stopTracing()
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
	return a.withHost(ctx, config, func(h *host.Host) error {
		server, err := serve.New(h, config, append(options, a.device.loadOptions()...)...)
		if err != nil {
			return err
		}
		defer server.Close()
		if err := server.Load(ctx, targets...); err != nil {
			return err
		}
		var reloads sync.WaitGroup
		defer reloads.Wait()
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		reloads.Go(func() { a.reloadOn(ctx, hangups, server, flags, config.Logger) })
		if err := server.Serve(ctx, listeners[0], listeners[1]); err != nil {
			config.Logger.Error("stopped", "error", err) // after a signal, Main says only "interrupted"
			return err
		}
		return nil
	})
}

// reloadOn reloads the server at each signal, until ctx ends.
func (a *app) reloadOn(ctx context.Context, signals <-chan os.Signal, server *serve.Server, flags serveFlags, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		config, err := a.readServeConfig(flags, logger)
		if err == nil {
			err = server.Reload(ctx, config)
		}
		if err != nil {
			config.Logger.Error("cannot reload", "error", err)
		} else {
			config.Logger.Info("reloaded")
		}
	}
}
