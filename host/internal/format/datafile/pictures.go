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
	"github.com/tenon-runtime/tenon/host/tensor"
)

// otherPictures are more extensions that count in a folder. One that cannot be decoded is then
// an error, where skipping it would shift the answers after it.
var otherPictures = []string{".gif", ".heic", ".heif", ".avif", ".jxl", ".jfif"}

// IsPictures reports whether a path names a folder, or has a picture's extension.
func IsPictures(path string) bool {
	info := Stat(path)
	return info != nil && info.IsDir() || isPicture(path)
}

func isPicture(path string) bool {
	return slices.Contains(picture.Extensions, extension(path)) || slices.Contains(otherPictures, extension(path))
}

// Pictures lists the bytes of each file that paths name. A folder stands for the pictures
// directly in it, in the order of their names.
func Pictures(paths ...string) (*List, error) {
	var files []string
	for _, path := range paths {
		found, err := picturesAt(path)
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

// BlankPicture returns the PPM file of a black picture.
func BlankPicture(width, height int) string {
	return fmt.Sprintf("P6 %d %d 255\n%s", width, height, make([]byte, 3*width*height))
}

// AddPictures gives an input of strings the bytes of each picture at a path.
func (in *Inputs) AddPictures(name, path string) error {
	return in.add(name, func(Port) (tensor.Value, error) {
		files, err := picturesAt(path)
		for i := 0; i < len(files) && err == nil; i++ {
			files[i], err = readBytes(files[i])
		}
		if err != nil {
			return nil, err
		}
		return tensor.From(files, len(files))
	})
}

func picturesAt(path string) (files []string, _ error) {
	if info := Stat(path); info == nil || !info.IsDir() {
		return []string{path}, nil
	}
	resolved, err := config.Resolve("", path)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(resolved)
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && isPicture(name) && !strings.HasPrefix(name, ".") {
			files = append(files, filepath.Join(path, name))
		}
	}
	if err == nil && files == nil {
		err = fmt.Errorf("%s: no file directly in the folder ends in one of %s", path, strings.Join(picture.Extensions, " "))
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
