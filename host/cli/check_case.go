package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxvalue"
	"github.com/tenon-runtime/tenon/host/tensor"
)

const dataSetPrefix = "test_data_set_"

// checker runs ONNX test folders.
type checker struct {
	host    *host.Host
	options []host.LoadOption
	within  tolerance
}

func (c checker) runCase(ctx context.Context, dir string) (err error) {
	path := filepath.Join(dir, modelFile)
	model, err := c.host.Load(ctx, path, c.options...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, model.Close()) }()
	// The files are numbered by the graph's own order, and typed by its declarations.
	file, err := onnx.OpenPath(path)
	if err != nil {
		return err
	}
	defer file.Close()
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	sets := slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasPrefix(e.Name(), dataSetPrefix) })
	if len(sets) == 0 {
		return fmt.Errorf("there is no %s* folder", dataSetPrefix)
	}
	for _, set := range sets {
		if err := c.runDataSet(ctx, model, file.Graph, filepath.Join(dir, set.Name())); err != nil {
			if len(sets) > 1 {
				err = labelled(set.Name(), err)
			}
			return err
		}
	}
	return nil
}

func (c checker) runDataSet(ctx context.Context, model *host.Model, graph *onnx.Graph, dir string) error {
	inputs, err := readValues(dir, "input", fedInputs(graph, dir))
	defer inputs.Release()
	if err != nil {
		return err
	}
	expected, err := readValues(dir, "output", graph.Outputs)
	defer expected.Release()
	if err != nil {
		return err
	}
	outputs, err := model.Run(ctx, inputs)
	if err != nil {
		return err
	}
	defer outputs.Release()
	for _, output := range graph.Outputs {
		if err := c.within.compare(outputs[output.Name], expected[output.Name]); err != nil {
			return fmt.Errorf("output %q: %w", output.Name, err)
		}
	}
	return nil
}

// fedInputs leaves out the inputs that have an initializer, unless every input has a file.
func fedInputs(graph *onnx.Graph, dir string) []onnx.ValueInfo {
	if exists(valuePath(dir, "input", len(graph.Inputs)-1)) {
		return graph.Inputs
	}
	return slices.DeleteFunc(slices.Clone(graph.Inputs), func(input onnx.ValueInfo) bool {
		return slices.ContainsFunc(graph.Initializers, func(t *onnx.Tensor) bool { return t.Name == input.Name })
	})
}

// readValues reads one numbered file for each declared value.
func readValues(dir, role string, declared []onnx.ValueInfo) (tensor.Map, error) {
	values := tensor.Map{}
	for i, info := range declared {
		path := valuePath(dir, role, i)
		data, err := os.ReadFile(path)
		if err != nil {
			return values, err
		}
		value, err := onnxvalue.Decode(data, info.Type)
		if err != nil {
			return values, labelled(path, err)
		}
		values[info.Name] = value
	}
	if extra := valuePath(dir, role, len(declared)); exists(extra) {
		return values, fmt.Errorf("%s matches no %s of the model", extra, role)
	}
	return values, nil
}

func valuePath(dir, role string, index int) string {
	return filepath.Join(dir, fmt.Sprintf("%s_%d.pb", role, index))
}
