package sandbox

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// compileLimit is apart from the op's timeout, which compiling would often exceed.
const compileLimit = 5 * time.Minute

// process is one child, with one instance of the op's module.
type process struct {
	*client.Device
	op        *Op
	signature string
	stream    *client.Stream
	// programs has one for each number of tensors that a request has had in segments.
	programs map[int]program
	block    *storage.Block // the mailbox
	reply    opcall.Message

	// Only killing the process stops a guest: checking a flag would slow its loops
	// tenfold. The deadline covers the host's RPCs too, which a frozen child never answers.
	deadline *time.Timer
	expired  atomic.Bool
	// spoiled is set once the process must not be used again.
	spoiled bool
}

// program has room for its own binding.
type program struct {
	*client.ProgramHandle
	binding *storage.Block
}

func startProcess(op *Op) (*process, error) {
	device, err := client.Start(op.life, op.launch)
	if err != nil {
		return nil, err
	}
	p := &process{Device: device, op: op, programs: map[int]program{}}
	p.deadline = time.AfterFunc(compileLimit, func() {
		p.expired.Store(true)
		p.Kill()
	})
	op.processes.Store(p, nil)
	if err = p.load(op.life); err == nil {
		err = op.life.Err() // closing may have missed this process
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *process) load(ctx context.Context) (err error) {
	if err = p.resizeMailbox(smallMailbox); err != nil {
		return err
	}
	if p.stream, err = p.OpenStream(abi.Normal); err != nil {
		return err
	}
	if err = p.ask(ctx, &p.op.compile, p.op.blocks, "compiling it", compileLimit); err != nil {
		return err
	}
	err = p.ask(ctx, &opcall.Message{Verb: opcall.Start}, nil, "its start-up", p.op.timeout)
	p.signature = p.reply.Text
	return err
}

// ask sends a request, which points into blocks, and leaves the answer in p.reply.
func (p *process) ask(ctx context.Context, request *opcall.Message, blocks []*storage.Block, activity string, limit time.Duration) (err error) {
	p.deadline.Reset(limit)
	for i := 0; i < len(blocks) && err == nil; i++ {
		err = p.Attach(blocks[i].Segment())
	}
	if err == nil {
		err = p.exchange(ctx, request)
	}
	if err == nil && p.reply.Verb == opcall.Overflow {
		if err = p.resizeMailbox(p.reply.Size); err == nil {
			err = p.exchange(ctx, &opcall.Message{Verb: opcall.Repeat})
		}
	}
	inTime := p.deadline.Stop()
	p.spoiled = !inTime || err != nil || p.reply.Verb != opcall.Done && p.reply.Verb != opcall.Failed
	switch {
	case err != nil && p.expired.Load():
		return failf("timeout: %s took more than %v, and was stopped", activity, limit)
	case err != nil, p.reply.Verb == opcall.Done:
		return err
	case p.reply.Verb == opcall.Crowded:
		return errCrowded
	}
	text := strings.ToValidUTF8(p.reply.Text, "\uFFFD")
	if request.Verb == opcall.Run && p.reply.Verb == opcall.Failed {
		return refusal{errors.New(text)}
	}
	return failf("%s", text)
}

func (p *process) close() {
	p.deadline.Stop()
	p.Kill() // it has nothing to save
	if p.stream != nil {
		p.stream.Close()
	}
	p.Close()
	if p.block != nil {
		p.block.Release()
	}
	for _, program := range p.programs {
		program.binding.Release()
	}
	p.op.processes.Delete(p)
}
