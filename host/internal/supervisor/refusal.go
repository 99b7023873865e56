package supervisor

import (
	"context"

	"github.com/tenon-runtime/tenon/abi"
)

// Refusal says why the device cannot run a node, or "" if it can.
func (d *Device) Refusal(ctx context.Context, node *abi.Node) (string, error) {
	p, err := d.process(ctx)
	if err != nil {
		return "", err
	}
	refusals, err := p.Refusals([]abi.Node{*node})
	if err != nil {
		return "", err
	}
	return refusals[0], nil
}
