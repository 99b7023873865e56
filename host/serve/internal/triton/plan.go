package triton

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/graph"
)

// largestBatch is the most that a config's batch.max_size may be.
const largestBatch = 1 << 20

// Plan is one version of a model in the host's terms.
type Plan struct {
	host.PlanConfig
	Signature
	// Models has the small graphs, named by jobs, that do the config's reshapes.
	Models map[string]host.ModelConfig
}

// Repository is what [Folder.Plan] needs from its caller.
type Repository interface {
	// Inspect describes an ONNX file.
	Inspect(file string) (*host.Inspection, error)
	// Member finds a served model for an ensemble's step. A version under 1 is the newest.
	Member(name string, version int64) (*Folder, Version, error)
}

// Plan translates a version. It returns only the outputs that the config lists. An ensemble
// is batched as a whole if any of its members has dynamic_batching.
func (f *Folder) Plan(v Version, r Repository) (*Plan, error) {
	b := builder{Plan: &Plan{Models: map[string]host.ModelConfig{}}, repository: r}
	var err error
	if b.Signature, err = b.add(f, v, wiring{}); err != nil {
		return nil, err
	}
	for _, port := range b.Signature.Outputs {
		b.PlanConfig.Outputs = append(b.PlanConfig.Outputs, port.Name)
	}
	if b.batching && b.MaxBatch > 0 {
		b.Batch = host.BatchConfig{MaxSize: min(b.MaxBatch, largestBatch), MaxDelay: host.Duration(b.delay)}
	}
	return b.Plan, nil
}

type builder struct {
	*Plan
	repository Repository
	// enclosing has the paths of the ensembles whose steps are being added.
	enclosing []string
	// batching is set once a config has dynamic_batching, and delay is the longest of theirs.
	batching bool
	delay    time.Duration
}

// wiring gives a model's tensors their names in the plan. Those that in and out lack get
// the prefix scope, so that the tensors of two models never meet by chance.
type wiring struct {
	scope   string
	in, out map[string]string
}

func (w wiring) input(name string) string  { return cmp.Or(w.in[name], w.scope+name) }
func (w wiring) output(name string) string { return cmp.Or(w.out[name], w.scope+name) }

// add appends the jobs of one folder: the reshapes of its inputs, its model or its
// ensemble's steps, and the reshapes of its outputs.
func (b *builder) add(f *Folder, v Version, outer wiring) (Signature, error) {
	config := filepath.Join(f.Path, configFile)
	s, err := f.signature()
	if err != nil {
		return s, within(config, err)
	}
	var model *host.Inspection
	if len(f.steps()) == 0 {
		if model, err = b.repository.Inspect(v.File); err != nil {
			return s, err
		}
		if err := s.complete(model); err != nil {
			return s, within(config, err)
		}
	}
	if batching := f.config.GetDynamicBatching(); batching != nil {
		const longest = uint64(time.Hour / time.Microsecond) // well short of overflow
		delay := time.Duration(min(batching.GetMaxQueueDelayMicroseconds(), longest)) * time.Microsecond
		b.batching, b.delay = true, max(b.delay, delay)
	}

	inner := wiring{outer.scope, map[string]string{}, map[string]string{}}
	maps.Copy(inner.in, outer.in)
	maps.Copy(inner.out, outer.out)
	for _, p := range s.Inputs {
		if p.reshape != nil {
			inner.in[p.Name] = outer.scope + "reshaped input " + p.Name
			b.addReshape(p, p.Shape, p.reshape, outer.input(p.Name), inner.input(p.Name))
		}
	}
	reshaped := slices.DeleteFunc(slices.Clone(s.Outputs), func(p Port) bool { return p.reshape == nil })
	for _, p := range reshaped {
		inner.out[p.Name] = outer.scope + "output to reshape " + p.Name
	}
	if model != nil {
		b.addModel(v.File, model, inner)
	} else if err := b.addSteps(f, &s, inner); err != nil {
		return s, within(config, err)
	}
	for _, p := range reshaped {
		b.addReshape(p, p.reshape, p.Shape, inner.output(p.Name), outer.output(p.Name))
	}
	return s, nil
}

func (b *builder) addModel(file string, model *host.Inspection, w wiring) {
	job := host.JobConfig{Model: file, In: map[string]string{}, Out: map[string]string{}}
	for _, port := range model.Inputs {
		job.In[port.Name] = w.input(port.Name)
	}
	for _, port := range model.Outputs {
		job.Out[port.Name] = w.output(port.Name)
	}
	b.Jobs = append(b.Jobs, job)
}

// addReshape appends a job that gives the tensor in, of the shape from, the shape to.
// The free axes of the two shapes pair up in order.
func (b *builder) addReshape(p Port, from, to []int, in, out string) {
	g := graph.New()
	x := g.Input("in", p.DType, from...)
	sizes, axis := []graph.Value{g.Ints()}, 0
	for _, size := range to {
		if size >= 0 {
			sizes = append(sizes, g.Ints(size))
			continue
		}
		axis += slices.Index(from[axis:], -1) + 1
		sizes = append(sizes, g.Op("Shape", graph.Attributes{"start": axis - 1, "end": axis}, x))
	}
	g.Output("out", g.Op("Reshape", graph.Attributes{"allowzero": 1}, x, g.Op("Concat", graph.Attributes{"axis": 0}, sizes...)))
	name := fmt.Sprintf("reshape %d of %s", len(b.Models)+1, p.Name)
	b.Models[name] = host.ModelConfig{Graph: g}
	b.Jobs = append(b.Jobs, host.JobConfig{Model: name, In: map[string]string{"in": in}, Out: map[string]string{"out": out}})
}
