// Package triton reads a model's folder in a Triton repository: its versions and its
// config.pbtxt. It takes the folder's path, and gives package repository the versions to
// serve, and for each a plan that the host can load.
package triton

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tenon-runtime/tenon/host/serve/internal/triton/configpb"
)

const defaultFile = "model.onnx"

// Folder is one model's folder.
type Folder struct {
	Path string
	// Versions are those that the version policy may pick, newest first. The policy wants
	// the first Count of them that load.
	Versions []Version
	Count    int
	// config is nil if there is no config.pbtxt.
	config *configpb.Config
}

// Version is a numbered subfolder. Its File is missing if it is still being copied, and an
// ensemble has none.
type Version struct {
	Number int64
	File   string
	// Err says why it has no one file.
	Err error
}

// Open reads a folder. It returns nil if the path has neither a config.pbtxt nor a model.
func Open(path string) (*Folder, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	} else if err != nil {
		return nil, nil // a file, or a link to nothing
	}
	f := &Folder{Path: path}
	if f.config, err = readConfig(path); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		number, err := strconv.ParseInt(entry.Name(), 10, 64)
		if version := filepath.Join(path, entry.Name()); err == nil && number >= 0 && isDir(version) {
			f.Versions = append(f.Versions, f.versionIn(number, version))
		}
	}
	if len(f.steps()) > 0 {
		if len(f.Versions) == 0 { // an ensemble's version folder is empty, so git and object stores drop it
			f.Versions = []Version{{Number: 1}}
		}
	} else if !slices.ContainsFunc(f.Versions, func(v Version) bool { return v.exists() || v.Err != nil }) {
		if own := f.versionIn(1, path); own.exists() {
			f.Versions = []Version{own}
		} else if f.config == nil {
			return nil, nil
		}
	}
	if err := f.applyPolicy(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// HasConfig reports whether there is a config.pbtxt.
func (f *Folder) HasConfig() bool { return f.config != nil }

// Name is the name in config.pbtxt, if it has one.
func (f *Folder) Name() string { return f.config.GetName() }

func (f *Folder) versionIn(number int64, dir string) Version {
	v := Version{Number: number, File: f.fileIn(dir)}
	if files := GGUFs(dir); f.config == nil && len(files) > 1 && !v.exists() {
		v.Err = fmt.Errorf("a version is one model, and its folder has %d GGUF files: keep one there, or give each a folder", len(files))
	}
	return v
}

// fileIn returns the path of a version's model. Triton allows a folder there, which holds
// a model.onnx and its external data. A checkpoint is the version's folder itself, or its one GGUF file.
func (f *Folder) fileIn(version string) string {
	if f.config == nil && isCheckpoint(version) {
		return version
	}
	file := filepath.Join(version, cmp.Or(f.config.GetDefaultModelFilename(), defaultFile))
	if isDir(file) {
		return filepath.Join(file, defaultFile)
	}
	if files := GGUFs(version); f.config == nil && len(files) == 1 && !(Version{File: file}).exists() {
		return files[0]
	}
	return file
}

func (f *Folder) applyPolicy() error {
	f.Count = 1
	switch policy := f.config.GetVersionPolicy(); {
	case policy.GetAll() != nil:
		f.Count = len(f.Versions)
	case policy.GetLatest() != nil:
		f.Count = int(policy.GetLatest().GetNumVersions())
	case policy.GetSpecific() != nil:
		var named []Version
		for _, number := range policy.GetSpecific().GetVersions() {
			version := f.versionIn(number, filepath.Join(f.Path, strconv.FormatInt(number, 10)))
			if i := slices.IndexFunc(f.Versions, func(v Version) bool { return v.Number == number }); i >= 0 {
				version = f.Versions[i]
			}
			named = append(named, version)
		}
		f.Versions, f.Count = named, len(named)
	}
	slices.SortStableFunc(f.Versions, func(a, b Version) int { return cmp.Compare(b.Number, a.Number) })
	f.Versions = slices.CompactFunc(f.Versions, func(a, b Version) bool { return a.Number == b.Number })
	if f.Count == 0 || len(f.Versions) == 0 {
		return errors.New("there is no version to serve: expected a folder such as 1/ that version_policy allows")
	}
	return nil
}

func (v Version) exists() bool {
	_, err := os.Stat(v.File)
	return err == nil
}

// isCheckpoint leaves out a bare export to ONNX, whose clients send tensors, and GGUF files, which
// often come with a config.json.
func isCheckpoint(path string) bool {
	has := func(name string) bool { return Version{File: filepath.Join(path, name)}.exists() }
	return has("modules.json") || has("config.json") &&
		(has("model.safetensors") || !has(defaultFile) && (has("model.safetensors.index.json") || GGUFs(path) == nil))
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
