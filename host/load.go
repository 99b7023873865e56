package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/graph"
	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/compile/rows"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
)

// Load readies a target to run: a model, an op or a plan that the config names, the path
// of an ONNX or .wasm file, or that of a checkpoint's folder. hf://ORG/REPO[@REVISION] is a
// checkpoint on the hub, and with /PATH a file there; Load downloads and caches them.
//
// It starts the devices that the target needs. If the target uses what Tenon lacks,
// the error matches [ErrUnsupported] and lists all of it. Models that have the same
// weights share one copy.
func (h *Host) Load(ctx context.Context, target string, options ...LoadOption) (*Model, error) {
	from := h.newLoader(ctx, options)
	return h.load(ctx, target, from.config.planOf(target), from)
}

// LoadPlan is Load for a plan that is not in the config.
func (h *Host) LoadPlan(ctx context.Context, plan PlanConfig, options ...LoadOption) (*Model, error) {
	if err := (Config{Plans: map[string]PlanConfig{"plan": plan}}).check(); err != nil {
		return nil, err
	}
	return h.load(ctx, "plan", plan, h.newLoader(ctx, options))
}

// LoadGraph is Load for a model that was built in Go.
func (h *Host) LoadGraph(ctx context.Context, g *graph.Graph, options ...LoadOption) (*Model, error) {
	file, err := (*onnx.Draft)(g).File()
	if err != nil {
		return nil, fmt.Errorf("graph: %w", err)
	}
	from := h.newLoader(ctx, options)
	from.graph = &source{File: file, name: "graph", device: cmp.Or(from.device, defaultDevice), drafted: true}
	return h.load(ctx, "graph", PlanConfig{Jobs: make([]JobConfig, 1)}, from)
}

func (h *Host) load(ctx context.Context, name string, plan PlanConfig, from *loader) (*Model, error) {
	m := &Model{host: h, name: name, priority: plan.Priority}
	from.holds = &m.ops
	h.mu.Lock()
	closed := h.closed
	h.models[m] = struct{}{}
	m.enter() // loading counts as a run, so closing the host cannot free the model under it
	h.mu.Unlock()
	defer m.leave()
	err := ErrClosed
	if !closed {
		err = m.build(ctx, plan, from)
	}
	if err != nil {
		m.Close()
		if err = m.explain(err, nil); !mentions(err.Error(), name) {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return nil, err
	}
	return m, nil
}

// mentions reports whether a message has a name as a whole, and not as part of a longer word.
func mentions(message, name string) bool {
	message = " " + message + " "
	for _, before := range ` "/\` {
		for _, after := range ` ":,;` {
			if strings.Contains(message, string(before)+name+string(after)) {
				return true
			}
		}
	}
	return name == ""
}

func (m *Model) build(ctx context.Context, plan PlanConfig, from *loader) error {
	loaded := map[*onnx.Extent]*ir.Constant{}
	linked, err := link(plan, from, func(s *source, to *lower.Source) error { return m.loadWeights(ctx, s, to, loaded) })
	if err != nil {
		return err
	}
	if len(linked.Unsupported) > 0 {
		return fmt.Errorf("%w: %s", ErrUnsupported, strings.Join(linked.Unsupported, "; "))
	}
	m.inputs, m.outputs, m.pipeline = linked.inputs, linked.outputs, linked.pipeline
	for _, v := range m.variables {
		linked.function.AddParameter(v.slot, v.Dims)
	}
	m.function = m.host.engine.NewFunction(linked.function, m.weights)
	m.prover = &rows.Prover{Function: linked.function, Outputs: namesOf(m.outputs)}
	if m.split, err = m.splitOf(plan, linked.fixedRows); err != nil {
		return err
	}
	for _, device := range m.devices {
		if _, err := m.host.device(device).Start(ctx); err != nil {
			return err
		}
	}
	m.checkpoints = linked.checkpoints
	if err := m.checkpoints.start(ctx, m); err != nil {
		return err
	}
	if err := m.compileEarly(ctx); err != nil {
		return err
	}
	for _, bundle := range m.weights {
		if err := bundle.ReadRest(ctx); err != nil {
			return err
		}
	}
	return nil
}

// loadWeights is a [weightLoader]. loaded has the weights of earlier stages, since an encoder
// and its decoder share their table of tokens.
func (m *Model) loadWeights(ctx context.Context, s *source, to *lower.Source, loaded map[*onnx.Extent]*ir.Constant) (err error) {
	if err := m.host.checkDevice(s.device); err != nil {
		return err
	}
	if !slices.Contains(m.devices, s.device) {
		m.devices = append(m.devices, s.device)
	}
	if to.Variables, err = m.loadVariables(ctx, s); err != nil {
		return err
	}
	keepsPacks, err := m.host.keepsPacks(ctx, s.device)
	if err != nil {
		return err
	}
	stored := slices.DeleteFunc(slices.Clone(s.Graph.Initializers), func(t *onnx.Tensor) bool {
		return t.Extent == nil || slices.Contains(s.variables, t.Name)
	})
	fresh := slices.DeleteFunc(slices.Clone(stored), func(t *onnx.Tensor) bool { return loaded[t.Extent] != nil })
	bundle, constants, err := m.host.engine.Weights.Load(ctx, s.File, fresh, keepsPacks, to.Job.Precision)
	if err != nil {
		return err
	}
	m.weights, to.Weights = append(m.weights, bundle), constants
	for _, t := range stored {
		constants[t] = cmp.Or(constants[t], loaded[t.Extent])
		loaded[t.Extent] = constants[t]
	}
	return nil
}
