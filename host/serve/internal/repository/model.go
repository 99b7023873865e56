package repository

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/batch"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
	"github.com/tenon-runtime/tenon/host/serve/internal/triton"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Model is one loaded version of a model or a plan. It stays open until its last holder releases it.
type Model struct {
	Name, Version string
	Loaded        *host.Model
	// Task is nil unless it is a checkpoint. Repo is the ORG/REPO of one from the hub.
	Task     *host.Task
	Repo     string
	LoadedAt time.Time
	// Inputs and Outputs are the tensors among its ports.
	Inputs, Outputs []host.Port
	// Priority is that of requests which ask for none.
	Priority host.Priority
	Queue    *schedule.Queue

	// target is what the host loaded, and calls it in errors.
	target string
	// folder is nil unless the model is in Triton's layout.
	folder  *triton.Folder
	version triton.Version
	// declared is nil unless a config.pbtxt describes the model.
	declared *triton.Signature
	holders  atomic.Int64
}

// Release gives up a hold from [Repository.Acquire].
func (m *Model) Release() {
	if m != nil && m.holders.Add(-1) == 0 {
		m.Loaded.Close()
	}
}

// Submit takes over the inputs, runs them in their turn, and returns their outputs.
// The settings are for a checkpoint.
func (m *Model) Submit(ctx context.Context, inputs tensor.Map, priority host.Priority, settings host.Settings) (tensor.Map, error) {
	if m.Task != nil {
		return m.runTask(ctx, inputs, priority, settings)
	}
	if m.declared != nil {
		if err := m.declared.Check(inputs); err != nil {
			inputs.Release()
			return nil, err
		}
	}
	return m.Queue.Submit(ctx, inputs, priority)
}

// MaxBatch is Triton's max_batch_size: if it is not 0, clients take the first axis of every
// tensor for the batch.
func (m *Model) MaxBatch() int {
	switch layout := m.Queue.Layout; {
	case m.declared != nil:
		return m.declared.MaxBatch
	case layout != nil && len(layout.Joined) == len(m.Inputs):
		return m.Queue.MaxRows
	}
	return 0
}

// Declared returns what config.pbtxt says of the ports, which is empty without that file.
func (m *Model) Declared() triton.Signature {
	if m.declared == nil {
		return triton.Signature{}
	}
	return *m.declared
}

// ports returns the inputs and outputs that clients see.
func (m *Model) ports() (inputs, outputs []host.Port) {
	if m.declared == nil {
		return m.Loaded.Inputs(), m.Loaded.Outputs()
	}
	for _, port := range m.declared.Inputs {
		inputs = append(inputs, port.Port)
	}
	for _, port := range m.declared.Outputs {
		outputs = append(outputs, port.Port)
	}
	return inputs, outputs
}

// describe sets the ports. Clients want the dtype and the rank of each output, so it
// runs a model that does not declare them.
func (m *Model) describe(ctx context.Context, logger *slog.Logger) error {
	var inputs []host.Port
	inputs, m.Outputs = m.ports()
	for _, port := range inputs {
		if port.DType != 0 {
			m.Inputs = append(m.Inputs, port)
		} else if !port.Optional {
			return fmt.Errorf("its input %q is %s, and the protocol carries only tensors", port.Name, port.Type)
		}
	}
	undeclared := func(port host.Port) bool { return port.DType == 0 || port.Shape == nil }
	if !slices.ContainsFunc(m.Outputs, undeclared) {
		return nil
	}
	outputs, err := m.runStandIn(ctx, nil)
	defer outputs.Release()
	for i, port := range m.Outputs {
		if t := outputs.Tensor(port.Name); t != nil && undeclared(port) {
			m.Outputs[i].DType, m.Outputs[i].Shape = t.DType(), slices.Repeat([]int{-1}, len(t.Shape()))
		} else if t == nil && !port.Optional && (err == nil || port.DType == 0) {
			logger.Warn("an output is sent only if it is a tensor", "output", port.Name, "type", port.Type)
		}
	}
	return ctx.Err() // if the run failed the outputs stay undescribed, and can still be served
}

func (m *Model) runStandIn(ctx context.Context, shapes map[string][]int) (tensor.Map, error) {
	inputs, err := m.StandIn(shapes)
	if err != nil {
		return nil, err
	}
	defer inputs.Release()
	if m.Task != nil && slices.Contains(m.Task.Settings, "max_tokens") { // a prompt, and one step after it
		return m.run(ctx, inputs, host.WithSettings(host.Settings{"max_tokens": 2}))
	}
	return m.run(ctx, inputs)
}

const shortText = "A short text."

// StandIn makes up inputs with the given shapes, and with typical ones where none is given.
func (m *Model) StandIn(shapes map[string][]int) (tensor.Map, error) {
	const typicalSize = 32
	if m.Task != nil {
		return m.sample()
	}
	return batch.StandIn{Text: shortText, Shape: func(port host.Port) []int {
		if shape, known := shapes[port.Name]; known {
			return shape
		}
		if port.Shape == nil { // clients are told that an input of any rank is a vector
			return []int{1}
		}
		return batch.Guess(port, 1, typicalSize)
	}}.Inputs(m.Inputs)
}

// run returns only tensors.
func (m *Model) run(ctx context.Context, inputs tensor.Map, options ...host.RunOption) (tensor.Map, error) {
	outputs, err := m.Loaded.Run(ctx, inputs, options...)
	for name, v := range outputs {
		if _, isTensor := v.(*tensor.Tensor); isTensor {
			continue
		}
		delete(outputs, name)
		if v != nil {
			if table := tabulate(v); table != nil {
				outputs[name] = table
			}
			v.Release()
		}
	}
	return outputs, err
}

// tabulate undoes the ZipMap that ends scikit-learn's classifiers: it turns a sequence of
// dictionaries into a row of values for each. For any other value it returns nil.
func tabulate(v tensor.Value) *tensor.Tensor {
	items, _ := v.(tensor.Sequence)
	rows := make([]*tensor.Tensor, len(items))
	for i, item := range items {
		dict, ok := item.(tensor.Dict)
		if !ok || i > 0 && dict.Values.Len() != rows[0].Len() {
			return nil
		}
		rows[i] = dict.Values
	}
	if len(rows) == 0 {
		return nil
	}
	flat, err := batch.Concatenate(rows)
	if err != nil {
		return nil
	}
	defer flat.Release()
	table, _ := flat.Reshape(len(rows), rows[0].Len()) // the counts agree
	return table
}
