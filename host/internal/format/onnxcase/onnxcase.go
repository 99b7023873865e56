// Package onnxcase takes the folders of ONNX's test data and gives their cases: a model, and
// sets of inputs with the outputs to expect. The check command calls it.
package onnxcase

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/onnxvalue"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// ModelFile is the name of the model in a case's folder.
const ModelFile = "model.onnx"

const dataSetPrefix = "test_data_set_"

// Find returns the cases in or below some folders. Their paths are absolute, so that no name
// in the config can shadow one.
func Find(dirs []string) (cases []string, err error) {
	for _, dir := range dirs {
		found, err := casesBelow(dir)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no test case: expected %s and %s0 in it, or in folders below it", dir, ModelFile, dataSetPrefix)
		}
		cases = append(cases, found...)
	}
	return cases, nil
}

// casesBelow counts a folder with half a case as one, so that it fails aloud. It
// follows a link only to a case, and so cannot loop.
func casesBelow(dir string) ([]string, error) {
	if isCase(dir) {
		dir, err := filepath.Abs(dir)
		return []string{dir}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var cases []string
	for _, entry := range entries {
		if child := filepath.Join(dir, entry.Name()); entry.IsDir() || isCase(child) {
			found, err := casesBelow(child)
			if err != nil {
				return nil, err
			}
			cases = append(cases, found...)
		}
	}
	return cases, nil
}

func isCase(dir string) bool {
	return exists(filepath.Join(dir, ModelFile)) || exists(filepath.Join(dir, dataSetPrefix+"0"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// EachDataSet calls check for each data set of a case, up to the first error. The values are
// valid during the call.
func EachDataSet(dir string, check func(inputs, expected tensor.Map) error) error {
	// The files are numbered by the graph's own order, and typed by its declarations.
	file, err := onnx.OpenPath(filepath.Join(dir, ModelFile))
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
		err := checkDataSet(filepath.Join(dir, set.Name()), file.Graph, check)
		if err != nil && len(sets) > 1 {
			return fmt.Errorf("%s: %w", set.Name(), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func checkDataSet(dir string, graph *onnx.Graph, check func(inputs, expected tensor.Map) error) error {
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
	return check(inputs, expected)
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
			return values, fmt.Errorf("%s: %w", path, err)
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
