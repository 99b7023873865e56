package kernels

import (
	"fmt"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
)

const (
	// A block of attention takes one of these numbers of queries, each head's counted apart.
	fewQueries, manyQueries = 8, 32
	// An attention is split along its keys if it has fewer than leastWaves blocks for each
	// multiprocessor, and its partial sums come to no more than mostPartialSums.
	leastWaves      = 8
	mostPartialSums = 32 << 20
)

func (p *Planner) attention(a abi.Attention, inputs []Tensor, out Tensor) {
	k := inputs[1]
	args := &attentionArgs{
		k: k.heads(), v: inputs[2].heads(), radius: -1, queries: int32(out.Dims[1]), keys: int32(k.Dims[1]),
		behind: maxElements, ahead: maxElements, zeroNaN: flag(a.ZeroNaN || k.Dims[1] == 0), scale: float32(a.Scale),
	}
	if a.Masked {
		args.mask = inputs[3].heads()
		args.mask.position, args.mask.head = args.mask.head, args.mask.position
	}
	p.attend(args, inputs[0], out, out.Dims[0], k.Dims[2])
}

func (p *Planner) packedAttention(a abi.PackedAttention, inputs []Tensor, out Tensor) {
	args := p.attentionInRows(a, inputs)
	args.k, args.v = inputs[1].heads(), inputs[2].heads()
	p.attend(args, inputs[0], out, int(args.rows.count), inputs[1].Dims[1])
}

func (p *Planner) pagedAttention(a abi.PagedAttention, inputs []Tensor, out Tensor) (err error) {
	args, pages, table := p.attentionInRows(a.PackedAttention, inputs), inputs[1], inputs[2]
	if args.pages, err = layerOf(pages, a.Layer); err != nil {
		return err
	}
	args.table, args.tableStride, args.lengths = table.indices(), table.stride(0), inputs[4].indices()
	args.keys = int32(min(table.Dims[1]*pages.Dims[4], maxElements))
	p.attend(args, inputs[0], out, int(args.rows.count), pages.Dims[2])
	return nil
}

// attentionInRows fills in what packed and paged attention share.
func (p *Planner) attentionInRows(a abi.PackedAttention, inputs []Tensor) *attentionArgs {
	args := &attentionArgs{rows: p.packedRows(inputs[3], inputs[0].Dims[0]), behind: maxElements, scale: float32(a.Scale)}
	if a.Window > 0 {
		args.behind = int32(min(a.Window, maxElements-1))
	}
	if !a.Causal {
		args.ahead = args.behind
	}
	if bias := inputs[len(inputs)-1]; a.Biased {
		args.mask, args.radius = heads{data: bias.Address, head: bias.stride(0), feature: bias.stride(1)}, int32(bias.Dims[1]/2)
	}
	return args
}

// attend goes by the shapes alone, so that a graph serves any offsets, lengths and table. None of
// its choices changes a result's bits.
func (p *Planner) attend(args *attentionArgs, q, out Tensor, rows, groups int) {
	last := len(out.Dims) - 1
	tokens, heads, values := product(out.Dims[:last-1]), out.Dims[last-1], out.Dims[last]
	slots := tokens * heads / max(groups, 1)

	kernel, tile, width := "attend", manyQueries, min(max(powerOfTwo(max(q.Dims[last], values)), 32), 128)
	if slots <= rows*fewQueries {
		kernel, tile, width = "attendFew", fewQueries, max(width, 64)
	}
	tiles := ceilDiv(slots, tile) + rows // since each packed row may end in a part of one
	if len(out.Dims) == 4 {
		args.rowTiles = dividing(ceilDiv(slots/rows, tile))
		tiles = rows * int(args.rowTiles.value)
	}
	slices := ceilDiv(values, width)
	args.q, args.out = q.heads(), out.Address
	args.features, args.values, args.heads, args.results = int32(q.Dims[last]), int32(values), int32(heads), int32(tokens*heads)
	args.tiles, args.slices, args.groups, args.headsOfOneGroup = dividing(tiles), dividing(slices), dividing(groups), dividing(heads/max(groups, 1))

	kernel = fmt.Sprint(kernel, width)
	blocks, splits := tiles*slices*max(groups, 1), ceilDiv(int(args.keys), splitKeys)
	if splits < 2 || blocks >= leastWaves*p.Processors || splits*out.Len() > mostPartialSums {
		p.launch(kernel, blocks, attentionThreads, unsafe.Pointer(args))
		return
	}
	args.out, args.peaks = p.scratch(splits, out.Len()).Address, p.scratch(splits, tokens*heads, 2).Address
	p.launch(kernel, blocks*splits, attentionThreads, unsafe.Pointer(args))
	p.spread("joinSplits", out.Len(), unsafe.Pointer(&joinArgs{
		sums: args.out, peaks: args.peaks, out: out.Address,
		results: args.results, splits: int32(splits), zeroNaN: args.zeroNaN, values: dividing(values),
	}))
}

func (p *Planner) storePages(s abi.StorePages, inputs []Tensor) error {
	pages, err := layerOf(inputs[0], s.Layer)
	if err != nil {
		return err
	}
	k := inputs[1]
	p.spread("storePages", k.Len(), unsafe.Pointer(&storeArgs{
		pages: pages, k: k.heads(), v: inputs[2].heads(), slots: inputs[3].indices(),
		count: int32(k.Len()), features: dividing(k.Dims[2]), groups: dividing(k.Dims[1]), fault: p.fault(),
	}))
	return nil
}

func layerOf(t Tensor, layer int) (pages, error) {
	switch {
	case layer < 0 || layer >= t.Dims[1]:
		return pages{}, fmt.Errorf("the pages have %d layers, and no layer %d", t.Dims[1], layer)
	case t.Dims[0]*t.Dims[4] > maxElements:
		return pages{}, fmt.Errorf("pages of shape %v are too many: the CUDA device indexes fewer than 2^31 slots", t.Dims)
	}
	return pages{
		data: t.Address.Plus(t.DType.Size(layer * product(t.Dims[2:]))), stride: int64(product(t.Dims[1:])),
		dtype: int32(t.DType), count: int32(t.Dims[0]), features: int32(t.Dims[5]), tokens: dividing(t.Dims[4]),
	}, nil
}

func onePage(t Tensor) Tensor { return t.with(t.Dims[1:], t.Strides[1:]) }
