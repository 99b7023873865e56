package cuda

import (
	"cmp"
	"errors"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/cublas"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/plugins"
)

// spinTime is how long a wait polls before it sleeps. Waking costs tens of microseconds, which
// only a short job would notice.
const spinTime = time.Millisecond

// stream is a CUDA stream. It is idle between jobs, so its memory can then be freed or moved.
type stream struct {
	device *device
	api    *driver.API
	queue  driver.Stream
	// marks are recorded by turns, so that one can be awaited while the GPU works towards the other.
	marks [2]driver.Event

	// The host lays out the arena. The workspace has what a schedule needs besides.
	arena, workspace block
	// Kernels write to fault directly, so checking it costs no copy.
	fault        pinned
	faultAddress driver.Address

	schedules map[scheduleKey]*schedule
	shapes    []int64
	clock     int

	transfers  transfers
	multiplier cublas.Multiplier
	stopwatch  stopwatch
	keepalive  keepalive
}

// OpenStream makes the context current for good, since the stream has this thread to itself.
func (d *device) OpenStream(priority abi.Priority) (plugins.Stream, error) {
	s := &stream{
		device: d, api: d.api, schedules: map[scheduleKey]*schedule{},
		transfers: transfers{device: d}, multiplier: cublas.Multiplier{Library: d.library}, stopwatch: stopwatch{api: d.api},
	}
	if err := s.open(priority); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *stream) open(priority abi.Priority) error {
	var least, greatest int32
	if err := cmp.Or(s.api.ContextSetCurrent(s.device.context), s.api.ContextPriorities(&least, &greatest)); err != nil {
		return err
	}
	// CUDA's default is its least, so Normal must sit above that for Low to mean anything.
	urgency := map[abi.Priority]int32{abi.Low: least, abi.Normal: (least + greatest) / 2, abi.High: greatest}[priority]
	err := cmp.Or(
		s.api.StreamCreate(&s.queue, driver.StreamNonBlocking, urgency),
		s.api.EventCreate(&s.marks[0], driver.EventBlocking|driver.EventUntimed),
		s.api.EventCreate(&s.marks[1], driver.EventBlocking|driver.EventUntimed),
		s.fault.reserve(s.api, 4, driver.HostMapped))
	if err != nil {
		return err
	}
	return s.api.HostAddress(&s.faultAddress, pointerTo(s.fault), 0)
}

func (s *stream) Run(job *plugins.Job) error {
	s.keepalive.begin(job.Monitor.Advance)
	defer s.keepalive.end()
	work, err := s.scheduleFor(job.Program.(*program), job.Binding)
	if err != nil {
		return err
	}
	s.device.pins.count(job.Discards)
	defer s.transfers.release()
	if err := s.transfers.plan(job, work.mirrors); err != nil {
		return err
	}
	fault := &abi.Elements[int32](s.fault)[0]
	*fault = 0

	if err := s.execute(job, work); err != nil {
		// What was queued must end before the host reuses the buffers.
		return cmp.Or(s.api.StreamWait(s.queue), err)
	}
	if *fault != 0 {
		return kernels.FaultOf(job.Binding.Calls[*fault-1].Node)
	}
	s.transfers.deliver()
	return s.stopwatch.read(job.Timings, work.launches)
}

// execute queues the uploads, the kernels and the downloads, and then waits once.
func (s *stream) execute(job *plugins.Job, work *schedule) error {
	if err := s.stopwatch.start(job.Timings, s.queue); err != nil {
		return err
	}
	if err := s.transfers.queueUploads(s.queue); err != nil {
		return err
	}
	if err := s.compute(job, work); err != nil {
		return err
	}
	if err := s.transfers.queueDownloads(s.queue); err != nil {
		return err
	}
	if err := s.api.EventRecord(s.marks[0], s.queue); err != nil {
		return err
	}
	return s.await(s.marks[0])
}

func (s *stream) await(mark driver.Event) error {
	for start := time.Now(); time.Since(start) < spinTime; {
		if err := s.api.EventQuery(mark); driver.StatusOf(err) != driver.NotReady {
			return err
		}
	}
	return s.api.EventWait(mark)
}

func (s *stream) Trim() {
	s.forget()
	s.arena.free(&s.device.memory)
	s.workspace.free(&s.device.memory)
	s.transfers.staging.free(s.api)
	s.multiplier.Forget()
	warn(s.device.pins.dropIdle())
}

func (s *stream) Close() error {
	s.Trim()
	s.fault.free(s.api)
	var err error
	for _, event := range append(s.marks[:], s.stopwatch.events...) {
		if event != 0 {
			err = errors.Join(err, s.api.EventDestroy(event))
		}
	}
	if s.queue != 0 {
		err = errors.Join(err, s.api.StreamDestroy(s.queue))
	}
	return err
}
