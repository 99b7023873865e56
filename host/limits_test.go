package host_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/machine"
	"github.com/tenon-runtime/tenon/plugins"
)

// The device "gated" holds each job for as long as the file of its option "gate"
// exists. It is deaf to cancellation, like a kernel that is already on its way.
func init() {
	testDevices["gated"] = func(s plugins.Settings) (plugins.Device, error) {
		d := newReferenceDevice(s)
		d.beforeJob = func(job *plugins.Job) error {
			for _, err := os.Stat(s.Options["gate"]); err == nil; _, err = os.Stat(s.Options["gate"]) {
				job.Monitor.Advance()
				time.Sleep(time.Millisecond)
			}
			return nil
		}
		return d, nil
	}
}

type gatedHost struct {
	*host.Host
	gate string
}

// openGated returns a host whose CPU device is the gated one, with the gate open.
func openGated(t *testing.T, limit host.Size, streams int) gatedHost {
	gate := filepath.Join(t.TempDir(), "gate")
	device := testDevice(t, "gated", "gate", gate)
	device.Streams = streams
	return gatedHost{openHost(t, host.Config{Limits: host.Limits{Memory: limit}, Devices: map[string]host.DeviceConfig{"cpu": device}}), gate}
}

func (h gatedHost) shut()                     { must(0, os.WriteFile(h.gate, nil, 0o600)) }
func (h gatedHost) reopen()                   { must(0, os.Remove(h.gate)) }
func (h gatedHost) streams() host.StreamStats { return h.Stats().Devices["cpu"].Streams }

const kib = 1 << 10

// squares takes n numbers through an n×n intermediate.
func squares() *graph.Graph {
	return mapping(func(_ *graph.Graph, x graph.Value) graph.Value { return x.MatMul(x.Transpose()).Sum(1) }, graph.Any, 1)
}

func TestARunThatCanNeverFitIsRefused(t *testing.T) {
	m := loadGraph(t, openGated(t, 100*kib, 0).Host, squares())
	_, err := m.Run(t.Context(), tensor.Map{"x": noise(0, 256, 1)})
	var limit *host.MemoryError
	wantError(t, err, "needs 257", "KiB", "limits.memory is 100 KiB")
	if !errors.As(err, &limit) || limit.Need < 257*kib || limit.Limit != 100*kib {
		t.Errorf("got %v, want a MemoryError with the need and the limit", err)
	}
	wantFloats(t, runModel(t, m, tensor.Map{"x": floats([]float32{1, 2}, 2, 1)})["y"], 3, 6)
}

func TestWhatIsLargerThanTheMachineIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere the OS refuses it")
	}
	for _, limit := range []host.Size{0, 1 << 50} {
		_, err := loadGraph(t, openGated(t, limit, 0).Host, squares()).Run(t.Context(), tensor.Map{"x": noise(0, 1<<22, 1)})
		wantError(t, err, "needs 64", "TiB", "the machine has")
	}
	_, err := tensor.Zeros(tensor.Float32, 1<<44)
	wantError(t, err, "needs 64", "TiB", "the machine has")
}

func TestThereIsALimitByDefault(t *testing.T) {
	h := openGated(t, 0, 0)
	_, err := loadGraph(t, h.Host, squares()).Run(t.Context(), tensor.Map{"x": noise(0, 1<<22, 1)})
	wantError(t, err, "limits.memory is", "by default")
	ram, _ := machine.Memory()
	if limit := h.Stats().MemoryLimit; limit < ram/2 || limit > ram-ram/5 {
		t.Errorf("the limit is %d bytes, of %d", limit, ram)
	}
	for text, want := range map[string]host.Size{"": 0, "[limits]": 0, "limits.memory = 0": 1 << 50} {
		if got := must(host.ParseConfig([]byte(text))).Limits.Memory; got != want {
			t.Errorf("%q gives %d, want %d", text, got, want)
		}
	}
}

func TestDecodingAPictureCountsAgainstTheLimit(t *testing.T) {
	g := graph.New()
	g.Output("y", g.Input("file", tensor.Uint8, graph.Any).Apply("ImageDecoder"))
	h := openHost(t, host.Config{Limits: host.Limits{Memory: 24 << 20}})
	m := loadGraph(t, h, g)
	decode := func(side int) error {
		var file bytes.Buffer
		must(0, png.Encode(&file, image.NewNRGBA64(image.Rect(0, 0, side, side))))
		out, err := m.Run(t.Context(), tensor.Map{"file": must(tensor.From(file.Bytes(), file.Len()))})
		out.Release()
		return err
	}
	must(0, decode(500))
	before := h.Stats().LimitedBytes
	// Its pixels take 6 MiB, and decoding them more than 22 MiB.
	if _, refused := errors.AsType[*host.MemoryError](decode(1450)); !refused {
		t.Error("a picture that takes more than the limit to decode was not refused")
	}
	must(0, decode(500))
	if after := h.Stats().LimitedBytes; after > before {
		t.Errorf("%d bytes were taken, and now %d are", before, after)
	}
}

