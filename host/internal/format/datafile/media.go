package datafile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/config"
	"github.com/tenon-runtime/tenon/host/internal/format/picture"
	"github.com/tenon-runtime/tenon/host/internal/format/sound"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// Media is a kind of file that a checkpoint takes as its bytes.
type Media struct {
	// extensions are those that Tenon reads. others count in a folder too: one that cannot be
	// decoded is then an error, where skipping it would shift the answers after it.
	extensions, others []string
	// Blank returns the file of a black picture, or of silence.
	Blank func() string
}

// The kinds of media.
var (
	Pictures = &Media{picture.Extensions, []string{".gif", ".heic", ".heif", ".avif", ".jxl", ".jfif"}, func() string {
		const width, height = 640, 480
		return fmt.Sprintf("P6 %d %d 255\n%s", width, height, make([]byte, 3*width*height))
	}}
	Recordings = &Media{sound.Extensions, strings.Fields(".opus .m4a .mp4 .aac .webm .aif .aiff .caf .wma .amr"), func() string {
		const rate, seconds = 16000, 10
		return string(sound.WAV(make([]int16, rate*seconds), rate))
	}}
)

// IsAt reports whether a path names a folder, or has an extension of this kind.
func (m *Media) IsAt(path string) bool {
	info := Stat(path)
	return info != nil && info.IsDir() || m.names(path)
}

func (m *Media) names(path string) bool {
	return slices.Contains(m.extensions, extension(path)) || slices.Contains(m.others, extension(path))
}

// List lists the bytes of each file that paths name. A folder stands for the files of this kind
// directly in it, in the order of their names.
func (m *Media) List(paths ...string) (*List, error) {
	var files []string
	for _, path := range paths {
		found, err := m.filesAt(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	list := &List{Total: int64(len(files))}
	list.Rows = func(yield func(Row, error) bool) {
		for _, path := range files {
			data, err := readBytes(path)
			list.Done++
			if !yield(Row{Text: data, File: path}, err) || err != nil {
				return
			}
		}
	}
	return list, nil
}

// AddMedia gives an input of strings the bytes of each file at a path.
func (in *Inputs) AddMedia(name string, m *Media, path string) error {
	return in.add(name, func(Port) (tensor.Value, error) {
		files, err := m.filesAt(path)
		for i := 0; i < len(files) && err == nil; i++ {
			files[i], err = readBytes(files[i])
		}
		if err != nil {
			return nil, err
		}
		return tensor.From(files, len(files))
	})
}

func (m *Media) filesAt(path string) (files []string, _ error) {
	if info := Stat(path); info == nil || !info.IsDir() {
		return []string{path}, nil
	}
	resolved, err := config.Resolve("", path)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(resolved)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && m.names(name) && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(path, name))
		}
	}
	if err == nil && files == nil {
		err = fmt.Errorf("%s: no file directly in the folder ends in one of %s", path, strings.Join(m.extensions, " "))
	}
	return files, err
}

func readBytes(path string) (string, error) {
	file, err := open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	source, err := seekable(file, file)
	if err == nil && source.Size() > maxPipeBytes {
		err = tooLarge(maxPipeBytes)
	}
	var data strings.Builder
	if err == nil {
		data.Grow(int(source.Size()))
		_, err = io.Copy(&data, source)
	}
	return data.String(), inFile(path, err)
}
