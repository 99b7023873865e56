package host

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// OpConfig gives a custom op a name, and says what it may do. docs/ops.md is the guide.
type OpConfig struct {
	// Wasm is the module: a file, or hf://ORG/REPO[@REVISION]/PATH.
	Wasm string `toml:"wasm"`
	// Source, in place of Wasm, is a folder to build on first use.
	Source string `toml:"source"`
	// Files are all that the op can read: paths or URLs, by the names that it asks for.
	Files map[string]string `toml:"files"`
	// ONNX has the op serve the nodes of an operator inside models, as in
	// "com.example::MeanPool". It takes the place of Tenon's own, if there is one.
	ONNX string `toml:"onnx"`
	// Timeout bounds each call, and the module's start-up. The default is 30 seconds.
	Timeout Duration `toml:"timeout"`
	// Memory bounds the op's own memory in each sandbox, and apart from that the outputs
	// that it sizes itself. The default is 1 GiB. [Limits.Memory] covers only the outputs.
	Memory Size `toml:"memory"`
	// Sandboxes bounds how many calls run at once, as a device's Streams does.
	Sandboxes int `toml:"sandboxes"`
	// Sample is the inputs that the commands use when they are given none.
	Sample map[string]any `toml:"sample"`
}

// Duration is a length of time. In TOML it is text such as "2s" or "500ms".
type Duration time.Duration

// UnmarshalText reads a number and its unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	if err != nil {
		return fmt.Errorf(`expected a time with its unit, such as "2s" or "500ms", got %q`, text)
	}
	*d = Duration(parsed)
	return nil
}

const (
	minOpMemory = 64 << 10
	maxOpMemory = 4 << 30
)

var operatorName = regexp.MustCompile(`^([^\s:]*::)?[^\s:]+$`)

// operator is the ONNX key as the operator table spells it.
func (o OpConfig) operator() string {
	return strings.TrimPrefix(strings.TrimPrefix(o.ONNX, "ai.onnx::"), "::")
}

func (o OpConfig) check(name string, c Config) error {
	_, isModel := c.Models[name]
	_, isPlan := c.Plans[name]
	switch server := c.opServing(o.operator()); {
	case isModel || isPlan:
		return errors.New("a model or a plan has the same name")
	case (o.Wasm == "") == (o.Source == ""):
		return errors.New("expected either wasm or source")
	case o.ONNX != "" && !operatorName.MatchString(o.ONNX):
		return fmt.Errorf(`expected onnx to be like "com.example::MeanPool" or "Gelu", got %q`, o.ONNX)
	case o.ONNX != "" && server != name:
		return fmt.Errorf("op %q serves %s too", server, o.ONNX)
	case o.Timeout < 0:
		return fmt.Errorf("expected a timeout above 0, got %v", time.Duration(o.Timeout))
	case o.Memory != 0 && (o.Memory < minOpMemory || o.Memory > maxOpMemory):
		return fmt.Errorf(`expected memory from 64 KiB to 4 GiB, as in "256MiB", got %d bytes`, o.Memory)
	}
	return cmp.Or(checkRange("sandboxes", o.Sandboxes, maxStreams), checkEach("file", o.Files, func(_, path string) error {
		if path == "" {
			return errors.New("it has no path")
		}
		return nil
	}))
}

// opServing returns the first name of an op that serves an ONNX operator, or "".
func (c Config) opServing(operator string) (first string) {
	for name, op := range c.Ops {
		if op.ONNX != "" && op.operator() == operator && (first == "" || name < first) {
			first = name
		}
	}
	return first
}
