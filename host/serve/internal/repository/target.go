package repository

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-runtime/tenon/host"
	"github.com/tenon-runtime/tenon/host/internal/source/hub"
	"github.com/tenon-runtime/tenon/host/internal/source/toolchain"
	"github.com/tenon-runtime/tenon/host/serve/internal/triton"
)

// source is where one model comes from.
type source struct {
	// name is what clients call it. target is what the host loads, or the model's folder.
	name, target string
	// folder is set for a model in Triton's layout, and err if that folder cannot be read.
	folder *triton.Folder
	err    error
}

// versions returns the versions to try, newest first, and how many of them to serve.
func (s source) versions() (candidates []triton.Version, count int) {
	if s.folder != nil {
		return s.folder.Versions, s.folder.Count
	}
	return []triton.Version{{Number: 1, File: s.target}}, 1
}

// configured returns the names of a config's models and plans.
func configured(config *host.Config) []string {
	return slices.Concat(slices.Sorted(maps.Keys(config.Models)), slices.Sorted(maps.Keys(config.Plans)))
}

// targets is what a server was asked to serve.
type targets struct {
	listed []string
	// wholeConfig adds every model and plan that the config has at the time.
	wholeConfig bool
}

// resolve returns the models that the targets stand for now, by name. A target that
// cannot be read gives an error, and does not hide the others.
func (t targets) resolve(config *host.Config) (map[string]source, error) {
	all := t.listed
	if t.wholeConfig {
		all = slices.Concat(configured(config), all)
	}
	if len(all) == 0 {
		return nil, errors.New("there is nothing to serve: no target was given, and the config has no model or plan")
	}
	sources := map[string]source{}
	var errs []error
	for _, target := range all {
		found, err := sourcesOf(config, target)
		errs = append(errs, err)
		for _, s := range found {
			if other, taken := sources[s.name]; taken && other.target != s.target {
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

func sourcesOf(config *host.Config, target string) ([]source, error) {
	if _, isOp := config.Ops[target]; isOp || slices.Contains(configured(config), target) {
		return []source{{name: target, target: target}}, nil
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
	return []source{{name: nameOf(target), target: target}}, nil
}

// nameOf returns a file's name without its extension, or all of a repository's.
func nameOf(target string) string {
	if ref, err := hub.Parse(target); err == nil && ref.Path == "" {
		return path.Base(ref.Repo)
	}
	return toolchain.NameOf(triton.Unsplit(target))
}

// scan finds the models in a folder. It follows links but never resolves them, since a
// mount may be a link that only works as one.
func scan(dir string) (sources []source, err error) {
	// The folder may itself be one model's, with a config.pbtxt or versions in it.
	own, err := triton.Open(dir)
	if err != nil {
		return nil, err
	}
	if own != nil && (own.HasConfig() || filepath.Dir(own.Versions[0].File) != filepath.Clean(dir)) {
		absolute, err := filepath.Abs(dir)
		return []source{{name: cmp.Or(own.Name(), filepath.Base(absolute)), target: filepath.Clean(dir), folder: own}}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files := triton.GGUFs(dir)
	for _, entry := range entries {
		s := source{name: entry.Name(), target: filepath.Join(dir, entry.Name())}
		if strings.HasPrefix(s.name, ".") || s.name == "lost+found" { // volumes have these, and ..data
			continue
		}
		s.folder, s.err = triton.Open(s.target)
		if s.folder != nil && cmp.Or(s.folder.Name(), s.name) != s.name {
			s.err = fmt.Errorf("%s: the name in its config.pbtxt is %q, and must be that of the folder", s.target, s.folder.Name())
		}
		isModel := s.folder != nil || s.err != nil
		if !isModel {
			s.name, isModel = strings.CutSuffix(s.name, ".onnx")
		}
		if isModel {
			sources = append(sources, s)
		} else { // such as one model at several precisions
			files = append(files, triton.GGUFs(s.target)...)
		}
	}
	for _, file := range files {
		sources = append(sources, source{name: nameOf(file), target: file})
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("the folder %s is no checkpoint, and has no NAME.onnx, NAME.gguf, NAME/model.onnx or NAME/VERSION/model.onnx", dir)
	}
	return sources, nil
}
