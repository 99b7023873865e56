package onnx

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-runtime/tenon/abi"
)

// maxOverlap bounds how far the external data held in memory may exceed the size
// of its files, as it does when tensors share bytes.
const maxOverlap = 256 << 20

// ExternalLocations lists the files of external data that the model at an OS
// path needs, as sorted slash-separated paths below its folder. Unlike
// [OpenPath], it does not need them to exist.
func ExternalLocations(path string) ([]string, error) {
	s, err := opener(openOS).source(path, "an ONNX model")
	if err != nil {
		return nil, err
	}
	defer s.close()
	locations := map[string]bool{}
	_, err = readModel(s, func(t *Tensor, _ bool) error {
		locations[t.Extent.Location] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(locations)), nil
}

// externalExtent reads the entries that place a tensor of the given size in another file.
func externalExtent(t *Tensor, size int64, entries map[string]string) (*Extent, error) {
	location, err := cleanLocation(entries["location"])
	if err != nil {
		return nil, err
	}
	e := &Extent{Location: location, bools: t.DType == abi.Bool}
	if e.Offset, err = byteCount(entries, "offset"); err != nil {
		return nil, err
	}
	if e.Size, err = byteCount(entries, "length"); err != nil {
		return nil, err
	}
	if e.Size == 0 { // The length is optional.
		e.Size = size
	}
	return e, checkSize(t, size, e.Size, "bytes")
}

func byteCount(entries map[string]string, key string) (int64, error) {
	text := entries[key]
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("the %s of its external data is %q, expected a number of bytes", key, text)
	}
	return n, nil
}

// cleanLocation confines a location to the model's folder. It applies the rules
// of Windows everywhere, since models written there travel.
func cleanLocation(location string) (string, error) {
	clean := path.Clean(strings.ReplaceAll(location, `\`, "/"))
	hasDrive := len(clean) > 1 && clean[1] == ':'
	switch {
	case clean == ".":
		return "", errors.New("its external data has no location")
	case hasDrive || !fs.ValidPath(clean) || !filepath.IsLocal(clean):
		return "", fmt.Errorf("the location of its external data, %q, is not a relative path inside the model's folder", location)
	}
	return clean, nil
}

// externals opens a model's files of external data as its tensors name them.
type externals struct {
	file *File
	open opener
	// beside gives the name of the file at a location.
	beside func(location string) string
	// unread is the size of the open files, less what has been loaded from them.
	unread int64
}

// resolve checks that a tensor's bytes exist, and if load is set moves them to Data.
func (x *externals) resolve(t *Tensor, load bool) error {
	e := t.Extent
	if _, ok := x.file.sources[e.Location]; !ok {
		s, err := x.open.source(x.beside(e.Location), "external data")
		if err != nil {
			return err
		}
		x.file.sources[e.Location] = s
		x.unread += s.size
	}
	r, err := x.file.Open(e)
	if err != nil || !load {
		return err
	}
	if x.unread -= e.Size; x.unread < -maxOverlap {
		return fmt.Errorf("external tensors overlap by more than the limit of %d bytes", maxOverlap)
	}
	t.Data, t.Extent = aligned(e.Size), nil
	_, err = io.ReadFull(r, t.Data)
	return err
}
