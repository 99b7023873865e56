//go:build unix

package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// liar is a plugin whose replies make no sense.
type liar struct {
	devicepb.UnimplementedDeviceServer
	link shm.Link
}

// Open starts the heartbeat, without which a slow test would lose its plugin.
func (l liar) Open(context.Context, *devicepb.Settings) (*devicepb.Empty, error) {
	_, parcel, err := l.link.Receive(make([]byte, 8))
	if err != nil {
		return nil, err
	}
	segment, err := shm.Adopt(parcel)
	if err != nil {
		return nil, err
	}
	go func() {
		defer segment.Close()
		for pulse, _ := shm.PulseIn(segment); ; time.Sleep(protocol.BeatInterval) {
			pulse.Beats.Add(1)
		}
	}()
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

// Attach never reads the segment that goes with the call.
func (liar) Attach(context.Context, *devicepb.ID) (*devicepb.Empty, error) {
	return &devicepb.Empty{}, nil
}

func TestMain(m *testing.M) {
	if os.Getenv(protocol.Handshake.MagicCookieKey) != "" {
		link, _ := shm.InheritedLink() // or else Open fails
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: protocol.Handshake, Plugins: protocol.Plugins(liar{link: link}),
			GRPCServer: plugin.DefaultGRPCServer, Logger: hclog.NewNullLogger(),
		})
		return
	}
	os.Exit(m.Run())
}

// startScript starts a shell script, in which $1 is the liar.
func startScript(t *testing.T, script string, log io.Writer) (*Device, error) {
	self, _ := os.Executable()
	path, text := filepath.Join(t.TempDir(), "plugin"), []byte("#!/bin/sh\n"+script)
	if err := os.WriteFile(path, text, 0o700); err != nil {
		t.Fatal(err)
	}
	launch, err := Executable(path, []string{self})
	if err != nil {
		t.Fatal(err)
	}
	launch.Name, launch.Logger, launch.Watchdog = "mine", slog.New(slog.NewTextHandler(log, nil)), true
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
		_, err := startScript(t, c.script, io.Discard)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrDied) != c.died || errors.Is(err, ErrKilled) != c.died {
			t.Errorf("%s: got %v, want %q", c.script, err, c.want)
		}
	}
}

// slowLog stalls at its first line, as a host does on a busy machine.
type slowLog struct{ first sync.Once }

func (l *slowLog) Write(line []byte) (int, error) {
	l.first.Do(func() { time.Sleep(tick) })
	return len(line), nil
}

func TestLastWordsWaitForASlowHost(t *testing.T) {
	// The zeros are more than one read takes, and the grandchild would keep the pipe open.
	_, err := startScript(t, `sleep 60 & printf 'first\n%040000d\nlast words' 0; exit 3`, &slowLog{})
	if err == nil || !strings.Contains(err.Error(), "exit status 3") || !strings.HasSuffix(err.Error(), "last words") {
		t.Errorf("got %.200v", err)
	}
}

func TestADaemonThatKeepsThePipeDoesNotHideADeath(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	// The substitution returns once the daemon has left the group. It ends with the pipe.
	_, err := startScript(t, `: $(setsid sh -c 'exec >&-; while echo >&2; do sleep 1; done' &); exit 3`, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("got %v", err)
	}
}

func TestAPluginThatStopsReadingSegmentsIsKilled(t *testing.T) {
	d, err := startScript(t, `exec "$1"`, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer func(limit time.Duration) { sendLimit = limit }(sendLimit)
	sendLimit = tick
	for err == nil { // until the socket is full
		var segment *shm.Segment
		if segment, err = shm.New(1); err == nil {
			err = d.Attach(segment)
			segment.Close()
		}
	}
	if !errors.Is(err, ErrDied) || errors.Is(err, ErrKilled) || !strings.Contains(err.Error(), "stopped reading its segments") {
		t.Errorf("got %v", err)
	}
}

func TestRepliesAreNotTrusted(t *testing.T) {
	d, err := startScript(t, `echo a line; printf 'and half a line'; exec "$1"`, io.Discard)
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
