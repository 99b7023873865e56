// Package ops is the sandbox in which a custom op runs: a child of the host that holds
// one instance of one WebAssembly module. docs/ops.md says how to write and use an op.
//
// It takes the requests of package opcall and gives their replies, over the device protocol
// with one stream. It cannot stop its guest: the host kills it when a call takes too long.
package ops

import (
	"errors"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/plugins"
)

// Serve makes this process a sandbox, and exits when the host is done with it.
func Serve() {
	plugins.Serve(func(plugins.Settings) (plugins.Device, error) { return &sandbox{}, nil })
}

// sandbox is the device, its programs and its stream.
type sandbox struct {
	guest   guest
	request opcall.Message
	reply   opcall.Message
}

func (*sandbox) Describe() abi.Description          { return abi.Description{Name: "sandbox"} }
func (*sandbox) Supports(*abi.Node) error           { return errors.New("a sandbox runs no primitive") }
func (*sandbox) Attach(abi.SegmentID, []byte) error { return nil }
func (*sandbox) Detach(abi.SegmentID)               {}
func (*sandbox) Close() error                       { return nil }
func (*sandbox) HostBytes() int                     { return 0 }
func (*sandbox) Release()                           {}
func (*sandbox) Trim()                              {}

func (s *sandbox) Prepare(*abi.Program) (plugins.Program, error)   { return s, nil }
func (s *sandbox) OpenStream(abi.Priority) (plugins.Stream, error) { return s, nil }

// Run answers the request in the mailbox. What the op does wrong is a reply, and only
// a fault in the protocol is an error.
func (s *sandbox) Run(job *plugins.Job) error {
	mailbox, buffers := opcall.Mailbox(job.Binding.Buffers[0].Data), job.Binding.Buffers[1:]
	if err := mailbox.Get(&s.request); err != nil {
		return err
	}
	for i := range s.request.Tensors {
		if r := &s.request.Tensors[i].Region; r.Segment != 0 {
			*r, buffers = buffers[0], buffers[1:]
		}
	}
	if s.request.Verb != opcall.Repeat {
		s.guest.mailbox = mailbox
		s.answer()
	}
	if need := mailbox.Put(&s.reply); need > 0 {
		mailbox.Put(&opcall.Message{Verb: opcall.Overflow, Size: need})
	}
	return nil
}

func (s *sandbox) answer() {
	g, request := &s.guest, &s.request
	g.failure, g.failed, g.stderr = "", false, g.stderr[:0]
	s.reply = opcall.Message{Verb: opcall.Done, Tensors: s.reply.Tensors[:0]}
	var err error
	switch request.Verb {
	case opcall.Compile:
		err = g.compile(request.Tensors[0].Region.Data, request.Tensors[1:], request.Text, request.Size)
	case opcall.Start:
		s.reply.Text, err = g.start()
	default:
		s.reply.Tensors, err = g.call(request.Tensors, s.reply.Tensors)
	}
	if err == nil && len(g.stderr) > 0 {
		g.log(g.stderr)
	}
	switch {
	case errors.Is(err, errCrowded):
		s.reply = opcall.Message{Verb: opcall.Crowded}
	case err != nil:
		s.reply = opcall.Message{Verb: opcall.Faulted, Text: g.explain(err)}
	case g.failed:
		s.reply = opcall.Message{Verb: opcall.Failed, Text: g.failure}
	}
}
