package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/run/weights"
	"github.com/tenon-runtime/tenon/internal/client"
	"github.com/tenon-runtime/tenon/internal/shm"
)

// This file has a device pack a program's weights a few at a time, and frees each one's own
// bytes as soon as it is packed. So memory peaks at the model's size and one batch more.

// batchBytes is the size of the weights that are worth a call.
const batchBytes = 8 << 20

// packing prepares one program on one process.
type packing struct {
	*Registration
	on    *process
	large map[int]*weights.Weight // by buffer
	// lent is the weights that the device may read for now, beside those that are kept.
	lent map[*weights.Weight]*shm.Segment
}

func (p *packing) prepare(ctx context.Context) (*prepared, error) {
	if !p.on.KeepsPacks() {
		if err := p.keep(ctx, slices.Collect(maps.Keys(p.large))); err != nil {
			return nil, err
		}
	}
	// A later variant and a restarted device find all their packs, and need only this call.
	fresh, missing, err := p.send(ctx, p.source)
	if fresh != nil || err != nil {
		return fresh, err
	}
	// Programs take turns, or one would read again from the file what another has just packed.
	if !p.device.packing.TryAcquire(1) {
		if p.device.packing.Acquire(ctx, 1) != nil {
			return nil, context.Cause(ctx)
		}
		fresh, missing, err = p.send(ctx, p.source)
	}
	defer p.device.packing.Release(1)
	if fresh != nil || err != nil {
		return fresh, err
	}
	// The largest go first, while the rest are still in the file.
	slices.SortStableFunc(missing, func(a, b int) int { return p.large[b].Size() - p.large[a].Size() })
	for len(missing) > 0 {
		var nodes []abi.Node
		var batch []*weights.Weight
		nodes, batch, missing = p.nextBatch(missing)
		if err := p.pack(ctx, nodes, batch); err != nil {
			return nil, err
		}
		if err := p.charge(ctx); err != nil { // now that the batch's own bytes are freed
			return nil, err
		}
	}
	for { // Each round keeps more weights, so the device cannot ask for ever.
		if fresh, missing, err = p.send(ctx, p.source); fresh != nil || err != nil {
			return fresh, err
		}
		if err := p.keep(ctx, missing); err != nil {
			return nil, err
		}
	}
}

// nextBatch takes some of the missing weights, and returns every node that reads them. A
// node's other weights come along, and so do the nodes that read those.
func (p *packing) nextBatch(missing []int) (nodes []abi.Node, batch []*weights.Weight, rest []int) {
	reached, taken := map[*weights.Weight]bool{}, make([]bool, len(p.source.Nodes))
	var reach func(w *weights.Weight) (size int)
	reach = func(w *weights.Weight) (size int) {
		if w == nil || reached[w] {
			return 0
		}
		reached[w], size = true, w.Size()
		for i, node := range p.source.Nodes {
			if !taken[i] && slices.ContainsFunc(node.Inputs, func(in abi.Operand) bool { return p.large[in.Buffer] == w }) {
				taken[i], nodes = true, append(nodes, node)
				for _, in := range node.Inputs {
					size += reach(p.large[in.Buffer])
				}
			}
		}
		return size
	}
	for i, size := 0, 0; i < len(missing) && size < batchBytes; i++ {
		size += reach(p.large[missing[i]])
	}
	for _, buffer := range missing {
		if w := p.large[buffer]; !reached[w] {
			rest = append(rest, buffer)
		} else if !slices.Contains(batch, w) {
			batch = append(batch, w)
		}
	}
	return nodes, batch, rest
}

// pack prepares some nodes as a program of their own, only for the packs that it leaves.
func (p *packing) pack(ctx context.Context, nodes []abi.Node, batch []*weights.Weight) error {
	p.lent = map[*weights.Weight]*shm.Segment{}
	defer func() {
		for w := range p.lent {
			w.Return()
		}
		p.lent = nil
	}()
	segments, err := weights.BorrowAll(ctx, batch)
	for i, segment := range segments {
		if segment != nil {
			p.lent[batch[i]] = segment
		}
	}
	if err != nil {
		return err
	}
	part, needs, err := p.send(ctx, &abi.Program{Buffers: p.source.Buffers, Nodes: nodes})
	if err == nil {
		err = p.keep(ctx, needs)
	}
	if part == nil {
		return err
	}
	part.release()
	if err == nil {
		for _, w := range batch {
			w.MarkPacked()
		}
	}
	return err
}

func (p *packing) keep(ctx context.Context, buffers []int) error {
	for _, buffer := range buffers {
		if _, err := p.large[buffer].Keep(ctx); err != nil {
			return err
		}
	}
	return nil
}

// send prepares a program with the weights that are kept or lent, and returns those whose
// bytes it needs. If it needs others, it returns no program and only those.
func (p *packing) send(ctx context.Context, program *abi.Program) (fresh *prepared, needs []int, err error) {
	places, err := p.attach()
	if err != nil {
		return nil, nil, err
	}
	booked, err := p.on.ledger.book(ctx, program, places)
	if err != nil {
		return nil, nil, p.explain(err)
	}
	handle, needs, err := p.on.PrepareWithPacks(program, places)
	if handle == nil {
		p.on.ledger.release(booked)
		return nil, needs, err
	}
	fresh = &prepared{handle, p.on, booked}
	err = p.explain(p.on.ledger.correct(ctx, booked[0], handle.HostBytes))
	if err == nil && p.lent == nil {
		for _, w := range p.large {
			w.MarkPacked() // also by a process that died before it could answer
		}
		err = p.charge(ctx)
	}
	if err != nil {
		fresh.release()
		return nil, nil, err
	}
	return fresh, needs, nil
}

// attach gives the device the weights that it may read, and the segments for their packs.
func (p *packing) attach() (map[int]client.Packing, error) {
	places := map[int]client.Packing{}
	for buffer, w := range p.large {
		segment := cmp.Or(p.lent[w], w.Kept())
		if segment != nil {
			if err := p.on.Attach(segment); err != nil {
				return nil, err
			}
		}
		if p.on.KeepsPacks() {
			packs, err := w.Packs(p.device)
			if err == nil {
				err = p.on.Attach(packs.Segment)
			}
			if err != nil {
				return nil, err
			}
			places[buffer] = client.Packing{Packs: packs.Segment.ID(), Absent: segment == nil}
		}
	}
	return places, nil
}

// charge counts the packs in the budget.
func (p *packing) charge(ctx context.Context) error {
	if !p.on.KeepsPacks() {
		return nil
	}
	for _, w := range p.large {
		packs, err := w.Packs(p.device)
		if err == nil {
			err = packs.Charge(ctx)
		}
		if err != nil {
			return p.explain(err)
		}
	}
	return nil
}

func (p *packing) explain(shortage error) error {
	if shortage == nil {
		return nil
	}
	return fmt.Errorf("device %s's copy of the weights %w", p.device.name, shortage)
}
