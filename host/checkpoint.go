package host

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/compile/ir"
	"github.com/tenon-runtime/tenon/host/internal/compile/lower"
	"github.com/tenon-runtime/tenon/host/internal/decode"
	"github.com/tenon-runtime/tenon/host/internal/pipeline"
	"github.com/tenon-runtime/tenon/host/internal/source/hub"
	"github.com/tenon-runtime/tenon/internal/lists"
)

// This file finds a checkpoint's files, and links its stages as one job of a plan.

// checkpoint is a model whose path names a folder, a GGUF file, or the ONNX file of a decoder.
type checkpoint struct {
	ModelConfig
	name   string
	source pipeline.Source
}

// checkpoints is what the checkpoints in a plan have beside the plan's function.
type checkpoints struct {
	pipelines []*pipeline.Pipeline
	// apart are the stages that a decoder's scheduler runs.
	apart []*decode.Function
	// rounded are the networks whose weights a precision rounds, but for the steps of decoders.
	rounded []*lower.Linker
}

func (c checkpoints) start(ctx context.Context, m *Model) error {
	for _, f := range c.apart {
		f.Compiled = m.host.engine.NewFunction(f.Linked, m.weights)
	}
	for _, p := range c.pipelines {
		if err := p.Start(ctx, &m.host.pages); err != nil {
			return err
		}
	}
	// These come after the decoders, from whose packs their encoders gather.
	for _, network := range c.rounded {
		if err := m.packEarly(ctx, network); err != nil {
			return err
		}
	}
	return nil
}

func (c checkpoints) stop() {
	for _, p := range c.pipelines {
		p.Stop()
	}
	for _, f := range c.apart {
		f.Compiled.Close()
	}
}

// These match what users give in place of a checkpoint.
var (
	hubPage        = regexp.MustCompile(`^https?://(?:www\.)?(?:huggingface|hf)\.co/([^/?#]+(?:/[^/?#]+)?)(?:/(?:blob|resolve|tree)/([^?#]+))?`)
	checkpointFile = regexp.MustCompile(`^(config\.json|model(-\d+-of-\d+)?\.safetensors(\.index\.json)?)$`)
)

// checkpointOf returns the checkpoint that a job names, or nil if it names something else.
func (l *loader) checkpointOf(job JobConfig) (*checkpoint, error) {
	if l.graph != nil || job.Op != "" || l.config.isOp(job.Model) {
		return nil, nil
	}
	config, named := l.config.Models[job.Model]
	c := &checkpoint{ModelConfig: config, name: job.Model}
	if !named {
		c.Path, c.name = job.Model, path.Base(filepath.ToSlash(job.Model))
	}
	if page := hubPage.FindStringSubmatch(c.Path); page != nil {
		return nil, fmt.Errorf("%s is a web address: for a model of the hub, write hf://%s", c.Path, strings.TrimSuffix(page[1]+"@"+page[2], "@"))
	}
	generates := cmp.Or(l.task, c.Task) == "generate"
	var err error
	if c.source.Files, err = l.folder(c.Path); c.source.Files == nil && err == nil && (pipeline.IsGGUF(c.Path) || generates && path.Ext(c.Path) == ".onnx") {
		c.source.Files, c.source.File, err = l.beside(c.Path)
	}
	c.source.Precision = ir.Precision(cmp.Or(l.precision, c.Precision))
	if c.source.Files == nil {
		if dir, file := filepath.Split(c.Path); err == nil && checkpointFile.MatchString(file) {
			err = fmt.Errorf("%s is one file of a checkpoint: give its folder, %s", c.Path, cmp.Or(dir, "./"))
		}
		if err == nil && (c.Task != "" || len(c.Set) > 0 || len(c.Stages) > 0) {
			err = fmt.Errorf("task, set and stages are for a checkpoint, and %s is no folder or GGUF file", cmp.Or(c.Path, "a graph"))
		}
		return nil, err
	}
	if len(c.Variables) > 0 {
		return nil, fmt.Errorf("%w: variables in a checkpoint; export it to ONNX to change its weights while it runs", ErrUnsupported)
	}
	return c, nil
}

// folder returns the files of a path that names a folder or a repository, and otherwise nil.
func (l *loader) folder(name string) (fs.FS, error) {
	switch {
	case hub.IsURL(name):
		ref, err := hub.Parse(name)
		if err != nil || ref.Path != "" && !strings.HasSuffix(name, "/") { // The hub cannot say what is a folder.
			return nil, err
		}
		return hub.FS(l.ctx, ref, l.host.hubReporter(), pipeline.LikelyFiles...), nil
	case l.files != nil:
		if info, err := fs.Stat(l.files, path.Clean(name)); err == nil && info.IsDir() && name != "" {
			return fs.Sub(l.files, path.Clean(name))
		}
	default:
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			return os.DirFS(name), nil
		}
	}
	return nil, nil
}

// beside returns a folder that has a file, and the file's path in it.
func (l *loader) beside(name string) (folder fs.FS, file string, err error) {
	switch {
	case hub.IsURL(name):
		ref, err := hub.Parse(name)
		if err != nil {
			return nil, "", err
		}
		file, ref.Path = ref.Path, ""
		return hub.FS(l.ctx, ref, l.host.hubReporter()), file, nil
	case l.files != nil:
		return l.files, path.Clean(name), nil
	}
	dir, file := filepath.Split(name)                                                    // Not cleaned: "link/.." is not ".".
	if above, nested := strings.CutSuffix("/"+filepath.ToSlash(dir), "/onnx/"); nested { // The tokenizer may be above it.
		return os.DirFS(dir[:len(above)] + "."), "onnx/" + file, nil
	}
	return os.DirFS(dir + "."), file, nil
}

