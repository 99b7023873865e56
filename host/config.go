package host

import (
	"log/slog"

	"github.com/tenon-runtime/tenon/host/graph"
)

// Config is what config.toml holds. The zero Config runs models on the CPU.
type Config struct {
	// Default is the target of `tenon run` when it is given none.
	Default string                  `toml:"default"`
	Limits  Limits                  `toml:"limits"`
	Devices map[string]DeviceConfig `toml:"devices"`
	Ops     map[string]OpConfig     `toml:"ops"`
	Models  map[string]ModelConfig  `toml:"models"`
	Plans   map[string]PlanConfig   `toml:"plans"`
	Serve   ServeConfig             `toml:"serve"`
	Debug   Debug                   `toml:"debug"`

	// Logger receives what devices and ops print, and news of their deaths. If it is nil,
	// nothing is logged.
	Logger *slog.Logger `toml:"-"`
	// Progress, if not nil, is called as a model downloads. total is -1 until the size is known.
	Progress func(file string, done, total int64) `toml:"-"`
}

// Limits bounds what the whole host uses.
type Limits struct {
	// Memory covers weights, the devices' copies of them, arenas, and outputs until
	// they are released. Runs wait for room. With 0 it is four fifths of what the
	// machine or the container has, and less of a small one.
	Memory Size `toml:"memory"`
}

// Size is a number of bytes. In TOML it is an integer, or text such as "4GiB".
type Size int64

// ModelConfig gives a model a name.
type ModelConfig struct {
	// Path is an ONNX file, a GGUF file or a checkpoint's folder, here or as hf://ORG/REPO[@REVISION][/PATH].
	Path string `toml:"path"`
	// Task is what a checkpoint does. The default is what it was made for.
	Task string `toml:"task"`
	// Set has the task's settings.
	Set Settings `toml:"set"`
	// Stages replaces stages of a checkpoint, by name, each with an op or a model.
	Stages map[string]JobConfig `toml:"stages"`
	// Graph is a model built in Go, in place of Path.
	Graph *graph.Graph `toml:"-"`
	// Variables names the weights that can be changed while the model runs.
	Variables []string `toml:"variables"`
	// Device is where the model runs. The default is "cpu".
	Device string `toml:"device"`
	// Precision is what the weights of its products are rounded to, as by [AtPrecision].
	Precision string `toml:"precision"`
	// Priority is that of runs which ask for none.
	Priority Priority `toml:"priority"`
	// Batch has the server run several requests as one.
	Batch BatchConfig `toml:"batch"`
	// Sample is the inputs that the commands use when they are given none.
	Sample map[string]any `toml:"sample"`
}

// PlanConfig chains models and ops. Jobs are wired by tensor name: what no earlier job
// produces is an input of the plan.
type PlanConfig struct {
	Jobs []JobConfig `toml:"jobs"`
	// Outputs are the tensors that the plan returns. The default is the last job's.
	Outputs []string `toml:"outputs"`
	// MicroBatch, if not 0, splits the first axis of the inputs into slices of this
	// many rows, runs each through all the jobs, and joins the outputs.
	MicroBatch int `toml:"micro_batch"`
	// Unbatched names the inputs that every slice gets whole.
	Unbatched []string `toml:"unbatched"`
	// Priority is that of runs which ask for none.
	Priority Priority `toml:"priority"`
	// Batch has the server run several requests as one.
	Batch BatchConfig `toml:"batch"`
	// Sample is the inputs that the commands use when they are given none.
	Sample map[string]any `toml:"sample"`
}

// JobConfig is one step of a plan.
type JobConfig struct {
	// Model is a name in [Config.Models], a path or a URL.
	Model string `toml:"model"`
	// Op, in place of Model, is a name in [Config.Ops] or a .wasm file.
	Op string `toml:"op"`
	// Attrs are the op's attributes: numbers, booleans, strings, and slices of them.
	Attrs map[string]any `toml:"attrs"`
	// In and Out map the job's own tensor names to the plan's, where they differ.
	In  map[string]string `toml:"in"`
	Out map[string]string `toml:"out"`
}

// Debug has the settings that help to find a fault in Tenon or in a device.
type Debug struct {
	// Poison overwrites each buffer with 0xFF bytes, which are NaNs, as it is freed.
	Poison bool `toml:"poison"`
	// NoGC gives every buffer memory of its own, so nothing is freed or reused.
	NoGC bool `toml:"no_gc"`
	// NoFusion runs each primitive as it was lowered.
	NoFusion bool `toml:"no_fusion"`
}
