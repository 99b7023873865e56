//go:build unix

package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// liar is a plugin whose replies make no sense.
type liar struct {
	devicepb.UnimplementedDeviceServer
}

func (liar) Open(context.Context, *devicepb.Settings) (*devicepb.Empty, error) {
	return &devicepb.Empty{}, nil
}

func (liar) Describe(context.Context, *devicepb.Empty) (*devicepb.Description, error) {
	return &devicepb.Description{Detail: strings.Repeat("\x1b[2J", 1<<20), ScratchBytes: math.MaxUint64}, nil
}

func (liar) Supports(context.Context, *devicepb.Program) (*devicepb.Verdicts, error) {
	return &devicepb.Verdicts{}, nil
}

func (liar) Prepare(context.Context, *devicepb.Program) (*devicepb.Prepared, error) {
	return &devicepb.Prepared{HostBytes: 1 << 63}, nil
}

func TestMain(m *testing.M) {
	if os.Getenv(protocol.Handshake.MagicCookieKey) != "" {
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: protocol.Handshake, Plugins: protocol.Plugins(liar{}),
			GRPCServer: plugin.DefaultGRPCServer, Logger: hclog.NewNullLogger(),
		})
		return
	}
	os.Exit(m.Run())
}

// startScript starts a shell script, in which $1 is the liar.
func startScript(t *testing.T, script string) (*Device, error) {
	self, _ := os.Executable()
	path, text := filepath.Join(t.TempDir(), "plugin"), []byte("#!/bin/sh\n"+script)
	if err := os.WriteFile(path, text, 0o700); err != nil {
		t.Fatal(err)
	}
	launch, err := Executable(path, []string{self})
	if err != nil {
		t.Fatal(err)
	}
	launch.Name, launch.Logger, launch.Watchdog = "mine", slog.New(slog.DiscardHandler), true
	launch.SHA256 = fmt.Sprintf("%x", sha256.Sum256(text))
	d, err := Start(t.Context(), launch)
	if err == nil {
		t.Cleanup(d.Close)
	}
	return d, err
}

func TestAFailedStartSaysWhy(t *testing.T) {
	for _, c := range []struct {
		script, want string
		died         bool
	}{
		{"echo '1|2|unix|/none|grpc'; sleep 60", "speaks version 2 of the device protocol and this Tenon speaks version 1: upgrade Tenon", false},
		{"echo '1|0|unix|/none|grpc'; sleep 60", "upgrade the plugin", false},
		{"echo no libfoo.so >&2; exit 127", "ended before its handshake: exit status 127; it said:\n  no libfoo.so", false},
		{"kill -KILL $$", "signal: killed", true},
		{"kill -STOP $$", "it was stopped", true},
	} {
		_, err := startScript(t, c.script)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrDied) != c.died || errors.Is(err, ErrKilled) != c.died {
			t.Errorf("%s: got %v, want %q", c.script, err, c.want)
		}
	}
}

func TestRepliesAreNotTrusted(t *testing.T) {
	d, err := startScript(t, `echo a line; printf 'and half a line'; exec "$1"`)
	if err != nil {
		t.Fatal(err)
	}
	description, err := d.Describe()
	if err != nil || description.ScratchBytes != abi.MaxElements || len(description.Detail) > 3*maxTextLength || strings.Contains(description.Detail, "\x1b") {
		t.Errorf("got %d bytes of scratch and %d of detail, %v", description.ScratchBytes, len(description.Detail), err)
	}
	if refusals, err := d.Refusals([]abi.Node{{Primitive: abi.Copy{}}}); err == nil {
		t.Errorf("took %q for an answer about one node", refusals)
	}
	if program, err := d.Prepare(&abi.Program{}); err != nil || program.HostBytes != abi.MaxElements {
		t.Errorf("got %+v, %v", program, err)
	}
}
