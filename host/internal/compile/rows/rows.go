// Package rows proves that the rows of a batch do not affect each other. It takes a linked
// function and the shapes of a batch, and gives a proof, or the node that stands in its way.
// Package exec asks before it cuts a run into micro-batches, and the server before it joins
// requests.
//
// Joining and padding are one thing to the proof: an axis grows by foreign elements, which
// must not reach the request's own. So it lowers the function once, with a symbol for each
// size that grows, and follows each symbol from the inputs to the outputs. Nothing is run.
package rows

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// Role is what a batch does to an argument.
type Role uint8

// The roles.
const (
	// Whole is the same for every part of the batch.
	Whole Role = iota
	// Joined has the parts along its first axis.
	Joined
	// Padded is Joined, and has its second axis filled out with zeros to the longest part.
	Padded
)

// Part is one request, or one slice. Length counts only if some argument is Padded.
type Part struct{ Rows, Length int }

// Output is a result whose first axis is proved to be the batch.
type Output struct {
	DType abi.DType
	// PaddedAxes are as long as the longest part.
	PaddedAxes []int
}

// RefusedError says that the function cannot take arguments of these shapes at all.
type RefusedError struct{ error }

func (e RefusedError) Unwrap() error { return e.error }

// maxProofs bounds what a Prover keeps.
const maxProofs = 16

// Prover proves things of one function. It is safe for concurrent use.
type Prover struct {
	Function *lower.Function
	// Outputs are the names to use in errors.
	Outputs []string

	mu     sync.Mutex
	proofs []*proof // the newest is first
}

// Prove returns an error unless running the whole batch gives each part the rows that it
// would get alone. roles may stop short of the last arguments, which are then Whole.
func (p *Prover) Prove(args []value.Value, roles []Role, parts ...Part) ([]Output, error) {
	inputs := value.Leaves[*value.Tensor](nil, args...)
	proof := p.find(args, roles, inputs)
	if proof.err != nil {
		return nil, proof.err
	}
	// The same graph must serve each part alone, and each part once it is padded.
	symbols := proof.read(inputs)
	for _, part := range parts {
		for _, sizes := range [][]size{{{proof.rows, part.Rows}}, {{proof.rows, part.Rows}, {proof.length, part.Length}}} {
			if node, broken := proof.breaks(symbols, sizes...); broken {
				return nil, fmt.Errorf("%s depends on the size of the batch", node)
			}
		}
	}
	return proof.outputs, nil
}

// find returns the outcome for arguments like these, and works it out if none is kept.
func (p *Prover) find(args []value.Value, roles []Role, inputs []*value.Tensor) *proof {
	signature := string(value.AppendSignature(nil, args))
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, kept := range p.proofs {
		if kept.signature == signature && slices.Equal(kept.roles, roles) && kept.serves(inputs) {
			return kept
		}
	}
	fresh := &proof{signature: signature, roles: slices.Clone(roles)}
	fresh.err = fresh.attempt(p.Function, args, p.Outputs)
	p.proofs = slices.Insert(p.proofs[:min(len(p.proofs), maxProofs-1)], 0, fresh)
	return fresh
}
