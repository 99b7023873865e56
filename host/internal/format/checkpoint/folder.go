// Package checkpoint reads the folder that transformers or sentence-transformers saves, or a GGUF
// file: its settings, and where each weight lies. It gives them no meaning; packages architecture
// and pipeline do.
//
// Files are opened by name and never listed, as a mirror of the hub need not offer a listing.
package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
	"github.com/tenon-runtime/tenon/host/internal/format/onnx"
	"github.com/tenon-runtime/tenon/host/internal/format/textfile"
)

// maxJSONBytes is far above the index of the largest sharded checkpoint.
const maxJSONBytes = 64 << 20

// Folder is a checkpoint, or a folder in one.
type Folder struct {
	root fs.FS
	dir  string
	// files holds every weights file that has been opened below root.
	files *onnx.File
}

// Open returns the checkpoint at the root of fsys. The caller must close it.
func Open(fsys fs.FS) Folder { return Folder{root: fsys, dir: ".", files: &onnx.File{}} }

// Close closes the weights files of the whole checkpoint.
func (f Folder) Close() error { return f.files.Close() }

// Sub returns a folder below f, as one of the checkpoint's own files names it.
func (f Folder) Sub(dir string) (Folder, error) {
	f.dir = f.path(dir)
	if !fs.ValidPath(f.dir) {
		return f, fmt.Errorf("the path %q leads outside the checkpoint", dir)
	}
	return f, nil
}

func (f Folder) path(name string) string { return path.Join(f.dir, name) }

// Open makes f an [fs.FS].
func (f Folder) Open(name string) (fs.File, error) { return f.root.Open(f.path(name)) }

// File returns a model whose weights lie in the checkpoint's files.
func (f Folder) File(m *onnx.Model) *onnx.File { return f.files.With(m) }

// Decode reads a JSON file into v. If there is none, the error matches [fs.ErrNotExist].
func (f Folder) Decode(name string, v any) error {
	file, err := f.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return absent("it has no " + f.path(name))
	} else if err != nil {
		return err
	}
	defer file.Close()
	content, err := textfile.Read(file, maxJSONBytes)
	if err == nil {
		err = decodeJSON([]byte(content), v)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.path(name), err)
	}
	return nil
}

func decodeJSON(content []byte, v any) error {
	err := json.Unmarshal(content, v)
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		if what := filetype.Identify(content[:min(len(content), filetype.HeadBytes)]); what != "" {
			return fmt.Errorf("expected JSON, got %s (%w)", what, err)
		}
	}
	return err
}

// absent matches [fs.ErrNotExist] without saying its words.
type absent string

func (a absent) Error() string      { return string(a) }
func (absent) Is(target error) bool { return target == fs.ErrNotExist }
