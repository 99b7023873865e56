package devicetest

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tenon-runtime/tenon/internal/protocol"
	"github.com/tenon-runtime/tenon/internal/protocol/devicepb"
)

// novelties each give a node something that only a later Tenon could know.
var novelties = []struct {
	name string
	add  func(*devicepb.Node) error
}{
	{"primitive", func(node *devicepb.Node) error {
		node.Primitive = "Unknown"
		return nil
	}},
	{"attribute", func(node *devicepb.Node) (err error) {
		attributes := map[string]any{"unknown": true}
		if err = json.Unmarshal(node.Attributes, &attributes); err == nil {
			node.Attributes, err = json.Marshal(attributes)
		}
		return err
	}},
	{"dtype", func(node *devicepb.Node) error {
		for _, operand := range slices.Concat(node.Inputs, node.Outputs) {
			operand.Dtype = 250
		}
		return nil
	}},
}

// checkUnknowns offers nodes that the device cannot know. They come with no new version
// of the protocol, so a device that claimed one would give wrong answers.
func (s *session) checkUnknowns() (string, error) {
	r, err := s.subject(false)
	if err != nil {
		return "", err
	}
	e := r(usualSize)
	for _, novelty := range novelties {
		message, err := protocol.EncodeProgram(job{s.present(e, plain)}.program())
		if err == nil {
			err = novelty.add(message.Nodes[0])
		}
		if err != nil {
			return "", err
		}
		if refusals, err := s.device.EncodedRefusals(message); err != nil {
			return "", fmt.Errorf("an unknown %s is to be refused, and is no error: %w", novelty.name, err)
		} else if refusals[0] == "" {
			return "", fmt.Errorf("the device claims %v with an unknown %s", e, novelty.name)
		}
	}
	return "a primitive, an attribute and a dtype refused", nil
}
