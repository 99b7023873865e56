package sandbox

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/internal/opcall"
	"github.com/tenon-runtime/tenon/internal/storage"
)

// A mailbox grows for a large message, and shrinks again if that made it very large.
const (
	smallMailbox = 64 << 10
	largeMailbox = 4 << 20
)

// exchange is one command on the ring.
func (p *process) exchange(ctx context.Context, request *opcall.Message) error {
	if err := p.post(request); err != nil {
		return err
	}
	program, err := p.bind(request)
	if err == nil {
		err = p.stream.Submit(ctx, program.ProgramHandle, program.binding.Region())
	}
	if err == nil {
		err = p.stream.Wait(ctx)
	}
	if err != nil {
		p.Kill()
	}
	p.forwardLog()
	if err != nil {
		return err
	}
	return p.mailbox().Get(&p.reply)
}

func (p *process) post(request *opcall.Message) (err error) {
	if len(p.mailbox()) > largeMailbox && request.Verb != opcall.Repeat {
		err = p.resizeMailbox(smallMailbox)
	}
	for err == nil {
		need := p.mailbox().Put(request)
		if need == 0 {
			break
		}
		err = p.resizeMailbox(need)
	}
	return err
}

// bind returns a program that is bound to the mailbox and the request's tensors.
func (p *process) bind(request *opcall.Message) (program, error) {
	words := appendRegion(make([]int64, 1, 1+8*abi.RegionWords), p.block.Region()) // it needs no arena
	for i := range request.Tensors {
		if r := request.Tensors[i].Region; r.Segment != 0 {
			words = appendRegion(words, r)
		}
	}
	bound, err := p.programOf(len(words) / abi.RegionWords)
	if err != nil {
		return bound, err
	}
	// A call often has the places of the last one, which the sandbox's core still has cached.
	if binding := abi.Elements[int64](bound.binding.Bytes()); !slices.Equal(binding, words) {
		copy(binding, words)
	}
	return bound, nil
}

func appendRegion(words []int64, r abi.Region) []int64 {
	return append(words, int64(r.Segment), int64(r.Offset), int64(r.Size))
}

func (p *process) programOf(buffers int) (prepared program, err error) {
	if prepared, ok := p.programs[buffers]; ok {
		return prepared, nil
	}
	if prepared.ProgramHandle, err = p.Prepare(&abi.Program{Buffers: slices.Repeat([]abi.Buffer{{Space: abi.Shared}}, buffers)}); err != nil {
		return prepared, err
	}
	if prepared.binding, err = storage.Alloc(8 * (1 + abi.RegionWords*buffers)); err != nil {
		return prepared, err
	}
	p.programs[buffers] = prepared
	return prepared, p.Attach(prepared.binding.Segment())
}

func (p *process) mailbox() opcall.Mailbox { return p.block.Bytes() }

func (p *process) resizeMailbox(size int) error {
	block, err := storage.Alloc(size)
	if err != nil {
		return err
	}
	if p.block != nil {
		p.block.Release()
	}
	p.block = block
	p.mailbox().ClearLog()
	return p.Attach(block.Segment())
}

func (p *process) forwardLog() {
	log := p.mailbox().Log()
	if len(log) == 0 {
		return
	}
	for line := range bytes.Lines(log) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			p.op.log.Info("op output", "line", strings.ToValidUTF8(string(line), "\uFFFD"))
		}
	}
	p.mailbox().ClearLog()
}
