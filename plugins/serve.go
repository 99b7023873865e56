package plugins

import (
	"fmt"
	"log/slog"
	"math"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// Serve makes this process a device plugin, and exits when the host is done with
// it or dies. open is called once. Its error tells the user why the device cannot
// be used, so it should say what to do.
//
// What the process prints, and what it logs with package slog, goes to the host's logger.
func Serve(open func(Settings) (Device, error)) {
	if os.Getenv(protocol.Handshake.MagicCookieKey) != protocol.Handshake.MagicCookieValue {
		fmt.Fprintln(os.Stderr, "This is a device plugin, which Tenon starts by itself. Name it in the config:\n\n"+
			"  [devices.NAME]\n  plugin = \"PATH\"")
		os.Exit(2)
	}
	link, err := shm.InheritedLink()
	if err != nil {
		fmt.Fprintln(os.Stderr, "the host passed no link for segments:", err)
		os.Exit(1)
	}
	stdout, stderr := os.Stdout, os.Stderr
	slog.SetDefault(slog.New(slog.NewJSONHandler(stderr, &slog.HandlerOptions{Level: slog.LevelDebug})))
	s := newService(func(settings Settings) (Device, error) {
		// go-plugin has sent these through gRPC, which loses the last words before a crash.
		os.Stdout, os.Stderr = stdout, stderr
		return open(settings)
	})
	go func() {
		s.segments.receive(link)
		os.Exit(1) // the host is gone, and nothing else would end this process
	}()
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: protocol.Handshake,
		Plugins:         protocol.Plugins(s),
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Warn, Output: os.Stderr}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			// A large program exceeds the default of 4 MiB.
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(math.MaxInt32), grpc.UnaryInterceptor(s.intercept))...)
		},
	})
	if err := s.close(); err != nil {
		fmt.Fprintln(os.Stderr, "closing the device:", err)
		os.Exit(1)
	}
	os.Exit(0)
}
