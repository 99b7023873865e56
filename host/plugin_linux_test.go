package host_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/plugins"
)

func init() {
	testDevices[""] = testDevices["reference"] // one that is found on PATH has no options
	testDevices["talkative"] = func(s plugins.Settings) (plugins.Device, error) {
		slog.Debug("opening", "args", strings.Join(os.Args[1:], "+"), "threads", s.Threads)
		slog.Warn("found", slog.Group("env", "given", os.Getenv("GIVEN"), "token", os.Getenv("HF_TOKEN"), "gpus", os.Getenv("CUDA_VISIBLE_DEVICES")))
		fmt.Println("plain words")
		return newReferenceDevice(s), nil
	}
}

type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func TestAPluginGetsItsSettingsAndLogsToTheHost(t *testing.T) {
	t.Setenv("HF_TOKEN", "secret")
	t.Setenv("CUDA_VISIBLE_DEVICES", "1")
	device, log := testDevice(t, "talkative"), &logBook{}
	device.Args, device.Env, device.Threads = []string{"a", "b"}, map[string]string{"GIVEN": "yes", "CUDA_VISIBLE_DEVICES": "2"}, 3
	h := openHost(t, host.Config{
		Devices: map[string]host.DeviceConfig{"mine": device},
		Logger:  slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	must(0, h.StartDevice(t.Context(), "mine"))
	h.Close()
	for _, want := range []string{
		"level=DEBUG msg=opening device=mine args=a+b threads=3\n",
		`level=WARN msg=found device=mine env.given=yes env.gpus=2 env.token=""` + "\n",
		`level=INFO msg="plugin output" device=mine line="plain words"` + "\n",
	} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, log)
		}
	}
}

func TestADeviceWithNoEntryIsFoundOnPath(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("PATH", folder)
	must(0, os.Symlink(must(os.Executable()), filepath.Join(folder, "tenon-device-mine")))
	h := openHost(t, host.Config{})
	must(0, spread(t, loadGraph(t, h, spreading(), host.OnDevice("mine")), 2))
	if devices := h.Stats().Devices; devices["mine"].PID == 0 || devices["cpu"].PID != 0 {
		t.Errorf("the model ran on %+v", devices)
	}
	for _, name := range []string{"theirs", "x/../tenon-device-mine"} {
		_, err := h.LoadGraph(t.Context(), spreading(), host.OnDevice(name))
		wantError(t, err, fmt.Sprintf("%q is not on PATH", "tenon-device-"+name))
	}
	must(0, os.Symlink(must(os.Executable()), filepath.Join(folder, "tenon-device-unused")))
	for _, name := range []string{"gpu", "cuda:0"} {
		_, err := h.LoadGraph(t.Context(), spreading(), host.OnDevice(name))
		wantError(t, err, `only ["cpu" "mine" "unused"]`, "the device is cuda")
	}
}

func TestTheChecksumHoldsAtEveryStart(t *testing.T) {
	image := must(os.ReadFile(must(os.Executable())))
	device := host.DeviceConfig{Plugin: filepath.Join(t.TempDir(), "plugin"), SHA256: fmt.Sprintf("%X", sha256.Sum256(image))}
	must(0, os.WriteFile(device.Plugin, image, 0o700))
	h := openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"mine": device}})
	m := loadGraph(t, h, spreading(), host.OnDevice("mine"))
	kill := func() {
		pid := h.Stats().Devices["mine"].PID
		if pid == 0 {
			t.Fatal("the device is not running")
		}
		must(0, syscall.Kill(pid, syscall.SIGKILL))
		eventually(t, "the host notices", func() bool { return h.Stats().Devices["mine"].PID != pid })
	}
	kill()
	must(0, spread(t, m, 1))

	// The file can be written only because what runs is a copy.
	must(0, os.WriteFile(device.Plugin, []byte("#!/bin/sh\n"), 0o700))
	kill()
	wantError(t, spread(t, m, 1), "has the sha256", "the config expects "+device.SHA256)
}

func TestMistakesInADeviceEntry(t *testing.T) {
	for want, device := range map[string]host.DeviceConfig{
		"64 hexadecimal digits":  {Plugin: "p", SHA256: "abc"},
		"but no plugin":          {Args: []string{"-v"}},
		"the name of a variable": {Env: map[string]string{"A=B": "C"}},
	} {
		_, err := host.Open(t.Context(), host.Config{Devices: map[string]host.DeviceConfig{"mine": device}})
		wantError(t, err, `device "mine"`, want)
	}
	h := openHost(t, host.Config{Devices: map[string]host.DeviceConfig{"mine": {Plugin: "no-such-plugin"}}})
	_, err := h.LoadGraph(t.Context(), spreading(), host.OnDevice("mine"))
	wantError(t, err, "device mine cannot start", "no-such-plugin")
}
