package repository

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/source/toolchain"
)

const firstVersion = "1"

// source is something that the host can load, and what clients call it.
type source struct{ name, version, target string }

// configured returns the names of a config's models and plans.
func configured(config host.Config) []string {
	return slices.Concat(slices.Sorted(maps.Keys(config.Models)), slices.Sorted(maps.Keys(config.Plans)))
}

// resolve returns what the targets stand for now, by name, even if some stand for nothing.
func resolve(config host.Config, targets []string) (map[string]source, error) {
	sources := map[string]source{}
	var errs []error
	for _, target := range targets {
		found, err := sourcesOf(config, target)
		errs = append(errs, err)
		for _, s := range found {
			if other, taken := sources[s.name]; taken && other != s {
				errs = append(errs, fmt.Errorf("%s and %s would both be served as %q: name one, as in NAME=%[2]s", other.target, s.target, s.name))
			} else if s.name == "" || !utf8.ValidString(s.name) {
				errs = append(errs, fmt.Errorf("%q needs a name in UTF-8: give it as NAME=TARGET", s.target))
			} else {
				sources[s.name] = s
			}
		}
	}
	return sources, errors.Join(errs...)
}

func sourcesOf(config host.Config, target string) ([]source, error) {
	if _, isOp := config.Ops[target]; isOp || slices.Contains(configured(config), target) {
		return []source{{target, firstVersion, target}}, nil
	}
	info, err := os.Stat(target)
	if err == nil && info.IsDir() {
		return scan(target)
	}
	if name, rest, named := strings.Cut(target, "="); named && err != nil && !strings.ContainsAny(name, `/\`) {
		sources, err := sourcesOf(config, rest)
		if len(sources) == 1 {
			sources[0].name = name
		}
		return sources, err
	}
	return []source{{toolchain.NameOf(target), firstVersion, target}}, nil
}

// scan finds the models in a folder. It follows links but never resolves them, since a
// mount may be a link that only works as one.
func scan(folder string) (sources []source, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, file := entry.Name(), filepath.Join(folder, entry.Name())
		if strings.HasPrefix(name, ".") { // such as the ..data of a Kubernetes volume
			continue
		}
		if version, model := newest(file); model != "" {
			sources = append(sources, source{name, version, model})
		} else if base, isModel := strings.CutSuffix(name, ".onnx"); isModel {
			sources = append(sources, source{base, firstVersion, file})
		}
	}
	// The folder may itself be one model's, with versions in it.
	if version, model := newest(folder); version != "" && filepath.Dir(model) != filepath.Clean(folder) {
		absolute, err := filepath.Abs(folder)
		return []source{{filepath.Base(absolute), version, model}}, err
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("the folder %s has no NAME.onnx, NAME/model.onnx or NAME/VERSION/model.onnx", folder)
	}
	return sources, nil
}

// newest returns the model of the highest version in a folder, or else the folder's own.
func newest(folder string) (version, model string) {
	entries, _ := os.ReadDir(folder) // what is no folder has no versions
	highest := -1
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil && number > highest {
			if file := modelIn(filepath.Join(folder, entry.Name())); file != "" {
				highest, model = number, file
			}
		}
	}
	if model == "" {
		highest, model = 1, modelIn(folder)
	}
	if model == "" {
		return "", ""
	}
	return strconv.Itoa(highest), model
}

// modelIn returns a folder's model.onnx, which in Triton's layout may be a folder that
// holds a model.onnx and its external data.
func modelIn(folder string) string {
	file := filepath.Join(folder, "model.onnx")
	info, err := os.Stat(file)
	if err != nil {
		return ""
	}
	if info.IsDir() {
		return modelIn(file)
	}
	return file
}
