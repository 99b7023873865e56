package cuda

import (
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/driver"
	"github.com/tenon-runtime/tenon/devices/cuda/internal/kernels"
	"github.com/tenon-runtime/tenon/plugins"
)

// program is a list of nodes whose constants are on the GPU.
type program struct {
	device  *device
	buffers []abi.Buffer
	// constants has the address of each constant buffer that some node reads as it is.
	constants map[int]driver.Address
	// packed has, by node, weights that are kept in the form that its kernel reads.
	packed map[int]*kernels.Pack
	held   []*weight
}

func (d *device) Prepare(source *abi.Program) (plugins.Program, error) {
	p := &program{device: d, buffers: source.Buffers, constants: map[int]driver.Address{}, packed: map[int]*kernels.Pack{}}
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
	if err := p.device.Supports(node); err != nil {
		return err
	}
	pack, err := kernels.PackOf(node, p.buffers)
	if err != nil {
		return err
	}
	unpacked := node.Inputs
	if pack != nil {
		if pack.Tensor.Address, err = p.hold(node.Inputs[pack.First], pack); err != nil {
			return err
		}
		p.packed[index], unpacked = pack, slices.Concat(unpacked[:pack.First], unpacked[pack.First+pack.Count:])
	}
	for _, operand := range unpacked {
		if p.buffers[operand.Buffer].Space != abi.Constant {
			continue
		}
		if p.constants[operand.Buffer], err = p.hold(operand, nil); err != nil {
			return err
		}
	}
	return nil
}

// hold keeps an operand's buffer on the GPU or, if pack is not nil, that form of it.
func (p *program) hold(operand abi.Operand, pack *kernels.Pack) (driver.Address, error) {
	w, err := p.device.weights.acquire(p.buffers[operand.Buffer].Region, pack)
	if err != nil {
		return 0, err
	}
	p.held = append(p.held, w)
	return w.address, nil
}

func (p *program) HostBytes() int { return 0 }

func (p *program) Release() {
	warn(p.device.inContext(func() error {
		p.device.weights.release(p.held)
		return nil
	}))
}
