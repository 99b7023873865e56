package kernels

import (
	"slices"
	"unsafe"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/simd"
	"github.com/tenon-runtime/tenon/devices/cpu/internal/workers"
)

// pageLayer is one layer of the pages that hold keys and values.
type pageLayer struct {
	first                        unsafe.Pointer
	count, groups, tokens, depth int
	// These are the bytes of an element, of one head's keys or values, and of a page.
	element, matrix, page int
}

// The two matrices of a head in a page.
const (
	keyMatrix = iota
	valueMatrix
)

func pageLayerOf(pages *abi.View, layer int) (l pageLayer, ok bool) {
	if len(pages.Dims) != 6 || pages.Dims[3] != 2 || pages.Len() == 0 || !pages.IsDense() || layer < 0 || layer >= pages.Dims[1] {
		return l, false
	}
	l = pageLayer{count: pages.Dims[0], groups: pages.Dims[2], tokens: pages.Dims[4], depth: pages.Dims[5], element: width(pages.DType)}
	l.matrix = l.tokens * l.depth * l.element
	l.first, l.page = unsafe.Add(origin(pages), layer*l.groups*2*l.matrix), pages.Dims[1]*l.groups*2*l.matrix
	return l, true
}

func (l *pageLayer) at(page, group, matrix int) unsafe.Pointer {
	return unsafe.Add(l.first, page*l.page+(2*group+matrix)*l.matrix)
}

// appendInts appends count elements of an Int64 view, from an offset and a stride apart.
// Kernels check such a copy, since the host can write to the original at any time.
func appendInts(list []int, view *abi.View, offset, stride, count int) []int {
	elements := abi.Elements[int64](view.Data)
	for i := range count {
		list = append(list, int(elements[view.Offset+offset+i*stride]))
	}
	return list
}

// storing is StorePages. A task is a page's worth of tokens.
type storing struct {
	*Engine
	pages        pageLayer
	keys, values tokenHeads
	slots        []int
}

func storePages(p abi.StorePages) kernel {
	return func(r *Runner, call *abi.Call) error {
		pages, ok := pageLayerOf(&call.Outputs[0], p.Layer)
		slots, w := &call.Inputs[3], &r.storing
		if !ok || pages.depth > maxDepth || !hasDims([]int{slots.Dims[0], pages.groups, pages.depth}, call.Inputs[1:3]...) {
			return errUnsuited
		}
		*w = storing{r.Engine, pages, tokenHeadsOf(&call.Inputs[1]), tokenHeadsOf(&call.Inputs[2]), w.slots[:0]}
		w.slots = appendInts(w.slots, slots, 0, slots.Strides[0], slots.Dims[0])
		if slices.ContainsFunc(w.slots, func(slot int) bool { return slot < 0 || slot >= pages.count*pages.tokens }) {
			return errUnsuited
		}
		return r.team.For(ceilDiv(len(w.slots), pages.tokens), w)
	}
}

func (w *storing) Do(task int, worker *workers.Worker) {
	s, l := w.scratch(worker), &w.pages
	for group := range l.groups {
		for token := task * l.tokens; token < min((task+1)*l.tokens, len(w.slots)); token++ {
			page, place := w.slots[token]/l.tokens, w.slots[token]%l.tokens
			w.store(s, unsafe.Add(l.at(page, group, keyMatrix), place*l.element), l.tokens, w.keys.at(token, group))
			w.store(s, unsafe.Add(l.at(page, group, valueMatrix), place*l.depth*l.element), 1, w.values.at(token, group))
		}
	}
}

// store writes a key or a value, with its elements a stride apart.
func (w *storing) store(s *scratch, to unsafe.Pointer, stride int, x simd.Grid) {
	depth, dst := w.pages.depth, simd.Grid{Data: to, Col: stride * w.pages.element}
	if w.pages.element == simd.Float {
		simd.Move[float32](dst, x, 1, depth)
		return
	}
	wide, narrow := s.pieces[0][:depth], unsafe.Slice((*uint16)(unsafe.Pointer(&s.pieces[1])), depth)
	simd.Move[float32](simd.Dense(wide, depth), x, 1, depth)
	w.tier.ToHalf(narrow, wide)
	simd.Move[uint16](dst, simd.Grid{Data: unsafe.Pointer(&narrow[0]), Col: 2}, 1, depth)
}
