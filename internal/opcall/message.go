// Package opcall encodes the requests that package sandbox sends to package ops, and the replies.
//
// The sandbox is a device whose programs have buffers and no nodes. The first buffer is a
// [Mailbox], in which the sandbox reads a request and writes the reply over it. The others
// are those of the request's tensors that lie in segments.
package opcall

import (
	"encoding/binary"
	"errors"

	"github.com/tenon-runtime/tenon/abi"
)

// ABIVersion is the version of docs/op-abi.md that sandboxes run.
const ABIVersion = "1"

// Verb is what a message asks or answers.
type Verb uint8

// The requests, and then the replies.
const (
	// Compile has the module as its first tensor, and then the granted files. Its
	// Text is the cache's folder, and its Size the limit on the op's memory.
	Compile Verb = iota
	// Start runs the module's start-up code. The reply's Text is the op's signature.
	Start
	// Run has the inputs, the attributes, and the outputs whose shapes are known. The
	// reply has the outputs that the op made.
	Run
	// Repeat asks again for a reply that did not fit.
	Repeat

	// Done is success.
	Done
	// Overflow says that the reply needs a mailbox of Size bytes.
	Overflow
	// Failed carries the op's own message. The sandbox can be used again.
	Failed
	// Faulted says what the op did wrong. The sandbox must not be used again.
	Faulted
	// Crowded says that earlier calls left too little address space for this one.
	Crowded
)

// Message is a request or a reply.
type Message struct {
	Verb    Verb
	Size    int
	Text    string
	Tensors []Tensor
}

// Tensor is a named tensor, in a segment or else in the message itself.
type Tensor struct {
	Name  string
	DType abi.DType
	Dims  []int
	// Region has Segment 0 for bytes that travel in the message. They are then its
	// Data, which after decoding is a part of the mailbox. Of any other region a message
	// has only the Segment, and the binding has the rest.
	Region abi.Region
	// Output is set for a tensor that the op is to write.
	Output bool
	// Paged is set if the region starts a page, and all else on its last page is
	// zeros that belong to it. Mapping it then shows nothing but the tensor.
	Paged bool
}

const (
	outputFlag = 1 << iota
	pagedFlag
)

func (m *Message) appendTo(out []byte) []byte {
	out = appendNumber(appendNumber(out, int(m.Verb)), m.Size)
	out = appendNumber(appendBytes(out, m.Text), len(m.Tensors))
	for i := range m.Tensors {
		t, flags := &m.Tensors[i], 0
		if t.Output {
			flags |= outputFlag
		}
		if t.Paged {
			flags |= pagedFlag
		}
		out = appendNumber(appendBytes(out, t.Name), flags)
		out = appendNumber(appendNumber(out, int(t.DType)), len(t.Dims))
		for _, size := range t.Dims {
			out = appendNumber(out, size)
		}
		out = appendNumber(out, int(t.Region.Segment))
		if t.Region.Segment == 0 {
			out = appendBytes(out, t.Region.Data)
		}
	}
	return out
}

func appendNumber(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendBytes[T string | []byte](out []byte, data T) []byte {
	return append(appendNumber(out, len(data)), data...)
}

// decode reuses the memory of m, so that a repeated call allocates nothing.
func (m *Message) decode(data []byte) error {
	r := reader{data: data}
	m.Verb, m.Size, m.Text = Verb(r.number()), r.number(), string(r.bytes())
	m.Tensors = resize(m.Tensors, r.count())
	for i := range m.Tensors {
		t := &m.Tensors[i]
		if name := r.bytes(); t.Name != string(name) {
			t.Name = string(name)
		}
		flags := r.number()
		t.Output, t.Paged, t.DType = flags&outputFlag != 0, flags&pagedFlag != 0, abi.DType(r.number())
		t.Dims = resize(t.Dims, r.count())
		for axis := range t.Dims {
			t.Dims[axis] = r.number()
		}
		if t.Region = (abi.Region{Segment: abi.SegmentID(r.number())}); t.Region.Segment == 0 {
			t.Region.Data = r.bytes()
			t.Region.Size = len(t.Region.Data)
		}
	}
	if r.malformed {
		return errors.New("a message between the host and the sandbox is malformed")
	}
	return nil
}

func resize[T any](list []T, n int) []T {
	if n > cap(list) {
		return make([]T, n)
	}
	return list[:n]
}

type reader struct {
	data      []byte
	at        int
	malformed bool
}

func (r *reader) number() int {
	n, width := binary.Uvarint(r.data[r.at:])
	if width <= 0 || int(n) < 0 {
		return r.fail()
	}
	r.at += width
	return int(n)
}

// count reads the length of a list, each of whose items takes a byte at least.
func (r *reader) count() int {
	if n := r.number(); n <= len(r.data)-r.at {
		return n
	}
	return r.fail()
}

func (r *reader) bytes() []byte {
	n := r.count()
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}

func (r *reader) fail() int {
	r.malformed, r.at = true, len(r.data)
	return 0
}
