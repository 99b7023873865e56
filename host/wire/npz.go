package wire

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/tenon-runtime/tenon/host/internal/format/filetype"
	"github.com/tenon-runtime/tenon/host/internal/format/npy"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// maxInflation is the best ratio that deflate can reach.
const maxInflation = 1032

// ReadNPZ reads an npz archive of size bytes, compressed or not. Together its
// arrays may take at most [MaxBytes].
func ReadNPZ(r io.ReaderAt, size int64) (tensor.Map, error) {
	archive, err := zip.NewReader(r, size)
	if archive == nil {
		start := make([]byte, 8)
		n, readErr := r.ReadAt(start, 0)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return nil, err
		}
		if strings.HasPrefix(string(start), "PK") {
			return nil, errors.New("the npz archive is truncated or damaged")
		}
		return nil, filetype.NotFormat("an npz file", start[:n])
	}
	arrays := tensor.Map{}
	reader, unclaimed := &npy.Reader{Limit: MaxBytes}, uint64(size)
	for _, member := range archive.File {
		if member.FileInfo().IsDir() || strings.HasPrefix(member.Name, "__MACOSX/") {
			continue
		}
		name := strings.TrimSuffix(member.Name, ".npy")
		var t *tensor.Tensor
		switch {
		case arrays[name] != nil:
			err = errors.New("the archive holds it twice")
		case path.Ext(member.Name) == ".pkl":
			err = errors.New("it is a Python pickle, as in a PyTorch file, and is never loaded: write the arrays with numpy.savez")
		case member.CompressedSize64 > unclaimed || member.UncompressedSize64 > mostUnpacked(member):
			err = errors.New("it claims more bytes than the archive can hold")
		default:
			unclaimed -= member.CompressedSize64
			t, err = readMember(member, reader)
		}
		if err != nil {
			arrays.Release()
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
		arrays[name] = t
	}
	return arrays, nil
}

func mostUnpacked(member *zip.File) uint64 {
	if member.Method == zip.Store {
		return member.CompressedSize64
	}
	return member.CompressedSize64 * maxInflation
}

func readMember(member *zip.File, reader *npy.Reader) (*tensor.Tensor, error) {
	r, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	t, err := reader.Read(r, int64(member.UncompressedSize64))
	if err != nil {
		return nil, err
	}
	// Reaching the end is what verifies the checksum.
	if _, err := io.Copy(io.Discard, r); err != nil {
		t.Release()
		return nil, err
	}
	return t, nil
}

// WriteNPZ writes values as an uncompressed npz archive. The items of a sequence
// get the keys NAME.0, NAME.1 and so on, and a dictionary NAME.keys and NAME.values.
// An empty optional or sequence has no key.
func WriteNPZ(w io.Writer, values tensor.Map) error {
	tensors, err := flatten(values)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, t := range tensors {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: t.key + ".npy"})
		if err == nil {
			err = npy.Write(member, t.Tensor)
		}
		if err != nil {
			return fmt.Errorf("array %q: %w", t.key, err)
		}
	}
	return archive.Close()
}