func TestWeightsCountAgainstTheLimit(t *testing.T) {
	h := openGated(t, 4*kib, 0)
	_, err := h.Load(t.Context(), "m/lookup.onnx", host.FromFS(lookupFiles(1)))
	wantError(t, err, "weights needs 8 KiB", "limits.memory is 4 KiB")
	if taken := h.Stats().LimitedBytes; taken != 0 {
		t.Errorf("a failed load left %d bytes taken", taken)
	}
}

func TestConcurrentRunsWaitForRoom(t *testing.T) {
	const limit = 400 * kib // one arena of 256 KiB fits, and two do not
	h := openGated(t, limit, 8)
	m, in := loadGraph(t, h.Host, squares()), tensor.Map{"x": noise(0, 256, 1)}
	want := runModel(t, m, in).Tensor("y")
	h.shut()
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() {
			if out, err := m.Run(t.Context(), in); err != nil {
				t.Error(err)
			} else {
				wantClose(t, out.Tensor("y"), want)
			}
		})
	}
	eventually(t, "every run has a stream", func() bool { return h.streams().Lent == 6 })
	if taken := h.Stats().LimitedBytes; taken > limit {
		t.Errorf("%d bytes are taken, of %d", taken, limit)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := m.Run(ctx, in); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a run that waited past its deadline gave %v", err)
	}
	h.reopen()
	group.Wait()
	eventually(t, "idle arenas are given back", func() bool { return h.Stats().LimitedBytes < 100*kib })
}

func TestForgottenOutputsMakeRoomAndKeptOnesDoNot(t *testing.T) {
	m := loadGraph(t, openGated(t, 100*kib, 0).Host, doubling(graph.Any))
	in := tensor.Map{"x": noise(0, 15*kib)} // the output takes 60 KiB
	for range 3 {
		runModel(t, m, in)
	}
	kept := runModel(t, m, in)
	_, err := m.Run(t.Context(), in)
	wantError(t, err, "needs 60", "60 KiB of that is in use")
	kept.Release()
	runModel(t, m, in)
	runtime.KeepAlive(kept)
}

func TestACancelledRunKeepsItsBuffersUntilTheDeviceLetsGo(t *testing.T) {
	h := openGated(t, 1000*kib, 0)
	m, x := loadGraph(t, h.Host, doubling(graph.Any)), noise(0, kib)
	h.shut()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := m.Run(ctx, tensor.Map{"x": x})
		done <- err
	}()
	eventually(t, "the run has its output", func() bool { return h.Stats().LimitedBytes >= 4*kib })
	time.Sleep(20 * time.Millisecond) // most likely lets the device begin; the test holds either way
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want it cancelled", err)
	}
	// Had the output's block been freed, this would be given it, and then overwritten.
	bystander := must(tensor.Zeros(tensor.Float32, kib))
	h.reopen()
	eventually(t, "the run's stream and memory are gone", func() bool { return h.streams().Destroyed == 1 && h.Stats().LimitedBytes == 0 })
	wantFloats(t, bystander, make([]float32, kib)...)
	wantFloats(t, runModel(t, m, tensor.Map{"x": floats([]float32{2}, 1)})["y"], 4)
}

func TestLowPriorityRunsLeaveStreamsForOthers(t *testing.T) {
	h := openGated(t, 0, 4)
	m := loadGraph(t, h.Host, doubling(1))
	h.shut()
	var group sync.WaitGroup
	for _, c := range []struct {
		priority      host.Priority
		lent, waiting int
	}{{host.Low, 2, 1}, {host.Normal, 3, 3}, {host.High, 4, 5}} {
		for range 3 {
			group.Go(func() {
				out, err := m.Run(t.Context(), tensor.Map{"x": floats([]float32{1}, 1)}, host.WithPriority(c.priority))
				wantFloats(t, must(out, err)["y"], 2)
			})
		}
		eventually(t, c.priority.String()+" runs take their share", func() bool {
			s := h.streams()
			return s.Lent == c.lent && s.Waiting == c.waiting
		})
	}
	h.reopen()
	group.Wait()
	if s := h.streams(); s.Waits != 5 || s.Waited <= 0 || s.Lent != 0 || s.Idle > 4 {
		t.Errorf("got %+v, want 5 waits and at most 4 streams", s)
	}
}

func TestClosingTheHostEndsItsRuns(t *testing.T) {
	h := openGated(t, 0, 1)
	m := loadGraph(t, h.Host, doubling(1))
	h.shut()
	errs := make(chan error)
	for range 2 {
		go func() {
			_, err := m.Run(t.Context(), tensor.Map{"x": noise(0, 1)})
			errs <- err
		}()
	}
	eventually(t, "one runs and one waits", func() bool { return h.streams().Opened == 1 && h.streams().Waiting == 1 })
	h.Close()
	for range 2 {
		if err := <-errs; !errors.Is(err, host.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
}
