package wire

import (
	"io"

	"github.com/tenon-runtime/tenon/host/internal/format/npy"
	"github.com/tenon-runtime/tenon/host/internal/format/spool"
	"github.com/tenon-runtime/tenon/host/tensor"
)

// ReadNPY reads an npy file of size bytes. A header that promises more than the
// file holds, or more than [MaxBytes], is an error before anything is allocated.
func ReadNPY(r io.Reader, size int64) (*tensor.Tensor, error) {
	return (&npy.Reader{Limit: MaxBytes}).Read(r, size)
}

// WriteNPY writes t as an npy file. Strings are written as Unicode, or as bytes if
// any is not UTF-8. A dtype that NumPy lacks, such as bfloat16, is an error.
func WriteNPY(w io.Writer, t *tensor.Tensor) error { return npy.Write(w, spool.Of(t)) }
