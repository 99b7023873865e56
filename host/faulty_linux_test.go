package host_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/plugins"
)

const (
	// poison is an input that crashes a faulty device every time.
	poison = 666
	// longerThanPatience is well over the time for which the watchdog waits.
	longerThanPatience = 3500 * time.Millisecond
)

// faults are what a faulty device can do. advance reports progress.
var faults = map[string]func(d *faultyDevice, advance func()) error{
	"crash":  func(*faultyDevice, func()) error { panic("the driver is on fire") },
	"kill":   func(*faultyDevice, func()) error { return signalSelf(syscall.SIGKILL) },
	"stop":   func(*faultyDevice, func()) error { return signalSelf(syscall.SIGSTOP) },
	"block":  func(*faultyDevice, func()) error { select {} },
	"spin":   func(*faultyDevice, func()) error { return repeatFor(time.Hour, func() {}) },
	"refuse": func(*faultyDevice, func()) error { return errors.New("no driver is installed") },
	"compute": func(*faultyDevice, func()) error {
		return repeatFor(longerThanPatience, func() {})
	},
	"wait": func(_ *faultyDevice, advance func()) error {
		return repeatFor(longerThanPatience, func() {
			advance()
			time.Sleep(20 * time.Millisecond)
		})
	},
}

func signalSelf(signal syscall.Signal) error {
	_ = syscall.Kill(os.Getpid(), signal)
	select {} // the signal may reach another thread first
}

func repeatFor(duration time.Duration, f func()) error {
	for start := time.Now(); time.Since(start) < duration; {
		f()
	}
	return nil
}

// faultyDevice is a reference device that looks in a folder, at each place in its life,
// for a file that says what fault to have there.
type faultyDevice struct {
	*referenceDevice
	settings plugins.Settings
	segments sync.Map // the memory of each abi.SegmentID
}

func init() {
	testDevices["faulty"] = func(s plugins.Settings) (plugins.Device, error) {
		d := &faultyDevice{referenceDevice: newReferenceDevice(s), settings: s}
		d.beforeJob = func(job *plugins.Job) error {
			for _, buffer := range job.Binding.Buffers {
				if len(buffer.Data) == 4 && abi.Elements[float32](buffer.Data)[0] == poison {
					panic("poisoned")
				}
			}
			return d.reach("run", job.Monitor.Advance)
		}
		return d, d.reach("open", s.Advance)
	}
}

func (d *faultyDevice) reach(place string, advance func()) error {
	armed, _ := filepath.Glob(filepath.Join(d.settings.Options["folder"], place+".*"))
	for _, file := range armed {
		if parts := strings.Split(filepath.Base(file), "."); parts[2] == "always" || os.Remove(file) == nil {
			return faults[parts[1]](d, advance)
		}
	}
	return nil
}

func (d *faultyDevice) Describe() abi.Description {
	_ = d.reach("describe", d.settings.Advance)
	scratch, _ := strconv.Atoi(d.settings.Options["scratch"])
	return abi.Description{Name: "faulty", ScratchBytes: scratch, Paced: d.settings.Options["paced"] != ""}
}

func (d *faultyDevice) Supports(node *abi.Node) error {
	return errors.Join(d.reach("supports", d.settings.Advance), d.referenceDevice.Supports(node))
}

func (d *faultyDevice) Attach(id abi.SegmentID, memory []byte) error {
	d.segments.Store(id, memory)
	return d.reach("attach", d.settings.Advance)
}

func (d *faultyDevice) Detach(id abi.SegmentID) { d.segments.Delete(id) }

func (d *faultyDevice) Prepare(*abi.Program) (plugins.Program, error) {
	return referenceProgram{}, d.reach("prepare", d.settings.Advance)
}

func (d *faultyDevice) OpenStream(abi.Priority) (plugins.Stream, error) {
	return &faultyStream{referenceStream{device: d.referenceDevice}, d}, d.reach("stream", d.settings.Advance)
}

type faultyStream struct {
	referenceStream
	faulty *faultyDevice
}

func (s *faultyStream) Trim() {
	_ = s.faulty.reach("trim", func() {})
	s.referenceStream.Trim()
}

// faultRig is a host with the faulty device "faulty".
type faultRig struct {
	*testing.T
	host   *host.Host
	folder string
}

func newFaultRig(t *testing.T, options ...string) *faultRig {
	folder := t.TempDir()
	device := testDevice(t, "faulty", append(options, "folder", folder)...)
	config := host.Config{Devices: map[string]host.DeviceConfig{"faulty": device}, Limits: host.Limits{Memory: 1 << 30}}
	return &faultRig{t, openHost(t, config), folder}
}

// arm has a fault happen once at a place.
func (r *faultRig) arm(place, fault string) {
	must(os.CreateTemp(r.folder, place+"."+fault+".*")).Close()
}

// armForGood has a fault happen at a place every time, until it is mended.
func (r *faultRig) armForGood(place, fault string) (mend func()) {
	file := must(os.Create(filepath.Join(r.folder, place+"."+fault+".always")))
	file.Close()
	return func() { os.Remove(file.Name()) }
}

func (r *faultRig) sprung() bool            { return len(must(os.ReadDir(r.folder))) == 0 }
func (r *faultRig) stats() host.DeviceStats { return r.host.Stats().Devices["faulty"] }

// spreading returns a model that has weights and needs an arena. Its y is x times 1 to 100.
func spreading() *graph.Graph {
	factors := make([]float32, 100)
	for i := range factors {
		factors[i] = float32(i + 1)
	}
	return mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		return x.MatMul(g.Constant(floats([]float32{1}, 1, 1))).MatMul(g.Constant(floats(factors, 1, 100)))
	}, 1, 1)
}

func (r *faultRig) load() *host.Model {
	return loadGraph(r, r.host, spreading(), host.OnDevice("faulty"))
}

// spread runs the model of spreading, and fails if the answer is wrong.
func spread(t testing.TB, m *host.Model, x float32) error {
	outputs, err := m.Run(t.Context(), tensor.Map{"x": floats([]float32{x}, 1, 1)})
	if err != nil {
		return err
	}
	for i, y := range must(tensor.Read[float32](outputs["y"])) {
		if y != x*float32(i+1) {
			return fmt.Errorf("element %d is %g for x = %g", i, y, x)
		}
	}
	return nil
}

func (r *faultRig) wantAnswer(m *host.Model) {
	r.Helper()
	if err := spread(r, m, 3); err != nil {
		r.Error(err)
	}
}

func (r *faultRig) wantRestarts(n int, cause string) {
	r.Helper()
	if s := r.stats(); s.Restarts != n || !strings.Contains(s.LastFailure, cause) || s.Unhealthy {
		r.Errorf("got %+v, want a healthy device with %d restarts, the last for %q", s, n, cause)
	}
}

// sideBySide runs subtests all at once. They mostly wait, and t.Parallel would run only
// as many as there are cores.
func sideBySide(t *testing.T) (run func(name string, test func(*testing.T)), wait func()) {
	t.Parallel()
	var running sync.WaitGroup
	return func(name string, test func(*testing.T)) { running.Go(func() { t.Run(name, test) }) }, running.Wait
}
