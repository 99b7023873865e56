package repository

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/serve/internal/batch"
	"github.com/tenon-runtime/tenon/host/serve/internal/schedule"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Model is one load of a model or a plan. It stays open until its last holder releases it.
type Model struct {
	Name, Version string
	Loaded        *host.Model
	// Inputs and Outputs are the tensors among its ports.
	Inputs, Outputs []host.Port
	// Priority is that of requests which ask for none.
	Priority host.Priority
	Queue    *schedule.Queue

	holders atomic.Int64
}

// Release gives up a hold from [Repository.Acquire].
func (m *Model) Release() {
	if m != nil && m.holders.Add(-1) == 0 {
		m.Loaded.Close()
	}
}

func (r *Repository) open(ctx context.Context, s source, tally *schedule.Tally) (*Model, error) {
	loaded, err := r.Host.Load(ctx, s.target, r.Options...)
	if err != nil {
		return nil, err
	}
	plan, named := r.settingsOf(s.target)
	m := &Model{Name: s.name, Version: s.version, Loaded: loaded, Priority: plan.Priority}
	m.holders.Store(1)
	m.Queue = &schedule.Queue{
		Run: m.run, Tally: tally, Room: r.Config.Serve.Queue, Slots: r.slots(),
		MaxRows: plan.Batch.MaxSize, MaxDelay: time.Duration(plan.Batch.MaxDelay),
	}
	logger := r.Config.Logger.With("model", s.name)
	if err = m.describe(ctx, logger); err == nil && plan.Batch.MaxSize > 0 {
		model := batch.Model{Inputs: m.Inputs, Unbatched: plan.Unbatched, Prove: loaded.ProveBatch}
		m.Queue.Layout, err = batch.NewLayout(ctx, model, plan.Batch.Mask, logger)
		if err != nil && !named && ctx.Err() == nil { // one model should not keep the rest of its folder from serving
			logger.Warn("requests will not be batched", "reason", err)
			err = nil
		}
	}
	if err != nil {
		m.Release()
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return m, nil
}

// settingsOf returns how a target is scheduled, and whether the config says so by its name.
func (r *Repository) settingsOf(target string) (plan host.PlanConfig, named bool) {
	if plan, named = r.Config.Plans[target]; named {
		return plan, true
	}
	if model, named := r.Config.Models[target]; named {
		return host.PlanConfig{Priority: model.Priority, Batch: model.Batch}, true
	}
	return host.PlanConfig{Batch: r.Config.Serve.Batch}, false
}

// slots is enough runs to keep any device's streams busy.
func (r *Repository) slots() int {
	slots := min(runtime.GOMAXPROCS(0)+1, 16)
	for _, device := range r.Config.Devices {
		slots = max(slots, device.Streams)
	}
	return slots
}

// describe sets the ports. Clients want the dtype and the rank of each output, so it
// runs a model that does not declare them.
func (m *Model) describe(ctx context.Context, logger *slog.Logger) error {
	for _, port := range m.Loaded.Inputs() {
		if port.DType != 0 {
			m.Inputs = append(m.Inputs, port)
		} else if !port.Optional {
			return fmt.Errorf("its input %q is %s, and the protocol carries only tensors", port.Name, port.Type)
		}
	}
	m.Outputs = m.Loaded.Outputs()
	undeclared := func(port host.Port) bool { return port.DType == 0 || port.Shape == nil }
	if !slices.ContainsFunc(m.Outputs, undeclared) {
		return nil
	}
	outputs, err := m.runStandIn(ctx)
	if err != nil {
		return ctx.Err() // the outputs stay undescribed, and can still be served
	}
	defer outputs.Release()
	for i, port := range m.Outputs {
		if t := outputs.Tensor(port.Name); t != nil && undeclared(port) {
			m.Outputs[i].DType, m.Outputs[i].Shape = t.DType(), slices.Repeat([]int{-1}, len(t.Shape()))
		} else if t == nil && !port.Optional {
			logger.Warn("an output is left out, since it is not a tensor", "output", port.Name, "type", port.Type)
		}
	}
	return nil
}

func (m *Model) runStandIn(ctx context.Context) (tensor.Map, error) {
	inputs, err := m.StandIn(nil)
	if err != nil {
		return nil, err
	}
	defer inputs.Release()
	return m.run(ctx, inputs)
}

// StandIn makes up inputs with the given shapes, and with typical ones where none is given.
func (m *Model) StandIn(shapes map[string][]int) (tensor.Map, error) {
	const typicalSize = 32
	return batch.StandIn{Text: "A short text.", Shape: func(port host.Port) []int {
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
