package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/run/sandbox"
	"github.com/tenon-runtime/tenon/host/internal/source/hub"
)

// LoadOption changes how a target is loaded.
type LoadOption func(*loadOptions)

type loadOptions struct {
	device, precision string
	files             fs.FS
	// config defines the names of models, ops and plans.
	config *Config
	// task and settings are for a checkpoint.
	task     string
	settings Settings
}

// OnDevice runs all of a target on the named device, whatever its config says.
func OnDevice(name string) LoadOption { return func(o *loadOptions) { o.device = name } }

// FromFS reads models, ops' modules and their files from a file system, such as an embed.FS.
// An op must then be a module: one that has an [OpConfig.Source] is an error.
func FromFS(files fs.FS) LoadOption { return func(o *loadOptions) { o.files = files } }

// FromConfig looks names up among the models, ops and plans of config, in place of those
// that the host was opened with. Devices and limits stay the host's.
func FromConfig(config Config) LoadOption { return func(o *loadOptions) { o.config = &config } }

func applyLoadOptions(options []LoadOption) (o loadOptions) {
	for _, option := range options {
		if option != nil {
			option(&o)
		}
	}
	return o
}

// planOf returns the plan that a target names. A lone model or op is a plan of one job.
func (c *Config) planOf(target string) PlanConfig {
	if plan, ok := c.Plans[target]; ok {
		return plan
	}
	return PlanConfig{Jobs: []JobConfig{{Model: target}}, Priority: c.Models[target].Priority}
}

// loader opens what one target is made of.
type loader struct {
	loadOptions
	ctx  context.Context
	host *Host
	// graph stands in for the model of a plan's one job, if it is not nil.
	graph *source
	ops   map[string]*sandbox.Op
	holds *sandbox.Holds
	// inspected is the target of Inspect. An op may then lack attributes that a run needs.
	inspected string
}

func (h *Host) newLoader(ctx context.Context, options []LoadOption) *loader {
	l := &loader{loadOptions: applyLoadOptions(options), ctx: ctx, host: h, ops: map[string]*sandbox.Op{}}
	l.config = cmp.Or(l.config, &h.config)
	return l
}

// source is the model of one job. An op is a model of one node.
type source struct {
	*onnx.File
	name, device, precision string
	// variables names the initializers that can change.
	variables []string
	// op is set if that is what the job is. drafted is set for a model that was built in Go.
	op      *sandbox.Op
	drafted bool
	// operators are those that only this stage of a checkpoint has.
	operators map[string]*lower.Operator
}

func (l *loader) open(job JobConfig) (*source, error) {
	switch {
	case l.graph != nil:
		return l.graph, nil
	case job.Op == "" && !l.config.isOp(job.Model):
		return l.host.openModel(l.ctx, job.Model, l.loadOptions)
	}
	op, err := l.openOp(cmp.Or(job.Op, job.Model))
	if err != nil {
		return nil, err
	}
	if _, err := op.Signature().Settle(job.Attrs); err != nil && (job.Op != "" || job.Model != l.inspected) {
		return nil, fmt.Errorf("op %s: %w", op.Name, err)
	}
	return &source{File: &onnx.File{Model: op.Model(job.Attrs)}, name: op.Name, device: defaultDevice, op: op}, nil
}

// openModel reads the model that a job names: one of the config, a URL or a file.
func (h *Host) openModel(ctx context.Context, model string, o loadOptions) (*source, error) {
	config, named := o.config.Models[model]
	s := &source{name: model, device: cmp.Or(o.device, config.Device, defaultDevice), variables: config.Variables, drafted: config.Graph != nil}
	s.precision = config.Precision
	if !named {
		config.Path = model
		s.name = strings.TrimSuffix(path.Base(filepath.ToSlash(model)), ".onnx")
	}
	var err error
	switch {
	case config.Graph != nil:
		s.File, err = (*onnx.Draft)(config.Graph).File()
	case config.Path == "":
		err = errors.New("expected a model, got an empty name")
	case hub.IsURL(config.Path):
		s.File, err = h.download(ctx, config.Path)
	case o.files != nil:
		s.File, err = onnx.Open(o.files, config.Path)
	default:
		s.File, err = onnx.OpenPath(config.Path)
	}
	if known := o.config.targets(); !named && errors.Is(err, fs.ErrNotExist) && len(known) > 0 && !strings.ContainsAny(model, `./\`) {
		err = fmt.Errorf("%w; nor is it one of the config's %q", err, known)
	} else if _, invalid := hub.Parse("hf://" + model); errors.Is(err, fs.ErrNotExist) && invalid == nil && strings.Count(model, "/") == 1 && path.Ext(model) != ".onnx" {
		err = fmt.Errorf("%w; for a model of the hub, write hf://%s", err, model)
	}
	return s, err
}

func (c *Config) targets() []string {
	return slices.Concat(slices.Sorted(maps.Keys(c.Models)), slices.Sorted(maps.Keys(c.Ops)), slices.Sorted(maps.Keys(c.Plans)))
}

// download fetches a model and its external data, all from one commit.
func (h *Host) download(ctx context.Context, url string) (*onnx.File, error) {
	path, pinned, err := h.fetch(ctx, url)
	if err != nil {
		return nil, err
	}
	locations, err := onnx.ExternalLocations(path)
	if err != nil {
		return nil, err
	}
	for _, location := range locations {
		if _, _, err := hub.Fetch(ctx, pinned.Sibling(location), h.hubReporter()); err != nil {
			return nil, err
		}
	}
	return onnx.OpenPath(path)
}
