package payload

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tenon-runtime/tenon/host/internal/value"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Message is a generated message whose payload fields are left empty, and the tensors
// that stand for them. Each belongs to an owner: the header, or a message nested in it.
//
// Sending a Message releases it. One that is forgotten is collected, like a tensor.
type Message struct {
	Header proto.Message
	// Into, unless it is nil, is where payloads are received, in place of new tensors.
	// It then moves on past them.
	Into []byte

	schema   *Schema
	payloads map[proto.Message][]*tensor.Tensor
}

// Message returns header with no payloads yet, to send or to receive into.
func (s *Schema) Message(header proto.Message) *Message {
	return &Message{Header: header, schema: s, payloads: map[proto.Message][]*tensor.Tensor{}}
}

// Attach appends the bytes that t has now to owner's payload field. The message takes
// a hold of its own, so t may be changed or released at once.
func (m *Message) Attach(owner proto.Message, t *tensor.Tensor) {
	m.payloads[owner] = append(m.payloads[owner], t.Clone())
}

// Payloads returns what was received in owner's payload field, as tensors of uint8
// that the message holds. See [As].
func (m *Message) Payloads(owner proto.Message) []*tensor.Tensor { return m.payloads[owner] }

// Release lets go of the payloads.
func (m *Message) Release() {
	for owner := range m.payloads {
		m.drop(owner)
	}
}

func (m *Message) drop(owner proto.Message) {
	for _, t := range m.payloads[owner] {
		t.Release()
	}
	delete(m.payloads, owner)
}

// As returns a new hold on a payload's bytes as a tensor of another type, without a
// copy. It fails unless they are exactly the elements of such a tensor.
func As(payload *tensor.Tensor, dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	size, err := value.SizeOf(dtype, shape)
	if err != nil {
		return nil, err
	}
	t, err := (*value.Handle)(payload).Pin()
	if err != nil {
		return nil, err
	}
	defer t.Release() // unless the handle takes it over
	switch {
	case dtype == tensor.String:
		return nil, errStrings
	case size != t.Size():
		return nil, fmt.Errorf("%s takes %d bytes, and %d were sent", value.Describe(dtype, shape), size, t.Size())
	case dtype == tensor.Bool && size > 0 && slices.Max(t.Bytes()) > 1:
		return nil, fmt.Errorf("a bool is a byte of 0 or 1, and %d was sent", slices.Max(t.Bytes()))
	}
	t.DType, t.Dims = dtype, slices.Clone(shape)
	return (*tensor.Tensor)(value.NewHandle(t)), nil
}
