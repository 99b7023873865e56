package cuda

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/plugins"
)

const (
	// capturedRun is the run of a schedule that makes its graph. The first would waste one on each
	// shape that never comes again, and has cuBLASLt load its kernels outside any capture.
	capturedRun = 2
	// strideWaves is how much work goes between two looks at cancellation, in blocks for each
	// multiprocessor. Queued work cannot be taken back, so at most two strides are queued at a time.
	strideWaves = 8
)

// compute queues a schedule's launches, as one graph if it has run before.
func (s *stream) compute(job *plugins.Job, work *schedule) error {
	if job.Timings != nil {
		return s.launchEach(job, work)
	}
	if s.device.options.graphs && !work.captured && work.runs >= capturedRun && len(work.launches) > 1 {
		work.captured = true
		if err := s.capture(work); err != nil {
			slog.Warn("a graph cannot be captured, so its kernels are launched one by one", "error", err)
		}
	}
	if work.graph != 0 {
		return s.api.GraphLaunch(work.graph, s.queue)
	}
	return s.launchEach(job, work)
}

func (s *stream) launchEach(job *plugins.Job, work *schedule) error {
	blocks, strides := 0, 0
	for i := range work.launches {
		if blocks >= strideWaves*s.device.processors {
			blocks, strides = 0, strides+1
			if err := s.keepPace(job, strides); err != nil {
				return err
			}
		}
		launch := &work.launches[i]
		blocks += launch.Blocks
		err := cmp.Or(s.stopwatch.mark(job.Timings, s.queue), s.launch(launch, work), s.stopwatch.mark(job.Timings, s.queue))
		if err != nil {
			return fmt.Errorf("%s: %w", job.Binding.Calls[launch.Node].Node.Label, err)
		}
	}
	return nil
}

// keepPace marks the end of a stride, and waits for the end of the one before.
func (s *stream) keepPace(job *plugins.Job, strides int) error {
	err := s.api.EventRecord(s.marks[strides%2], s.queue)
	if err == nil && strides > 1 {
		err = s.await(s.marks[(strides-1)%2])
	}
	if err == nil && job.Monitor.Cancelled() {
		return plugins.ErrCancelled
	}
	s.keepalive.begin(job.Monitor.Advance)
	return err
}

func (s *stream) launch(l *kernels.Launch, work *schedule) error {
	if l.Product != nil {
		if s.multiplier.Multiply(l.Product, work.libraryWorkspace, s.queue) {
			return s.launchAll(l.Then, work)
		}
		return s.launchAll(l.Instead, work)
	}
	// The driver wants a list of pointers to arguments, and each kernel has one.
	return s.api.Launch(s.device.modules.kernels[l.Kernel], uint32(l.Blocks), 1, 1, uint32(l.Threads), 1, 1, 0, s.queue, &l.Arguments, nil)
}

func (s *stream) launchAll(launches []kernels.Launch, work *schedule) (err error) {
	for i := 0; i < len(launches) && err == nil; i++ {
		err = s.launch(&launches[i], work)
	}
	return err
}

// capture makes a schedule's graph, and runs nothing. The capture is local to this thread, so the
// other streams may allocate meanwhile.
func (s *stream) capture(work *schedule) error {
	if err := s.api.CaptureBegin(s.queue, driver.CaptureThreadLocal); err != nil {
		return err
	}
	err := s.launchAll(work.launches, work)
	var graph driver.Graph
	var ready driver.GraphExec
	if err = cmp.Or(err, s.api.CaptureEnd(s.queue, &graph)); err == nil {
		err = s.api.GraphInstantiate(&ready, graph, 0)
	}
	if graph != 0 {
		warn(s.api.GraphDestroy(graph))
	}
	if err == nil {
		work.graph = ready
	}
	return err
}