// resolveCheckpoint returns the body of all a checkpoint's stages. Their jobs' names start with prefix.
func (l *linked) resolveCheckpoint(c *checkpoint, prefix string, from *loader, loadWeights weightLoader) (*lower.Body, error) {
	task, set := cmp.Or(from.task, c.Task), Settings{}
	if task == c.Task || c.Task == "" { // The config's settings are those of the config's task.
		maps.Copy(set, c.Set)
	}
	if from.settings["prompt"] != nil || from.settings["prompt_name"] != nil {
		delete(set, "prompt")
		delete(set, "prompt_name")
	}
	maps.Copy(set, from.settings)
	p, err := pipeline.Open(c.source, task, set)
	if err != nil {
		return nil, err
	}
	defer p.Close()
	l.pipeline, l.pipelines = p, append(l.pipelines, p)
	names := lists.Map(p.Stages, func(stage pipeline.Stage) string { return stage.Name })
	for _, name := range slices.Sorted(maps.Keys(c.Stages)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no stage %q to replace; the stages of %s are %q", name, p.Name, names)
		}
	}

	s := stager{linked: l, checkpoint: c, prefix: prefix, from: from, loadWeights: loadWeights}
	var linker lower.Linker
	for stages := p.Stages; len(stages) > 0; {
		count := s.batchedTogether(stages)
		switch {
		case count > 0:
			err = s.addBatched(&linker, stages[:count])
		case stages[0].Function != nil:
			err = s.linkApart(stages[0])
		default:
			err = s.add(&linker, stages[0])
		}
		if err != nil {
			return nil, err
		}
		stages = stages[max(count, 1):]
	}
	return linker.Body(), nil
}

// stager links the stages of one checkpoint.
type stager struct {
	*linked
	*checkpoint
	prefix      string
	from        *loader
	loadWeights weightLoader
}

// batchedTogether counts the stages at the start that share a queue. One that the config
// replaces ends them, since nothing says that it keeps rows apart.
func (s stager) batchedTogether(stages []pipeline.Stage) (count int) {
	for _, stage := range stages {
		if _, replaced := s.checkpoint.Stages[stage.Name]; replaced || stage.Queue == nil || stage.Queue != stages[0].Queue {
			break
		}
		count++
	}
	return count
}

func (s stager) addBatched(linker *lower.Linker, stages []pipeline.Stage) error {
	var inner lower.Linker
	for _, stage := range stages {
		if err := s.add(&inner, stage); err != nil {
			return err
		}
	}
	body, job := inner.Body(), s.tag(stages[0])
	return linker.Add(job, lower.Enclose(body, stages[0].Queue.Operator(body), ir.Origin{Label: "batches", Job: job}), nil, nil)
}

// linkApart makes a stage a function of its own.
func (s stager) linkApart(stage pipeline.Stage) (err error) {
	if _, replaced := s.checkpoint.Stages[stage.Name]; !replaced && stage.File == nil {
		return nil
	}
	var linker lower.Linker
	if err := s.add(&linker, stage); err != nil {
		return err
	}
	f := stage.Function
	f.Linked, f.Outputs, err = linker.Link(nil)
	f.Inputs, s.apart = linker.Inputs, append(s.apart, f)
	return err
}

func (s stager) tag(stage pipeline.Stage) *ir.JobTag {
	return &ir.JobTag{Name: s.prefix + stage.Name, Device: cmp.Or(s.from.device, s.Device, defaultDevice), Precision: s.source.Precision,
		Tally: ir.TallyOf(s.from.ctx)}
}

func (s stager) add(linker *lower.Linker, stage pipeline.Stage) error {
	job, in, out := s.tag(stage), stage.In, stage.Out
	from := &source{File: stage.File, name: stage.Name, device: job.Device, operators: stage.Operators}
	if config, replaced := s.checkpoint.Stages[stage.Name]; replaced {
		var err error
		if from, err = s.from.open(config); err != nil {
			return fmt.Errorf("stage %s: %w", stage.Name, err)
		}
		defer from.Close()
		job.Device, in, out = from.device, config.In, config.Out
	}
	body, err := s.resolveSource(job, from, stage.Name, s.from, s.loadWeights)
	if err != nil {
		return err
	}
	s.linked.Stages = append(s.linked.Stages, describeStage(job.Name, from, body, in, out))
	if job.Precision.Rounds() && stage.File != nil && (stage.Function == nil || stage.IsEncoder) {
		alone := new(lower.Linker)
		if err := alone.Add(job, body, nil, nil); err != nil {
			return err
		}
		s.rounded = append(s.rounded, alone)
	}
	return linker.Add(job, body, in, out)
}

func describeStage(name string, from *source, body *lower.Body, in, out map[string]string) Stage {
	stage := Stage{Name: name, Inputs: describePorts(body.Inputs), Outputs: describePorts(body.Outputs)}
	if from.op != nil {
		stage.Op = from.op.Name
	}
	for i, port := range stage.Inputs {
		stage.Inputs[i].Name = cmp.Or(in[port.Name], port.Name)
	}
	for i, port := range stage.Outputs {
		stage.Outputs[i].Name = cmp.Or(out[port.Name], port.Name)
	}
	return stage
}
