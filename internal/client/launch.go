package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// startLimit bounds a start, during which a device may wait for its driver in silence.
const startLimit = time.Minute

// overTCP is whether go-plugin listens on a port, to which any local user can connect,
// and not in a private folder.
const overTCP = runtime.GOOS == "windows"

// Launch says how to start a device.
type Launch struct {
	// Name is what errors and logs call the device.
	Name string
	// Path, Args, Env and Dir are as in [exec.Cmd], but Env is all that the child gets.
	Path      string
	Args, Env []string
	Dir       string
	// SHA256, if not empty, is the digest in hexadecimal that the executable must have.
	SHA256 string

	Threads int
	Options map[string]string
	Logger  *slog.Logger
	// Watchdog has the process killed if it hangs. Without it, that is the caller's job,
	// and only a process that a signal has stopped is killed.
	Watchdog bool
}

// Start starts a plugin and opens its device. ctx bounds only the start.
func Start(ctx context.Context, launch Launch) (*Device, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("%s was not ready after %v", launch.Path, startLimit))
	defer cancel()
	d, err := start(ctx, launch)
	if err != nil {
		return nil, fmt.Errorf("device %s cannot start: %w", launch.Name, err)
	}
	return d, nil
}

func start(ctx context.Context, launch Launch) (*Device, error) {
	if launch.Path == Self {
		if err := checkSelf(); err != nil {
			return nil, err
		}
	}
	// Killing the child is the one way to end go-plugin's wait for the handshake.
	starting, abandon := context.WithCancel(context.Background())
	stop := context.AfterFunc(ctx, abandon)
	defer stop()
	cmd := exec.CommandContext(starting, launch.Path)
	cmd.Args, cmd.Env, cmd.Dir = launch.Args, launch.Env, launch.Dir
	cmd.SysProcAttr = childAttributes()
	link, childEnd, err := shm.NewLink(cmd)
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	if launch.SHA256 != "" {
		release, err := pin(cmd, launch.SHA256)
		if err != nil {
			link.Close()
			return nil, err
		}
		defer release()
	}
	pulse, err := shm.New(shm.PulseSize)
	if err != nil {
		link.Close()
		return nil, err
	}
	d := newDevice(launch.Name, link, pulse, &process{
		cmd:    cmd,
		output: &output{log: launch.Logger.With("device", launch.Name)},
		exited: make(chan struct{}),
	})
	if err = d.connect(launch.Watchdog); err == nil {
		err = d.open(launch)
	} else {
		err = d.explainHandshake(launch.Path, err)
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

func (d *Device) open(launch Launch) error {
	if d.send(d.pulse) != nil {
		return d.lose()
	}
	_, err := d.rpc.Open(d.life, &devicepb.Settings{Threads: uint32(launch.Threads), Options: launch.Options, Pulse: uint64(d.pulse.ID())})
	d.opened.Store(true)
	return err
}

func (d *Device) connect(watchdog bool) error {
	var socketDir string
	d.plugin = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  protocol.Handshake,
		Plugins:          protocol.Plugins(nil),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		SkipHostEnv:      true,
		AutoMTLS:         overTCP,
		Logger:           hclog.NewNullLogger(),
		StartTimeout:     2 * startLimit,
		SyncStdout:       &lineWriter{emit: d.process.output.add},
		SyncStderr:       &lineWriter{emit: d.process.output.add},
		UnixSocketConfig: &plugin.UnixSocketConfig{TempDir: socketParent()},
		// The socket's path is removed below, so the connection must never be dropped.
		GRPCDialOptions: []grpc.DialOption{grpc.WithIdleTimeout(0), grpc.WithUnaryInterceptor(d.intercept)},
		RunnerFunc: func(_ hclog.Logger, handshake *exec.Cmd, dir string) (runner.Runner, error) {
			socketDir = dir
			d.process.cmd.Env = slices.Concat(d.process.cmd.Env, handshake.Env)
			// Not in the goroutine: if the process never starts, Close does not wait for that.
			pulse, _ := shm.PulseIn(d.pulse) // it was made to fit
			go d.watch(pulse, watchdog)
			return d.process, nil
		},
	})
	// Gone at once, it cannot be left behind by a host that is killed.
	defer func() { os.RemoveAll(socketDir) }()
	connection, err := d.plugin.Client()
	if err != nil {
		return err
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
	if dir := os.TempDir(); len(dir) < 56 || overTCP {
		return dir
	}
	return "/tmp"
}

func (d *Device) explainHandshake(path string, err error) error {
	if !d.process.running.Load() {
		return err
	}
	const versions = "%s speaks version %d of the device protocol and this Tenon speaks version %d: upgrade %s"
	switch version := d.process.version.Load(); {
	case version == nil:
	case *version > abi.ProtocolVersion:
		return fmt.Errorf(versions, path, *version, abi.ProtocolVersion, "Tenon")
	case *version < abi.ProtocolVersion:
		return fmt.Errorf(versions, path, *version, abi.ProtocolVersion, "the plugin")
	default:
		return fmt.Errorf("%s: %w", printable(err.Error()), d.lose())
	}
	if death := d.lose(); errors.Is(death, ErrKilled) {
		return death
	}
	// This is no ErrDied, since starting it again would do no good.
	return errors.New(path + " ended before its handshake: " + d.process.describeExit())
}
