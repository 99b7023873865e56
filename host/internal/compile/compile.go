// Package compile takes a linked function and arguments like those of a run, and gives its
// first stage as programs for devices. Package exec calls it when no variant serves a run.
//
// The packages below it are the steps, in order: lower (with operators, ir and dim), passes,
// and jobs (with placement). None of them starts a process or runs a model.
package compile

import (
	"cmp"
	"encoding/json"

	"github.com/tenon-runtime/tenon/abi"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/jobs"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/passes"
	"github.com/tenon-runtime/tenon/host/internal/value"
)

// fallbackDevice runs what another device refuses.
const fallbackDevice = "cpu"

// Debug turns parts of the compiler off, or makes their faults show.
type Debug struct{ Poison, NoGC, NoFusion bool }

// Options are what the compiler needs from the host.
type Options struct {
	Debug
	// Refusal says why a device cannot run a node, or "" if it can.
	Refusal func(device string, node *abi.Node) (string, error)
	// Share puts constants in sealed shared memory, and says where each lies.
	Share func([]*ir.Constant) ([]abi.Region, error)
}

// Result is a compiled stage. It serves all arguments that have the same dtypes and ranks,
// and that keep the guards of its Schedule.
type Result struct {
	// Stage says what follows on the host. Its graph is gone.
	Stage    *lower.Stage
	Schedule *jobs.Schedule
	// Lexicon has the strings of the constants.
	Lexicon value.Lexicon
}

// LoweringError says that a model cannot take the arguments that it was given.
type LoweringError struct{ error }

func (e LoweringError) Unwrap() error { return e.error }

// FirstStage compiles a function as far as it can go without running any of it.
func FirstStage(f *lower.Function, args []value.Value, o Options) (Result, error) {
	g, refusal := ir.New(), o.askOnce()
	var unanswered error // no fault of the arguments, so it must not stop the lowering
	g.Refuses = func(v *ir.Tensor) (refused bool) {
		unanswered = cmp.Or(unanswered, ir.Try(func() { refused = refusal.Refuses(v) }))
		return refused
	}
	stage, err := f.LowerInto(g, args)
	if unanswered != nil {
		return Result{}, unanswered
	} else if err != nil {
		return Result{}, LoweringError{err}
	}
	result := Result{Stage: stage, Lexicon: g.Lexicon}
	err = ir.Try(func() {
		if o.NoFusion {
			passes.ReadWeights(g)
		} else {
			passes.Optimize(g)
		}
		passes.UnfusePages(g, refusal, fallbackDevice)
		passes.Unfuse(g, refusal)
		passes.CloseLoop(g)
		passes.Materialize(g)
		passes.Place(g, refusal, fallbackDevice)
		if g.Loop != nil && !passes.IsOneJob(g, refusal) {
			stage.Abandon()
		}
		inputs := len(value.Leaves[*value.Tensor](nil, args...))
		result.Schedule = jobs.New(g, jobs.Options{Poison: o.Poison, NoGC: o.NoGC, Inputs: inputs, Share: o.Share})
	})
	stage.Graph = nil
	return result, err
}

// askOnce asks each device once about each kind of node. What the fallback refuses is an
// error, which preparing the program reports. So it is asked only about the primitives that
// the first release lacks, since the config may name such a plugin for it.
func (o Options) askOnce() passes.Refusal {
	answers := map[string]string{}
	return func(job *ir.JobTag, node *abi.Node) string {
		if job.Device == fallbackDevice && !isRecent(node.Primitive) {
			return ""
		}
		node.Label = ""
		question, err := json.Marshal([]any{job.Device, abi.NameOf(node.Primitive), node})
		ir.Check(err)
		answer, asked := answers[string(question)]
		if !asked {
			answer, err = o.Refusal(job.Device, node)
			ir.Check(err)
			answers[string(question)] = answer
		}
		return answer
	}
}

func isRecent(p abi.Primitive) bool {
	switch p.(type) {
	case abi.MixedMatMul, abi.QuantizedMatMul, abi.QuantizedGather, abi.PackedAttention, abi.ReduceRows, abi.StorePages, abi.PagedAttention, abi.Rotate,
		abi.Recurrent, abi.Repeat, abi.StoreRow:
		return true
	}
	return false
}
