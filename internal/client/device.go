// Package client is the host's end of the device protocol. It takes a [Launch] and gives a
// [Device]: one plugin process, with its attached memory, programs and streams. Packages
// supervisor and sandbox replace a Device that dies.
//
// Calls take no context. Abandoning one would leave the two sides disagreeing on
// what exists, so each runs until it is answered or the process is gone.
package client

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
	"github.com/tenon-runtime/tenon/internal/shm"
	"github.com/tenon-runtime/tenon/internal/storage"
)

const (
	// shutdownGrace is how long a plugin has to exit by itself.
	shutdownGrace = 2 * time.Second
	maxReply      = 64 << 20
)

// sendLimit is a variable so that a test need not wait it out.
var sendLimit = time.Minute

// Device is one plugin process. It is safe for concurrent use.
type Device struct {
	name    string
	process *process
	plugin  *plugin.Client
	rpc     devicepb.DeviceClient
	// life ends, with the cause, once the process has been reaped and so can no
	// longer touch shared memory.
	life context.Context
	end  context.CancelCauseFunc

	lastProgram atomic.Uint64
	keepsPacks  atomic.Bool
	memoryBytes atomic.Int64
	discards    discards

	// These are what the watchdog goes by.
	pulse          *shm.Segment
	opened, paced  atomic.Bool
	calls, answers atomic.Int64
	streams        sync.Map // the set of *Stream

	attaching sync.Mutex // a descriptor and its Attach call go as a pair
	link      shm.Link
	attached  sync.Map // the set of *shm.Segment
	detaching sync.Map // a channel for each ID whose Detach call is under way
}

func newDevice(name string, link shm.Link, pulse *shm.Segment, p *process) *Device {
	d := &Device{name: name, link: link, pulse: pulse, process: p}
	d.life, d.end = context.WithCancelCause(context.Background())
	return d
}

// intercept counts calls, and turns gRPC's errors into the device's own words.
func (d *Device) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if ctx != d.life { // one of go-plugin's own calls
		return invoke(ctx, method, request, reply, conn, options...)
	}
	d.calls.Add(1)
	err := invoke(ctx, method, request, reply, conn, append(options, grpc.MaxCallRecvMsgSize(maxReply))...)
	d.answers.Add(1)
	switch status.Code(err) {
	case codes.OK:
		return nil
	case codes.Unavailable, codes.Canceled:
		return d.lose()
	case codes.ResourceExhausted: // gRPC's own limits have this code too
		if message, ok := strings.CutPrefix(status.Convert(err).Message(), protocol.OutOfMemory); ok {
			return storage.DeviceLimit(printable(message))
		}
	}
	return errors.New(printable(status.Convert(err).Message()))
}

// lose ends a process that can no longer be reached, and says how it ended.
func (d *Device) lose() error {
	if !awaitEvent(d.life.Done()) { // one that is exiting keeps its own status
		d.process.killFor(hang("it could not be reached"))
		<-d.life.Done()
	}
	return d.Err()
}

// Err is nil while the process lives, and then says how it ended.
func (d *Device) Err() error { return context.Cause(d.life) }

// Done is closed when the process has been reaped.
func (d *Device) Done() <-chan struct{} { return d.life.Done() }

// PID is the process's ID.
func (d *Device) PID() int { return d.process.cmd.Process.Pid }

// Calls is the number of RPCs made so far.
func (d *Device) Calls() int64 { return d.calls.Load() }

// Describe asks the device what it is.
func (d *Device) Describe() (abi.Description, error) {
	reply, err := d.rpc.Describe(d.life, &devicepb.Empty{})
	d.paced.Store(reply.GetPaced())
	d.keepsPacks.Store(reply.GetKeepsPacks())
	d.memoryBytes.Store(int64(reportedSize(reply.GetMemoryBytes())))
	d.discards.wanted.Store(reply.GetPinsMemory())
	return abi.Description{
		Name: printable(reply.GetName()), Detail: printable(reply.GetDetail()),
		ScratchBytes: reportedSize(reply.GetScratchBytes()), Paced: reply.GetPaced(),
	}, err
}

// KeepsPacks reports whether the device, once described, keeps packed weights in the host's memory.
func (d *Device) KeepsPacks() bool { return d.keepsPacks.Load() }

// reportedSize keeps a plugin's figure from overflowing the host's sums.
func reportedSize(bytes uint64) int { return int(min(bytes, abi.MaxElements)) }

// Attach makes sure that the device has mapped a segment. It is detached when it closes.
func (d *Device) Attach(s *shm.Segment) error {
	if _, ok := d.attached.Load(s); ok {
		return nil
	}
	d.attaching.Lock()
	defer d.attaching.Unlock()
	if _, ok := d.attached.Load(s); ok {
		return nil
	}
	id := &devicepb.ID{Id: uint64(s.ID())}
	if done, ok := d.detaching.Load(id.Id); ok { // A weight that is read again has the ID that it had.
		<-done.(chan struct{})
	}
	if d.send(s) != nil {
		return d.lose()
	}
	if _, err := d.rpc.Attach(d.life, id); err != nil {
		return err
	}
	s.Watch(d, func() {
		d.attached.Delete(s)
		// This can run in a cleanup, which must not wait. If the call fails, the
		// process is gone, and its mappings with it.
		done := make(chan struct{})
		d.detaching.Store(id.Id, done)
		go func() {
			_, _ = d.rpc.Detach(d.life, id)
			d.detaching.Delete(id.Id)
			close(done)
		}()
	})
	d.attached.Store(s, nil) // only now, so that no job can pin a page whose discard would go unseen
	return nil
}

// send passes a segment ahead of the call that names it. It blocks only if the plugin
// has answered such calls without reading, which the watchdog cannot see.
func (d *Device) send(s *shm.Segment) error {
	defer time.AfterFunc(sendLimit, func() { d.process.killFor(hang("it stopped reading its segments")) }).Stop()
	return d.link.Send(binary.LittleEndian.AppendUint64(nil, uint64(s.ID())), s)
}

// Kill ends the process at once, and returns when it has been reaped.
func (d *Device) Kill() {
	if d.process.running.Load() {
		d.process.kill()
		<-d.life.Done()
	}
}

// Close ends the process, gently if it can, and frees what the host kept for it.
func (d *Device) Close() {
	// go-plugin's shutdown call has no deadline, so a frozen plugin would block it.
	force := time.AfterFunc(shutdownGrace, d.Kill)
	d.plugin.Kill()
	force.Stop()
	d.Kill()

	d.attaching.Lock()
	defer d.attaching.Unlock()
	if d.link.Close() == nil { // or else this is a second Close
		d.pulse.Close()
	}
	for s := range d.attached.Range {
		s.(*shm.Segment).Watch(d, nil)
	}
	d.attached.Clear()
}
