package cuda

import (
	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
)

// mirror is the GPU's copy of a shared buffer. Kernels see only mirrors, whose places follow from
// the shapes alone. So a captured graph stays valid wherever the host puts its tensors.
type mirror struct {
	buffer int
	// origin is where byte 0 of the buffer would be. Only the used bytes are there.
	origin        driver.Address
	used, written span
	// filled is what the job's first touch overwrites, and so need not be uploaded.
	filled span
}

// span is a run of bytes of a buffer.
type span struct{ start, end int }

func spanOf(view abi.View) span {
	first, end := kernels.Extent(view.Layout)
	return span{view.DType.Size(first), view.DType.Size(end)}
}

func (s span) size() int { return s.end - s.start }

// including returns the least span that covers both.
func (s span) including(t span) span {
	if s.size() == 0 {
		return t
	}
	return span{min(s.start, t.start), max(s.end, t.end)}
}

// needsUpload is true also of an output with gaps, since its download covers them.
func (m *mirror) needsUpload() bool { return m.filled != m.used }

// mirrorsOf lays out, from an address on, the mirrors that a binding needs.
func mirrorsOf(p *program, binding *abi.Binding, at driver.Address) (mirrors []*mirror, size int) {
	byBuffer := make([]*mirror, len(p.buffers))
	touch := func(operand abi.Operand, view abi.View, writes bool) {
		// The arena and the residents have no Data.
		if binding.Buffers[operand.Buffer].Data == nil || p.buffers[operand.Buffer].Space == abi.Constant || view.Len() == 0 {
			return
		}
		m, bytes := byBuffer[operand.Buffer], spanOf(view)
		if m == nil {
			m = &mirror{buffer: operand.Buffer}
			byBuffer[operand.Buffer], mirrors = m, append(mirrors, m)
			if writes && view.IsDense() {
				m.filled = bytes
			}
		}
		m.used = m.used.including(bytes)
		if writes {
			m.written = m.written.including(bytes)
		}
	}
	for _, call := range binding.Calls {
		for i, view := range call.Inputs {
			touch(call.Node.Inputs[i], view, false)
		}
		touch(call.Node.Outputs[0], call.Outputs[0], true)
	}
	for _, m := range mirrors {
		skipped := m.used.start / kernels.Alignment * kernels.Alignment
		m.origin = at.Plus(size - skipped)
		size += kernels.Aligned(m.used.end - skipped)
	}
	return mirrors, size
}
