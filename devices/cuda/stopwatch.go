package cuda

import (
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
)

// stopwatch times a job on the GPU's own clock, with one event at its start and one on either
// side of each launch. Its methods do nothing for a job that has no timings to fill.
type stopwatch struct {
	api    *driver.API
	events []driver.Event
	used   int
}

func (w *stopwatch) start(timings []abi.Timing, stream driver.Stream) error {
	w.used = 0
	return w.mark(timings, stream)
}

func (w *stopwatch) mark(timings []abi.Timing, stream driver.Stream) error {
	if timings == nil {
		return nil
	}
	if w.used == len(w.events) {
		var event driver.Event
		if err := w.api.EventCreate(&event, 0); err != nil {
			return err
		}
		w.events = append(w.events, event)
	}
	w.used++
	return w.api.EventRecord(w.events[w.used-1], stream)
}

// read gives each node the time from before its first launch to after its last.
func (w *stopwatch) read(timings []abi.Timing, launches []kernels.Launch) error {
	if timings == nil {
		return nil
	}
	since := make([]time.Duration, w.used-1)
	for i := range since {
		var milliseconds float32
		if err := w.api.EventElapsed(&milliseconds, w.events[0], w.events[i+1]); err != nil {
			return err
		}
		since[i] = time.Duration(float64(milliseconds) * float64(time.Millisecond))
	}
	for i, launch := range launches {
		if i == 0 || launches[i-1].Node != launch.Node {
			timings[launch.Node].Start = since[2*i]
		}
		timings[launch.Node].End = since[2*i+1]
	}
	return nil
}
