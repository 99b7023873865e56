package cuda

import (
	"fmt"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/plugins"
)

// weightInput is the input of a product that kernels.WeightOrder speaks of.
const weightInput = 1

// program is a list of nodes whose constants are on the GPU.
type program struct {
	device  *device
	buffers []abi.Buffer
	// constants has the address of each constant buffer that some node reads as it is.
	constants map[int]driver.Address
	// packed has, by node, weights that are kept in the order that its kernel reads them.
	packed map[int]kernels.Tensor
	held   []*weight
}

func (d *device) Prepare(source *abi.Program) (plugins.Program, error) {
	p := &program{device: d, buffers: source.Buffers, constants: map[int]driver.Address{}, packed: map[int]kernels.Tensor{}}
	err := d.inContext(func() error {
		for i := range source.Nodes {
			if err := p.prepare(i, &source.Nodes[i]); err != nil {
				return fmt.Errorf("%s: %w", source.Nodes[i].Label, err)
			}
		}
		return nil
	})
	if err != nil {
		p.Release()
		return nil, err
	}
	return p, nil
}

func (p *program) prepare(index int, node *abi.Node) error {
	if err := kernels.Supports(node); err != nil {
		return err
	}
	for i, operand := range node.Inputs {
		buffer := p.buffers[operand.Buffer]
		if buffer.Space != abi.Constant {
			continue
		}
		var packing *abi.Layout
		order := kernels.WeightOrder(node)
		if i == weightInput {
			packing = packingOf(operand, order, buffer.Region.Size/4)
		}
		w, err := p.device.weights.acquire(buffer.Region, packing)
		if err != nil {
			return err
		}
		p.held = append(p.held, w)
		if packing == nil {
			p.constants[operand.Buffer] = w.address
			continue
		}
		layout := abi.Dense(operand.Fixed.Dims...)
		for k, stride := range abi.Dense(packing.Dims...).Strides {
			layout.Strides[order[k]] = stride
		}
		p.packed[index] = kernels.Tensor{Address: w.address, DType: operand.DType, Layout: layout}
	}
	return nil
}

// packingOf returns nil unless the floats of an operand are worth keeping in another order.
func packingOf(operand abi.Operand, order []int, floats int) *abi.Layout {
	if order == nil || operand.Fixed == nil || !operand.Fixed.Within(floats) || operand.Fixed.Len() > floats {
		return nil
	}
	if wanted := kernels.Permuted(*operand.Fixed, order); !wanted.IsDense() {
		return &wanted
	}
	return nil
}

func (p *program) HostBytes() int { return 0 }

func (p *program) Release() {
	warn(p.device.inContext(func() error {
		p.device.weights.release(p.held)
		return nil
	}))
}
