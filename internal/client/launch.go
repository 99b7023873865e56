package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// Launch says how to start a device.
type Launch struct {
	// Name is what errors and logs call the device.
	Name string
	// Path, Args, Env and Dir are as in [exec.Cmd], but Env is all that the child gets.
	Path      string
	Args, Env []string
	Dir       string

	Threads int
	Options map[string]string
	Logger  *slog.Logger
}

// Start starts a plugin and opens its device. ctx bounds only the start.
func Start(ctx context.Context, launch Launch) (*Device, error) {
	d, err := start(ctx, launch)
	if err != nil {
		return nil, fmt.Errorf("device %s cannot start: %w", launch.Name, err)
	}
	return d, nil
}

func start(ctx context.Context, launch Launch) (*Device, error) {
	socket, childSocket, err := shm.SocketPair()
	if err != nil {
		return nil, err
	}
	defer childSocket.Close()
	// Killing the child is the one way to end go-plugin's wait for the handshake.
	starting, abandon := context.WithCancel(context.Background())
	cmd := exec.CommandContext(starting, launch.Path)
	cmd.Args, cmd.Env, cmd.Dir = launch.Args, launch.Env, launch.Dir
	cmd.ExtraFiles = []*os.File{childSocket}
	d := newDevice(launch.Name, socket, &process{
		cmd:    cmd,
		output: &output{log: launch.Logger.With("device", launch.Name)},
		exited: make(chan struct{}),
	})
	stop := context.AfterFunc(ctx, abandon)
	if err = d.connect(); err == nil {
		_, err = d.rpc.Open(d.life, &devicepb.Settings{Threads: uint32(launch.Threads), Options: launch.Options})
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Device) connect() error {
	var socketDir string
	d.plugin = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  protocol.Handshake,
		Plugins:          protocol.Plugins(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		SkipHostEnv:      true,
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       d.process.output,
		SyncStderr:       d.process.output,
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketParent()},
		// The socket's path is removed below, so the connection must never be dropped.
		GRPCDialOptions: []grpc.DialOption{grpc.WithIdleTimeout(0), grpc.WithUnaryInterceptor(d.intercept)},
		RunnerFunc: func(_ hclog.Logger, handshake *exec.Cmd, dir string) (runner.Runner, error) {
			socketDir = dir
			d.process.cmd.Env = slices.Concat(d.process.cmd.Env, handshake.Env)
			go d.watch()
			return d.process, nil
		},
	})
	// Gone at once, it cannot be left behind by a host that is killed.
	defer func() { os.RemoveAll(socketDir) }()
	connection, err := d.plugin.Client()
	if err != nil {
		return d.explainHandshake(err)
	}
	service, err := connection.Dispense(protocol.PluginName)
	if err != nil {
		return err
	}
	d.rpc = service.(devicepb.DeviceClient)
	return connection.Ping() // dialling is lazy, and needs the path
}

// socketParent is the temporary folder, unless a socket's path would be too long there.
func socketParent() string {
	if dir := os.TempDir(); len(dir) < 56 {
		return dir
	}
	return "/tmp"
}

func (d *Device) explainHandshake(err error) error {
	if d.process.cmd.Process == nil {
		return err
	}
	text := err.Error()
	if strings.HasPrefix(text, "Unrecognized remote plugin message") || strings.HasPrefix(text, "plugin exited") {
		<-d.process.exited
		return errors.New(d.process.cmd.Path + " ended before its handshake: " + d.process.obituary())
	}
	return err
}
