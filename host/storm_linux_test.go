package host_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/tensor"
	"github.com/tenon-runtime/tenon/internal/client"
)

// BenchmarkFaults kills and freezes the CPU device while 8 goroutines run MiniLM. It
// fails if a request fails or is wrong, or if anything leaks.
func BenchmarkFaults(b *testing.B) {
	path := benchModel(b, "minilm")
	for _, length := range []int{16, 128} {
		b.Run(fmt.Sprintf("tokens=%d", length), func(b *testing.B) {
			for b.Loop() {
				s := storm{kills: 200, stops: 20, calm: 100 * time.Millisecond, inputs: func(i int) tensor.Map { return tokens(1, length-i) }}
				for signal, delays := range s.blow(b, func(h *host.Host) *host.Model { return must(h.Load(b.Context(), path)) }) {
					name := map[syscall.Signal]string{syscall.SIGKILL: "kill", syscall.SIGSTOP: "freeze"}[signal]
					slices.Sort(delays)
					b.ReportMetric(delays[len(delays)/2].Seconds()*1000, name+"-median-ms")
					b.ReportMetric(slices.Max(delays).Seconds()*1000, name+"-max-ms")
				}
			}
		})
	}
}

func TestAStormOfSignalsLosesNothing(t *testing.T) {
	model := mapping(func(g *graph.Graph, x graph.Value) graph.Value {
		return x.MatMul(g.Constant(noise(1, 256, 256))).MatMul(g.Constant(noise(2, 256, 256)))
	}, -1, 256)
	s := storm{kills: 20, stops: 1, calm: 10 * time.Millisecond, inputs: func(i int) tensor.Map { return tensor.Map{"x": noise(i, 8+i, 256)} }}
	s.blow(t, func(h *host.Host) *host.Model { return loadGraph(t, h, model) })
}

// storm sends signals to the CPU device while 8 goroutines run a model.
type storm struct {
	kills, stops int
	// calm is the longest pause between an answer and the next signal.
	calm   time.Duration
	inputs func(goroutine int) tensor.Map
}

// blow returns the time from each signal to the next answer from a new process.
func (s storm) blow(t testing.TB, load func(*host.Host) *host.Model) map[syscall.Signal][]time.Duration {
	h := openHost(t, host.Config{})
	m := load(h)
	inputs, answers := make([]tensor.Map, 8), make([]tensor.Map, 8)
	for i := range inputs {
		inputs[i] = s.inputs(i)
		answers[i] = runModel(t, m, inputs[i])
	}
	before := holdings()

	var answeredBy atomic.Int64 // the restarts there had been at the latest answer
	var over atomic.Bool
	var running sync.WaitGroup
	stop := func() {
		over.Store(true)
		running.Wait()
	}
	defer stop()
	for i := range inputs {
		running.Go(func() {
			for !over.Load() {
				outputs, err := m.Run(t.Context(), inputs[i])
				if err != nil {
					t.Error(err)
					return
				}
				answeredBy.Store(int64(h.Stats().Devices["cpu"].Restarts))
				for name, output := range outputs {
					wantClose(t, output.(*tensor.Tensor), answers[i][name].(*tensor.Tensor))
					output.(*tensor.Tensor).Release()
				}
			}
		})
	}
	signals := slices.Concat(slices.Repeat([]syscall.Signal{syscall.SIGKILL}, s.kills), slices.Repeat([]syscall.Signal{syscall.SIGSTOP}, s.stops))
	random := rand.New(rand.NewPCG(1, 0))
	random.Shuffle(len(signals), func(i, j int) { signals[i], signals[j] = signals[j], signals[i] })
	delays := map[syscall.Signal][]time.Duration{}
	for _, signal := range signals {
		time.Sleep(time.Duration(random.Int64N(int64(s.calm))))
		device, sent := h.Stats().Devices["cpu"], time.Now()
		if device.PID == 0 {
			t.Fatalf("the device died with no signal: %+v", device)
		}
		must(0, syscall.Kill(device.PID, signal))
		eventually(t, "the next answer", func() bool { return answeredBy.Load() > int64(device.Restarts) })
		delays[signal] = append(delays[signal], time.Since(sent))
	}
	stop()
	if restarts := h.Stats().Devices["cpu"].Restarts; restarts != len(signals) {
		t.Errorf("%d signals made %d restarts", len(signals), restarts)
	}
	wantNoLeak(t, before, h.Stats().Devices["cpu"].Streams.Idle)
	runtime.KeepAlive(answers)
	return delays
}

// portable is whether the build has the tag tenon_portable, and so the files of macOS.
var portable = client.Self != "/proc/self/exe"

// held counts what this process holds.
type held struct{ children, descriptors, mappings, goroutines int }

func holdings() held {
	return held{
		children:    len(childrenOf(os.Getpid())),
		descriptors: len(must(os.ReadDir("/proc/self/fd"))),
		mappings:    strings.Count(string(must(os.ReadFile("/proc/self/maps"))), "/memfd:"),
		goroutines:  runtime.NumGoroutine(),
	}
}

// wantNoLeak allows for the rings of idle streams, of which there was one before.
func wantNoLeak(t testing.TB, before held, rings int) {
	perRing := 1
	if portable {
		perRing = 4 // its memory is opened twice, and it has a pair of sockets
	}
	var after held
	defer func() { t.Logf("held %+v before, and %+v after with %d streams", before, after, rings) }()
	eventually(t, "all is given back", func() bool {
		runtime.GC()
		after = holdings()
		return after.children <= before.children && after.goroutines <= before.goroutines &&
			after.descriptors <= before.descriptors+perRing*(rings-1) && after.mappings < before.mappings+rings
	})
}

// childrenOf includes those that have died and are not reaped.
func childrenOf(parent int) (pids []int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/status")) {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent)) {
			pids = append(pids, must(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return pids
}
